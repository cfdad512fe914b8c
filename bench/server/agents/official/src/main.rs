use std::net::SocketAddr;
use std::sync::Arc;

use a2a::{
    A2AError, Artifact, Message, Part, PartContent, StreamResponse, Task, TaskArtifactUpdateEvent,
    TaskState, TaskStatus, TaskStatusUpdateEvent,
};
use a2a_grpc_pb::proto::a2a_service_server::A2aServiceServer;
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use script::order::{Order, price_order};
use script::{CHUNK, LOOPBACK, Stream};
use serde::Deserialize;
use serde_json::Value;
use tokio::net::TcpListener;
use tonic::transport::server::TcpIncoming;

type Events = BoxStream<'static, Result<StreamResponse, A2AError>>;

/// The typed call, with serde and no validation.
fn build_receipt(message: &mut Message) -> Option<Part> {
    let PartContent::Data(data) = &mut message.parts.first_mut()?.content else { return None };
    let order = Order::deserialize(&*data).or_else(|_| {
        restore_integers(data);
        Order::deserialize(&*data)
    });
    serde_json::to_value(price_order(order.ok()?)).ok().map(Part::data)
}

/// Over gRPC every number arrives as a float, which serde rejects for an integer field.
fn restore_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Object(members) => members.values_mut().for_each(restore_integers),
        _ => {
            if let Some(whole) = value.as_f64().filter(|number| number.fract() == 0.0) {
                *value = (whole as i64).into();
            }
        }
    }
}

fn events((task_id, context_id): (String, String), mut message: Option<Message>) -> Events {
    let text = message.as_ref().and_then(Message::text).unwrap_or_default().to_owned();
    let status = |state| TaskStatus { state, message: None, timestamp: Some(chrono::Utc::now()) };
    let receipt = message.as_mut().and_then(build_receipt);
    let artifact = |artifact_id, part| Artifact {
        artifact_id,
        parts: vec![part],
        name: None,
        description: None,
        metadata: None,
        extensions: None,
    };
    let artifact_id = a2a::new_artifact_id();
    let task = |state, artifacts| {
        Ok(StreamResponse::Task(Task {
            id: task_id.clone(),
            context_id: context_id.clone(),
            status: status(state),
            artifacts,
            history: message.map(|message| vec![message]),
            metadata: None,
        }))
    };
    // One finished task is the least work that this server can do for an echo.
    let Some(asked) = Stream::asked_by(&text) else {
        let part = receipt.unwrap_or_else(|| Part::text(text));
        let done = task(TaskState::Completed, Some(vec![artifact(artifact_id, part)]));
        return stream::iter([done]).boxed();
    };
    let first = task(TaskState::Working, None);
    let last = Ok(StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
        task_id: task_id.clone(),
        context_id: context_id.clone(),
        status: status(TaskState::Completed),
        metadata: None,
    }));
    let chunks = stream::iter(1..=asked.chunks).then(move |number| {
        let chunk = TaskArtifactUpdateEvent {
            task_id: task_id.clone(),
            context_id: context_id.clone(),
            artifact: artifact(artifact_id.clone(), Part::text(CHUNK)),
            append: Some(number > 1),
            last_chunk: Some(number == asked.chunks),
            metadata: None,
        };
        async move {
            asked.pause().await;
            Ok(StreamResponse::ArtifactUpdate(chunk))
        }
    });
    stream::iter([first]).chain(chunks).chain(stream::iter([last])).boxed()
}

/// The same handler on either release of the server.
macro_rules! handler {
    ($server:ident) => {{
        struct Echo;
        impl $server::AgentExecutor for Echo {
            fn execute(&self, context: $server::ExecutorContext) -> Events {
                events(context.task_info(), context.message)
            }

            fn cancel(&self, _: $server::ExecutorContext) -> Events {
                stream::empty().boxed()
            }
        }
        let capabilities = a2a::AgentCapabilities { streaming: Some(true), ..Default::default() };
        let handler = $server::DefaultRequestHandler::new(Echo, $server::InMemoryTaskStore::new());
        Arc::new(handler.with_capabilities(capabilities))
    }};
}

fn main() -> script::Result<()> {
    script::serve(start)
}

async fn start(_: &str) -> script::Result<[SocketAddr; 2]> {
    let (http, grpc) = (TcpListener::bind(LOOPBACK).await?, TcpListener::bind(LOOPBACK).await?);
    let addresses = [http.local_addr()?, grpc.local_addr()?];

    let handler = handler!(a2a_server);
    let routes = a2a_server::jsonrpc::jsonrpc_router(handler.clone())
        .merge(a2a_server::rest::rest_router(handler));
    let http = http.tap_io(|socket| drop(socket.set_nodelay(true)));
    tokio::spawn(axum::serve(http, routes).into_future());

    let service = A2aServiceServer::new(a2a_grpc::GrpcHandler::new(handler!(a2a_grpc_server)));
    let grpc = TcpIncoming::from(grpc).with_nodelay(Some(true));
    tokio::spawn(tonic::transport::Server::builder().serve_with_incoming(service, grpc));
    Ok(addresses)
}
