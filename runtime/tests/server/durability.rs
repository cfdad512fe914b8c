//! What a database keeps, and what it refuses to open.

use std::time::Duration;

use a2a_forge::Skill;
use a2a_forge::v1::rpc::ListTaskPushNotificationConfigs;
use a2a_forge_runtime::auth::{Bearer, Caller, Tokens};
use a2a_forge_runtime::server::{Limits, Push, Store, StoreError};
use a2a_forge_runtime::{Binding, Handler, ServeError, Server, Stop, TaskContext};
use futures_util::future::join_all;
use serde_json::json;
use tokio::net::TcpListener;

use crate::agent::Script;
use crate::peer::{answer, message, serve, soon, state, text, with};
use crate::stores::{KIND, Kind, Place, folder, on_every_database, on_every_store};

on_every_store!(
    replicas_run_a_message_once,
    one_of_two_answers_is_taken,
    any_text_is_stored_as_it_is,
    artifacts_are_limited,
);
on_every_database!(
    a_waiting_task_resumes_after_a_restart,
    a_repeatable_turn_is_handed_over_with_its_request,
    a_turn_is_begun_only_so_often,
    a_newer_store_is_refused,
    a_store_serves_one_agent,
    a_damaged_task_stops_no_other,
);

async fn replicas_run_a_message_once() {
    let (script, place) = (Script::new(), Place::new());
    let (_a, a) = serve(script.server().store(place.open()), Binding::JsonRpc).await;
    let (_b, b) = serve(script.server().store(place.open()), Binding::JsonRpc).await;
    for _ in 0..10 {
        let request = message("echo once");
        let tasks = join_all([&a, &b, &a, &b].map(|peer| peer.task(request.clone()))).await;
        assert!(tasks.iter().all(|task| *task == tasks[0] && state(task) == "COMPLETED"));
    }
    assert_eq!((script.runs(), &a.list(json!({})).await.unwrap()["totalSize"]), (10, &json!(10)));
}

async fn one_of_two_answers_is_taken() {
    let (script, place) = (Script::new(), Place::new());
    let (_a, a) = serve(script.server().store(place.open()), Binding::JsonRpc).await;
    let (_b, b) = serve(script.server().store(place.open()), Binding::JsonRpc).await;
    for _ in 0..10 {
        let task = a.task(message("ask")).await;
        let answers = join_all([&a, &b].map(|peer| peer.send(answer(&task, "echo mine")))).await;
        assert_eq!(answers.iter().filter(|answer| answer.is_ok()).count(), 1);
    }
    assert_eq!(script.runs(), 20);
}

async fn any_text_is_stored_as_it_is() {
    let odd =
        format!("a\0'; DROP TABLE a2a_tasks; -- :key {{now}} $1 ?1 \u{1f600}{}", "é".repeat(400));
    let tokens = Tokens::new().grant(odd.repeat(8), "secret");
    let (_server, peer) =
        serve(Script::new().server().auth(Bearer::new(tokens)), Binding::JsonRpc).await;
    let peer = peer.token("secret");
    let request =
        with(message(&format!("echo {}", odd.replace(';', ","))), "/message/contextId", &*odd);
    let request = with(request, "/message/messageId", &*odd);
    let task = peer.task(request.clone()).await;
    assert_eq!((&task["contextId"], state(&task)), (&json!(odd), "COMPLETED"));
    assert_eq!(peer.task(request).await, task);
    let listed = peer.list(json!({"contextId": odd, "includeArtifacts": true})).await.unwrap();
    assert_eq!(listed["tasks"], json!([task]));
    assert_eq!(peer.get(&json!({"id": odd})).await.unwrap_err().reason, "TASK_NOT_FOUND");
}

async fn artifacts_are_limited() {
    let limits = Limits { artifacts: 2, ..Limits::default() };
    let (_server, peer) = serve(Script::new().server().limits(limits), Binding::JsonRpc).await;
    let task = peer.task(message("put a;put b;count 5;ask")).await;
    let task = peer.task(answer(&task, "append c;count 2")).await;
    assert_eq!((state(&task), task["artifacts"].as_array().unwrap().len()), ("FAILED", 2));
    assert!(text(&task["status"]["message"]).contains("limit of 2 artifacts"));
}

async fn a_waiting_task_resumes_after_a_restart() {
    let (script, place) = (Script::new(), Place::new());
    let (server, peer) = serve(script.server().store(place.open()), Binding::JsonRpc).await;
    let request = message("count 3;ask");
    let task = peer.task(request.clone()).await;
    server.shut_down().await.unwrap();

    let (_server, peer) = serve(script.server().store(place.open()), Binding::JsonRpc).await;
    assert_eq!(peer.task(request).await, task);
    let done = peer.task(answer(&task, "recall")).await;
    assert_eq!(text(&done["artifacts"][1]), "count 3;ask after 1");
    assert_eq!(script.runs(), 2);
}

/// Asks, then hangs after a checkpoint until it has been begun as often as its answer says.
#[derive(Skill)]
#[skill(tags = ["test"])]
struct Patient;

impl Handler for Patient {
    const REPEATABLE: bool = true;

    async fn run(&self, _: String, task: &TaskContext) -> Result<String, Stop> {
        let wanted: u32 = task.answer().ok_or_else(|| Stop::ask("How often?"))?.text().parse()?;
        let mut keys = task.saved::<Vec<String>>()?.unwrap_or_default();
        keys.push(task.idempotency_key());
        if task.attempt() + 1 < wanted {
            task.checkpoint(&keys, Vec::new()).await?;
            task.progress(format!("attempt {}", task.attempt())).await?;
            std::future::pending::<()>().await;
        }
        let same = keys.iter().filter(|key| **key == keys[0]).count();
        let (scopes, note) =
            (Vec::from_iter(task.caller().scopes()), task.metadata().unwrap().get("note").unwrap());
        let trace = task.trace_context().unwrap().trace_id();
        Ok(format!("{same} {} {scopes:?} {note} {trace}", task.caller().principal()))
    }
}

/// Answers the question with `wanted`, and restarts the server twice while the turn hangs.
async fn restarted_twice(wanted: &str, attempts: u32) -> serde_json::Value {
    let place = Place::new();
    let start = async || {
        let tokens = Tokens::new().grant(Caller::new("ada").with_scopes(["pay"]), "secret");
        let limits = Limits { attempts, shutdown_grace: Duration::ZERO, ..Limits::default() };
        let server = Server::new(Patient).auth(Bearer::new(tokens)).limits(limits);
        let (server, peer) = serve(server.store(place.open()), Binding::JsonRpc).await;
        (server, peer.token("secret"))
    };
    let (mut server, mut peer) = start().await;
    let task = peer.task(message("go")).await;
    let reply = with(answer(&task, wanted), "/configuration/returnImmediately", true);
    let traced =
        peer.header("traceparent", &format!("00-{}-{}-01", "a".repeat(32), "b".repeat(16)));
    traced.task(with(reply, "/metadata/note", 7)).await;
    for attempt in ["attempt 0", "attempt 1"] {
        while peer.get(&task).await.unwrap()["status"]["message"]["parts"][0]["text"] != attempt {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        server.shut_down().await.unwrap();
        (server, peer) = start().await;
    }
    peer.finished(&task).await
}

async fn a_repeatable_turn_is_handed_over_with_its_request() {
    let task = restarted_twice("3", 3).await;
    assert_eq!(text(&task["artifacts"][0]), format!(r#"3 ada ["pay"] 7 {}"#, "a".repeat(32)));
}

async fn a_turn_is_begun_only_so_often() {
    let task = restarted_twice("3", 2).await;
    assert_eq!(state(&task), "FAILED");
    assert!(text(&task["status"]["message"]).contains("has given up"));
}

async fn a_store_serves_one_agent() {
    let place = Place::new();
    let starts = |server: Server| match server.store(place.open()).build() {
        Err(ServeError::Taken { agent, .. }) => Err(agent),
        built => built.map(drop).map_err(|error| panic!("{error}")),
    };
    let renamed = |server: Server| server.card(|card| card.name = "Renamed".into());
    assert_eq!(starts(Server::new(Patient)), Ok(()));
    assert_eq!(starts(Server::new(Interview)), Err("Patient".into()));
    assert_eq!(starts(Server::new(Patient).tenant("acme")), Err("Patient".into()));

    assert_eq!(starts(renamed(Server::new(Patient))), Ok(()));
    assert_eq!(starts(renamed(Server::new(Interview))), Ok(()));
    assert_eq!(starts(Server::new(Patient)), Err("Renamed".into()));
    place.execute("DELETE FROM a2a_agent");
    assert_eq!(starts(Server::new(Patient)), Ok(()));
}

async fn a_newer_store_is_refused() {
    let place = Place::new();
    drop(place.open());
    place.execute("INSERT INTO a2a_format VALUES (1000)");
    let bytes = || place.location.strip_prefix("sqlite:").map(|path| std::fs::read(path).unwrap());
    let before = bytes();
    let error = Store::open(&place.location).await.unwrap_err();
    assert!(matches!(error, StoreError::Newer { found: 1000, .. }), "{error}");
    assert!(bytes() == before);
}

async fn a_damaged_task_stops_no_other() {
    let place = Place::new();
    let (_server, peer) = serve(Script::new().server().store(place.open()), Binding::JsonRpc).await;
    let damaged = peer.task(message("echo one")).await;
    place.execute("UPDATE a2a_entries SET body = 'nonsense'");
    let whole = peer.task(message("echo two")).await;
    assert_eq!(peer.get(&damaged).await.unwrap_err().code, -32603);
    assert_eq!(peer.get(&whole).await.unwrap(), whole);
}

#[test]
fn many_can_open_a_new_sqlite_file_at_once() {
    for _ in 0..10 {
        let path = folder().join("tasks.sqlite");
        std::thread::scope(|scope| {
            let openers = [(); 4].map(|()| scope.spawn(|| Store::sqlite(&path)));
            let _open = openers.map(|opener| opener.join().unwrap().unwrap());
        });
    }
}

#[cfg(unix)]
#[tokio::test]
async fn sqlite_files_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let folder = folder();
    let (path, mode) = (folder.join("tasks.sqlite"), std::fs::Permissions::from_mode(0o644));
    drop(Store::sqlite(&path).unwrap());
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    std::fs::set_permissions(&path, mode).unwrap();
    let store = Store::sqlite(path).unwrap();
    let (_server, peer) = serve(Script::new().server().store(store), Binding::JsonRpc).await;
    peer.task(message("echo hi")).await;
    let mode = |entry: std::fs::DirEntry| entry.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(Vec::from_iter(folder.read_dir().unwrap().flatten().map(mode)), [0o600; 4]);
}

#[tokio::test]
async fn what_is_no_store_is_refused_with_its_cause_and_no_password() {
    let notes = folder().join("notes.txt");
    std::fs::write(&notes, "Not a database, and long enough to have been one. ".repeat(20))
        .unwrap();
    let closed = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    for (location, cause) in [
        (format!("sqlite:{}", notes.display()), "not a database"),
        (format!("sqlite:{}/no/such/folder", folder().display()), "its folder does not exist"),
        (format!("sqlite://{}", folder().display()), "it is a folder"),
        ("sqlite::memory:".into(), "use memory"),
        ("sqlite:tasks.db?mode=rwc".into(), "no options"),
        (format!("postgres://me:hunter2@{closed}/tasks"), &*format!("postgres://{closed}/tasks")),
        ("postgres://me:hunter2@localhost/tasks?colour=red".into(), "colour"),
        ("postgres://me:p@hunter2@localhost/tasks".into(), "%40"),
        ("mysql://me:hunter2@localhost".into(), "memory, sqlite:PATH or postgres://"),
        ("sqlite:".into(), "memory, sqlite:PATH or postgres://"),
    ] {
        let error = Store::open(&location).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert!(!format!("{error} {error:?}").contains("hunter2"));
    }
    assert!(std::fs::read_to_string(&notes).unwrap().starts_with("Not a database"));
    assert_eq!(notes.parent().unwrap().read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn a_store_of_format_1_opens_whole() {
    KIND.set(Kind::Sqlite);
    let place = Place::new();
    place.execute(include_str!("formats/1.sql"));
    let limits = Limits { retention: Duration::MAX, ..Limits::default() };
    let server = Server::new(Interview).store(place.open()).limits(limits).push(Push::new());
    let tokens = Tokens::new().grant("ada", "secret");
    let (_server, peer) = serve(server.auth(Bearer::new(tokens)), Binding::JsonRpc).await;
    let peer = peer.token("secret");

    let page = peer.list(json!({"contextId": "c-1", "includeArtifacts": true})).await.unwrap();
    let [waiting, done] = &page["tasks"].as_array().unwrap()[..] else { panic!("{page}") };
    assert_eq!(done["artifacts"][0]["parts"], json!([{"text": "2\n"}, {"text": "1\n"}]));
    let configs = peer.call::<ListTaskPushNotificationConfigs>(json!({"taskId": waiting["id"]}));
    assert_eq!(configs.await.unwrap()["configs"][0]["id"], "hook");
    let repeat = with(json!({"message": waiting["history"][0]}), "/message/taskId", "");
    assert_eq!(&peer.task(repeat).await, waiting);
    assert_eq!(text(&peer.task(answer(waiting, "Ada")).await["artifacts"][0]), "Ada");

    let all = peer.list(json!({})).await.unwrap();
    let ran = all["tasks"].as_array().unwrap().iter().find(|task| task["contextId"] != "c-1");
    assert_eq!(
        (state(&soon(peer.finished(ran.unwrap())).await), &all["totalSize"]),
        ("FAILED", &json!(3))
    );
}

/// Stands for the skill that asked in the stored task.
#[derive(Skill)]
#[skill(tags = ["test"])]
struct Interview;

impl Handler for Interview {
    async fn run(&self, _: String, task: &TaskContext) -> Result<String, Stop> {
        Ok(task.message().text())
    }
}
