//! The agent that the official A2A test kit (a2aproject/a2a-tck) expects to find.
//!
//! Run it with `[PROFILE] [ADDRESS]`, and with the feature `grpc` to serve all three bindings.
//! No one card reaches every test, so there are three profiles: `full`, `bare` and
//! `required-extension`. It prints its URL.

use std::error::Error;
use std::time::Duration;

use a2a_forge::skill::Parts;
use a2a_forge::v1::{AgentExtension, Part, SecurityScheme};
use a2a_forge::{Map, Skill};
use a2a_forge_runtime::auth::{Authentication, Authenticator};
use a2a_forge_runtime::server::Push;
use a2a_forge_runtime::{Binding, Handler, Server, Stop, TaskContext};
use serde_json::json;

/// Acts out the scenario that the start of the message's id names.
#[derive(Skill)]
#[skill(tags = ["conformance"], output = Parts)]
// Without a wildcard, so that the kit can provoke `ContentTypeNotSupportedError`.
#[skill(input_modes = ["text/plain", "application/json"])]
struct Conformance;

impl Handler for Conformance {
    async fn run(&self, _: Parts, task: &TaskContext) -> Result<Parts, Stop> {
        let asks = |prefix| task.message().message_id.starts_with(prefix);
        let file = |part: Part| part.with_filename("output.txt").with_media_type("text/plain");
        if asks("tck-stream-") && !asks("tck-stream-002") || asks("test-resubscribe-") {
            task.progress("Working").await?;
        }
        let artifact = match () {
            () if asks("tck-input-required") => return Err(Stop::ask("Send anything")),
            () if asks("tck-message-response") => {
                return Err(Stop::reply("Direct message response"));
            }
            () if asks("tck-reject-task") => return Err(Stop::reject("rejected")),
            () if asks("tck-artifact-text") => Part::text("Generated text content"),
            () if asks("tck-artifact-file-url") => file(Part::url("http://localhost/output.txt")),
            () if asks("tck-artifact-file") => file(Part::raw("tck")),
            () if asks("tck-artifact-data") => Part::data(&json!({ "key": "value", "count": 42 }))?,
            () if asks("tck-stream-001") => Part::text("Stream hello from TCK"),
            () if asks("tck-stream-003") => Part::text("Stream task lifecycle"),
            () if asks("tck-stream-ordering-001") => Part::text("Ordered output"),
            () if asks("tck-stream-artifact-text") => Part::text("Streamed text content"),
            () if asks("tck-stream-artifact-file") => file(Part::raw("tck")),
            () if asks("tck-stream-artifact-chunked") => {
                let mut chunks = task.chunks("output");
                chunks.send("chunk-1 ").await?;
                chunks.finish("chunk-2").await?;
                return Ok(Parts::default());
            }
            () if asks("test-resubscribe-message-id") => {
                tokio::time::sleep(Duration::from_secs(4)).await;
                return Ok(Parts::default());
            }
            () => return Ok(Parts::default()),
        };
        Ok(artifact.into())
    }
}

/// The kit sends no credentials, yet asks for the extended card. No real agent should do this.
struct Everyone;

impl Authenticator for Everyone {
    fn authenticate<'a>(&'a self, _: &'a http::request::Parts) -> Authentication<'a> {
        Authentication::ready(Ok("tck".into()))
    }

    fn schemes(&self) -> Map<String, SecurityScheme> {
        Map::new()
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    // The kit tests the bindings that the card lists.
    let server = Server::new(Conformance).bindings(Binding::AVAILABLE.iter().copied());
    // The kit uses one message id for many different messages.
    let server = server.deduplicate(false);
    // The kit's webhook is plain http on loopback, at a port of its choice.
    let push = Push::new().allow("http://127.0.0.1:*").allow("http://localhost:*");
    let server = match arguments.next().as_deref() {
        None | Some("full") => server.auth(Everyone).extended_card(|_, _| {}).push(push),
        Some("bare") => server.streaming(false),
        Some("required-extension") => server.extension(AgentExtension {
            uri: "urn:a2a:tck:required-extension".into(),
            required: true,
            ..Default::default()
        }),
        Some(_) => return Err("the profiles are full, bare and required-extension".into()),
    };
    let listening = server.bind(arguments.next().as_deref().unwrap_or("127.0.0.1:9999")).await?;
    println!("{}", listening.url());
    Ok(listening.run().await?)
}
