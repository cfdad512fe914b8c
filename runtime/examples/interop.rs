//! Our side of `tests/interop/run`, which describes the contract: an agent for other SDKs' clients,
//! and the checks that our client makes of their servers.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use a2a_forge::openwop::version::Version;
use a2a_forge::skill::{Parts, SKILL_ID_KEY};
use a2a_forge::v1::send_message_response::Payload;
use a2a_forge::v1::{self, ErrorKind, Message, Part, Task, TaskState, rpc};
use a2a_forge::{Agent, Json, Skill};
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::client::{Client, ClientBuilder, ClientError};
use a2a_forge_runtime::server::{Handler, Server, Stop, TaskContext};
use a2a_forge_runtime::signing::{CardSigner, CardVerifier};
use futures_util::{FutureExt, TryStreamExt};

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

const QUESTION: &str = "What is your name?";

#[tokio::main]
async fn main() -> Outcome<ExitCode> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve", keys] => serve(keys.as_ref()).await.map(|()| ExitCode::SUCCESS),
        ["call", keys, url, binding] => {
            let binding = Binding::from_name(binding).ok_or("unknown binding")?;
            Ok(check(Peer { keys: keys.into(), url: url.into(), binding }).await)
        }
        _ => Err("usage: interop serve KEYS | interop call KEYS URL BINDING".into()),
    }
}

async fn serve(keys: &Path) -> Outcome {
    let signer = CardSigner::from_pem("interop", fs::read(keys.join("private.pem"))?)?;
    let server = Server::new(Forge(Echo, Reply, Countdown, Interview)).legacy(true).signer(signer);
    let listening = server.bindings(Binding::AVAILABLE.iter().copied()).bind("127.0.0.1:0").await?;
    println!("{}", listening.url());
    Ok(listening.run().await?)
}

/// Answers the checks, größtenteils.
#[derive(Agent)]
struct Forge(Echo, Reply, Countdown, Interview);

/// Returns the parts as an artifact.
#[derive(Skill)]
#[skill(tags = ["test"], input = Parts, output = Parts)]
struct Echo;

impl Handler for Echo {
    async fn run(&self, parts: Parts, _: &TaskContext) -> Result<Parts, Stop> {
        Ok(parts)
    }
}

/// Returns the text as a message.
#[derive(Skill)]
#[skill(tags = ["test"])]
struct Reply;

impl Handler for Reply {
    async fn run(&self, text: String, _: &TaskContext) -> Result<String, Stop> {
        Err(Stop::reply(text))
    }
}

/// Counts down in chunks.
#[derive(Skill)]
#[skill(tags = ["test"])]
struct Countdown;

impl Handler for Countdown {
    async fn run(&self, start: String, task: &TaskContext) -> Result<String, Stop> {
        let mut chunks = task.chunks("count");
        for left in (2..=start.parse::<u32>()?).rev() {
            chunks.send(format!("{left} ")).await?;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        chunks.finish("1 ").await.map(|()| String::new())
    }
}

/// Asks one question.
#[derive(Skill)]
#[skill(tags = ["test"])]
struct Interview;

impl Handler for Interview {
    async fn run(&self, _: String, task: &TaskContext) -> Result<String, Stop> {
        Ok(task.answer().ok_or_else(|| Stop::ask(QUESTION))?.text())
    }
}

#[derive(Clone)]
struct Peer {
    keys: PathBuf,
    url: String,
    binding: Binding,
}

async fn check(peer: Peer) -> ExitCode {
    macro_rules! named {
        ($($check:ident),*) => { [$((stringify!($check), $check(peer.clone()).boxed())),*] };
    }
    let checks = named![
        every_kind_of_part,
        direct_reply,
        streaming,
        question_and_answer,
        subscribe_and_cancel,
        get_and_list,
        push_configs,
        protocol_errors,
        signed_card
    ];
    let mut status = ExitCode::SUCCESS;
    for (name, check) in checks {
        match tokio::time::timeout(Duration::from_secs(20), tokio::spawn(check)).await {
            Ok(Ok(Ok(()))) => println!("ok {name}"),
            failure => {
                println!("FAILED {name}");
                eprintln!("{failure:?}");
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}

impl Peer {
    fn builder(&self) -> ClientBuilder {
        Client::builder(&self.url).binding(self.binding).allow_legacy()
    }

    async fn connect(&self) -> Result<Client, ClientError> {
        self.builder().connect().await
    }
}

fn ask(skill: &str, part: impl Into<Part>) -> Message {
    Message::user(part).with_metadata(SKILL_ID_KEY, skill)
}

fn task(reply: v1::SendMessageResponse) -> Outcome<Task> {
    if let Some(Payload::Task(task)) = reply.payload { Ok(task) } else { Err("no task".into()) }
}

async fn every_kind_of_part(peer: Peer) -> Outcome {
    let message = ask("echo", "Grüße\n\u{2028}😀")
        .with_part(r#"{"list":[null,true,1.5]}"#.parse::<Json>()?)
        .with_part(Part::raw(&b"\0\xff\xfe"[..]).with_filename("a.bin").with_media_type("font/ttf"))
        .with_part(Part::url("https://example.com/a.png").with_media_type("image/png"));
    let done = task(peer.connect().await?.send(message.clone()).await?)?;
    assert_eq!((done.state(), &done.artifacts[0].parts), (TaskState::Completed, &message.parts));
    Ok(())
}

async fn direct_reply(peer: Peer) -> Outcome {
    let client = peer.connect().await?;
    assert_eq!(client.call::<Reply>(&"hello".into()).await?, "hello");
    let streamed = client.stream(ask("reply", "hello")).await?.finish().await?;
    assert!(matches!(streamed.payload, Some(Payload::Message(reply)) if reply.text() == "hello"));
    Ok(())
}

async fn streaming(peer: Peer) -> Outcome {
    let events = peer.connect().await?.stream(ask("countdown", "3")).await?;
    let (mut task, mut texts) = (Task::default(), Vec::new());
    for event in events.try_collect::<Vec<_>>().await? {
        task.apply(event)?;
        texts.push(task.text());
    }
    texts.dedup();
    assert_eq!(texts, ["", "3 ", "3 2 ", "3 2 1 "]);
    assert_eq!(task.state(), TaskState::Completed);
    Ok(())
}

async fn question_and_answer(peer: Peer) -> Outcome {
    let client = peer.connect().await?;
    let asked = task(client.stream(ask("interview", "hello")).await?.finish().await?)?;
    assert_eq!((asked.state(), &*asked.text()), (TaskState::InputRequired, QUESTION));
    assert_eq!(client.answer::<Interview>(&asked, "Ada").await?, "Ada");

    let asked = task(client.send(ask("interview", "hello")).await?)?;
    let answer = Message { task_id: asked.id, ..Message::user("Bea") };
    let done = task(client.stream(answer).await?.finish().await?)?;
    assert_eq!((done.state(), &*done.text()), (TaskState::Completed, "Bea"));
    Ok(())
}

async fn subscribe_and_cancel(peer: Peer) -> Outcome {
    let client = peer.connect().await?;
    let now = v1::SendMessageConfiguration { return_immediately: true, ..Default::default() };
    let request =
        v1::SendMessageRequest { configuration: Some(now), ..ask("countdown", "400").into() };
    let id = task(client.send(request).await?)?.id;
    let events = client.subscribe(&id).await?;
    assert_eq!(client.cancel_task(&id).await?.state(), TaskState::Canceled);
    assert_eq!(task(events.finish().await?)?.state(), TaskState::Canceled);
    Ok(())
}

async fn get_and_list(peer: Peer) -> Outcome {
    let client = peer.connect().await?;
    let done = task(client.send(ask("echo", "hello")).await?)?;
    assert_eq!(client.get_task(&done.id).await?, done);
    let request = v1::ListTasksRequest { context_id: done.context_id, ..Default::default() };
    let page = client.list_tasks(request).await;
    match client.version() {
        Version::V0_3 => assert_eq!(kind(page), Some(ErrorKind::UnsupportedOperation)),
        _ => assert!(page?.tasks.iter().map(|task| &task.id).eq([&done.id])),
    }
    Ok(())
}

/// The peers store a config, and deliver nothing.
async fn push_configs(peer: Peer) -> Outcome {
    let client = peer.connect().await?;
    let task_id = task(client.send(ask("interview", "hello")).await?)?.id;
    let (id, url) = ("hook".into(), format!("{}/hook", peer.url));
    let config = v1::TaskPushNotificationConfig { id, task_id, url, ..Default::default() };
    let list = v1::ListTaskPushNotificationConfigsRequest {
        task_id: config.task_id.clone(),
        ..Default::default()
    };
    let (task_id, id) = (config.task_id.clone(), config.id.clone());
    let get = v1::GetTaskPushNotificationConfigRequest { task_id, id, ..Default::default() };
    let delete = v1::DeleteTaskPushNotificationConfigRequest::from_json(get.to_json())?;

    assert_eq!(
        client.invoke::<rpc::CreateTaskPushNotificationConfig>(config.clone()).await?,
        config
    );
    assert_eq!(client.invoke::<rpc::GetTaskPushNotificationConfig>(get).await?, config);
    assert_eq!(
        client.invoke::<rpc::ListTaskPushNotificationConfigs>(list.clone()).await?.configs,
        [config]
    );
    client.invoke::<rpc::DeleteTaskPushNotificationConfig>(delete).await?;
    assert_eq!(client.invoke::<rpc::ListTaskPushNotificationConfigs>(list).await?.configs, []);
    Ok(())
}

fn kind<T>(result: Result<T, ClientError>) -> Option<ErrorKind> {
    result.err()?.kind()
}

async fn protocol_errors(peer: Peer) -> Outcome {
    let client = peer.connect().await?;
    let done = task(client.send(ask("echo", "hello")).await?)?;
    assert_eq!(kind(client.get_task("missing").await), Some(ErrorKind::TaskNotFound));
    assert_eq!(kind(client.subscribe("missing").await), Some(ErrorKind::TaskNotFound));
    assert_eq!(kind(client.cancel_task(&done.id).await), Some(ErrorKind::TaskNotCancelable));
    let late = kind(client.answer::<Echo>(&done, "more").await);
    match client.version() {
        Version::V0_3 => assert_eq!(late, Some(ErrorKind::InvalidParams)),
        _ => assert_eq!(late, Some(ErrorKind::UnsupportedOperation)),
    }
    Ok(())
}

async fn signed_card(peer: Peer) -> Outcome {
    let trusting = |name| -> Outcome<_> {
        Ok(peer.builder().verify(CardVerifier::from_jwks(fs::read(peer.keys.join(name))?)?))
    };
    trusting("public.jwks")?.connect().await?;
    assert!(matches!(trusting("stranger.jwks")?.connect().await, Err(ClientError::Signature(_))));
    Ok(())
}
