//! Principals: what each is at the host, and what each can see.

use std::collections::HashMap;

use a2a_forge::v1::{
    DeleteTaskPushNotificationConfigRequest, ErrorKind, GetTaskPushNotificationConfigRequest,
    ListTaskPushNotificationConfigsRequest, ListTasksRequest, Message, Part,
    TaskPushNotificationConfig, TaskState, rpc,
};
use a2a_forge_bridges::config::{self, Secret};
use a2a_forge_runtime::ErrorCode;
use a2a_forge_runtime::server::Store;
use serde_json::json;

use crate::rig::*;

in_both_majors!(principals_with_one_host_key_see_nothing_of_each_other);

async fn principals_with_one_host_key_see_nothing_of_each_other(major: u8) {
    let rig = Rig::with(major, Store::memory(), |config| {
        let ada = config.principals["ada"].clone();
        config.principals.insert("bob".into(), ada);
    });
    let rig = rig.await;
    let (ada, bob) = (rig.client("ada").await, rig.client("bob").await);
    let task = send(&ada, to("clarify", "Paint it.")).await;
    let (task_id, url) = (task.id.clone(), serve(|_| axum::Router::new()).await);
    let push = TaskPushNotificationConfig { task_id: task_id.clone(), url, ..Default::default() };
    let id = ada.invoke::<rpc::CreateTaskPushNotificationConfig>(push.clone()).await.unwrap().id;
    let get = GetTaskPushNotificationConfigRequest {
        task_id: task_id.clone(),
        id: id.clone(),
        ..Default::default()
    };
    let list =
        ListTaskPushNotificationConfigsRequest { task_id: task_id.clone(), ..Default::default() };
    let delete = DeleteTaskPushNotificationConfigRequest { task_id, id, ..Default::default() };

    let none = refusal(bob.get_task("no-such-task").await);
    assert_eq!(none.kind(), Some(ErrorKind::TaskNotFound));
    for error in [
        refusal(bob.get_task(task.id.clone()).await),
        refusal(bob.cancel_task(task.id.clone()).await),
        refusal(bob.subscribe(task.id.clone()).await),
        refusal(bob.send(reply(&task, "Red")).await),
        refusal(bob.invoke::<rpc::CreateTaskPushNotificationConfig>(push).await),
        refusal(bob.invoke::<rpc::GetTaskPushNotificationConfig>(get.clone()).await),
        refusal(bob.invoke::<rpc::ListTaskPushNotificationConfigs>(list).await),
        refusal(bob.invoke::<rpc::DeleteTaskPushNotificationConfig>(delete).await),
    ] {
        assert_eq!(error, none);
    }
    let context_id = task.context_id.clone();
    let own = send(&bob, Message { context_id: context_id.clone(), ..to("echo", "Hi.") }).await;
    for (client, id) in [(&ada, &task.id), (&bob, &own.id)] {
        let request = ListTasksRequest { context_id: context_id.clone(), ..Default::default() };
        let listed = client.list_tasks(request).await.unwrap().tasks;
        assert_eq!(Vec::from_iter(listed.iter().map(|it| &it.id)), [id]);
    }
    ada.invoke::<rpc::GetTaskPushNotificationConfig>(get).await.unwrap();
    assert_eq!(rig.host.run(&task.id).status(), "waiting-input");
}

#[tokio::test]
async fn a_file_is_for_the_host_and_its_sender() {
    for (files_key, host) in [(None, "key-acme"), (Some("files-key"), "files-key")] {
        let edit = |it: &mut a2a_forge_bridges::gateway::Config| {
            it.host.files_key = files_key.map(Secret::new);
        };
        let rig = Rig::with(2, Store::memory(), edit).await;
        let file = Part::raw(&b"<script>"[..]).with_media_type("text/html");
        let task = send(&rig.client("ada").await, to("echo", file)).await;
        let passed = &rig.host.run(&task.id).request["inputs"]["files"][0];
        let url = passed["blob"].as_str().unwrap();
        assert_eq!(*passed, json!({"blob": url, "mediaType": "text/html"}));

        for token in ["token-ada", host] {
            let response = http().get(url).bearer_auth(token).send().await.unwrap();
            assert_eq!(response.headers()["content-type"], "application/octet-stream");
            assert_eq!(response.text().await.unwrap(), "<script>");
        }
        let others = [("token-bob", 404), ("key-bobco", 401), ("key-gateway", 401), ("", 401)];
        for (token, status) in others.into_iter().chain(files_key.map(|_| ("key-acme", 401))) {
            assert_eq!(http().get(url).bearer_auth(token).send().await.unwrap().status(), status);
        }
        // The end of the URL names the sender: "ada", and here "bob".
        let as_own = http().get(url.replace("YWRh", "Ym9i")).bearer_auth("token-bob");
        assert_eq!(as_own.send().await.unwrap().status(), 404);
    }
}

#[tokio::test]
async fn each_principal_has_its_own_key_and_workflows() {
    let rig = Rig::new(2).await;
    let bob = rig.client("bob").await;
    assert!(send(&bob, Message::user("Hello.")).await.id.starts_with("bobco/"));
    assert!(send(&rig.client("ada").await, to("echo", "Hello.")).await.id.starts_with("acme/"));
    assert!(refusal(bob.send(to("approval", "Pay.")).await).message().ends_with("one of [echo]"));
    let error = refusal(rig.client("eve").await.send(to("echo", "Hello.")).await);
    assert_eq!((error.code(), rig.runs()), (ErrorCode::PermissionDenied, 2));

    let card = bob.extended_card().await.unwrap();
    assert_eq!(Vec::from_iter(card.skills.iter().map(|it| it.id.as_str())), ["echo"]);
    assert!(!card.to_json_string().contains("invoice"));
    assert!(!format!("{:?}", rig.seen("")).contains("token-"));
}

#[tokio::test]
async fn a_token_is_exchanged_and_a_restart_waits_for_the_next() {
    let issue = async |form: String| {
        let form: HashMap<_, _> = form_urlencoded::parse(form.as_bytes()).collect();
        let tenant = format!("{}-at-{}", &form["subject_token"][6..], form["audience"]);
        json!({"access_token": format!("key-{tenant}"), "token_type": "Bearer"}).to_string()
    };
    let issuer = serve(|_| axum::Router::new().fallback(issue)).await;
    let folder = tempfile::tempdir().unwrap();
    let exchange = || config::parse(&format!("url = '{issuer}'")).ok();
    let rig = Rig::with(2, Store::sqlite(folder.path().join("db")).unwrap(), |config| {
        (config.exchange, config.host.audience) = (exchange(), Some("host".into()));
        *config = config.clone().principal("*", None, ["approval"]);
    });
    let mut rig = rig.await;
    let task = send(&rig.client("eve").await, Message::user("Pay.")).await;
    assert!(task.id.starts_with("eve-at-host/"), "{task:?}");

    rig.stop().await;
    rig.host.run(&task.id).resolve("gate", json!({"action": "accept"})).unwrap();
    // Not a clone of the first, which would remember the token.
    rig.config.exchange = exchange();
    rig.start().await;
    in_time(reaching(&rig.client("eve").await, &task.id, TaskState::Completed)).await;
    assert!(!format!("{:?}", rig.seen("")).contains("token-"));
}
