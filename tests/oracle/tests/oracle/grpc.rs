//! The generated client against the generated server, with no socket between.

use a2a_forge_oracle::v1::grpc::{Counter, CounterClient, CounterServer};
use a2a_forge_oracle::v1::{Empty, Keywords, Operation, Scalars, Tree};
use tokio_stream::StreamExt;
use tonic::{Request, Response, Result, Status, Streaming};

struct Service;

#[tonic::async_trait]
impl Counter for Service {
    type EchoStream = Streaming<Tree>;

    async fn r#match(&self, request: Request<Keywords>) -> Result<Response<Empty>> {
        Err(Status::not_found(request.into_inner().r#type))
    }

    async fn sum(&self, request: Request<Streaming<Scalars>>) -> Result<Response<Scalars>> {
        let an_int64 = request.into_inner().fold(0, |sum, term| sum + term.unwrap().an_int64).await;
        Ok(Scalars { an_int64, ..Scalars::default() }.into())
    }

    async fn echo(&self, request: Request<Streaming<Tree>>) -> Result<Response<Streaming<Tree>>> {
        Ok(request.into_inner().into())
    }
}

#[tokio::test]
async fn every_kind_of_call_gets_through() {
    let mut client = CounterClient::new(CounterServer::new(Service));

    let status = client
        .r#match(Keywords { r#type: "word".into(), ..Keywords::default() })
        .await
        .unwrap_err();
    assert_eq!(status.message(), "word");

    let terms = [40, 2].map(|an_int64| Scalars { an_int64, ..Scalars::default() });
    assert_eq!(client.sum(tokio_stream::iter(terms)).await.unwrap().get_ref().an_int64, 42);
    assert!(Operation::Sum.client_streams() && !Operation::Sum.server_streams());

    let trees =
        [r#"{"weight":1}"#, r#"{"free":[null]}"#].map(|json| Tree::from_json(json).unwrap());
    let echoed = client.echo(tokio_stream::iter(trees.clone())).await.unwrap().into_inner();
    assert_eq!(echoed.map(Result::unwrap).collect::<Vec<_>>().await, trees);
}
