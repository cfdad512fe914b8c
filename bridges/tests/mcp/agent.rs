//! An MCP server as an agent.

use a2a_forge::openwop::TraceContext;
use a2a_forge::skill::{SchemaSource, TypedSkills};
use a2a_forge::v1::send_message_response::Payload;
use a2a_forge::v1::{ErrorKind, Message, Part, Task, TaskState};
use a2a_forge_bridges::mcp::ToolAgent;
use a2a_forge_runtime::auth::{Bearer, Caller, Tokens};
use a2a_forge_runtime::client::ClientError;
use a2a_forge_runtime::server::{Endpoint, Store};
use a2a_forge_runtime::{Client, ErrorCode, Server};
use serde_json::{Value, json};

use crate::bistro::Bistro;
use crate::host::{Bridge, question, said};
use crate::support::{ALICE, BOB, eventually, form, issuer, serve};

const SKILLS: &str = "
skill = [
    { id = 'dine', tools = ['book', 'add'], text = { tool = 'book', argument = 'place' } },
    { id = 'add', tools = ['add'], scopes = ['sums'] },
    { id = 'menu', tools = ['menu'] },
    { id = 'pay', tools = ['pay'] },
    { id = 'linger', tools = ['linger'] },
    { id = 'burn', tools = ['burn'] },
]
";

async fn server(config: &str) -> Server {
    let agent = ToolAgent::connect(&format!("{SKILLS}{config}").parse().unwrap()).await.unwrap();
    let alice = Caller::new("alice").with_scopes(["sums"]);
    let tokens =
        Tokens::new().grant(alice, ALICE).grant("bob", BOB).grant("bridge", env!("CARGO_PKG_NAME"));
    Server::new(agent).store(Store::memory()).auth(Bearer::new(tokens))
}

async fn start(config: &str) -> Endpoint {
    server(config).await.build().unwrap()
}

async fn client(endpoint: &Endpoint, token: &str) -> Client {
    Client::builder("http://localhost")
        .router(endpoint.router())
        .bearer(token)
        .connect()
        .await
        .unwrap()
}

fn to(skill: &str, part: impl Into<Part>) -> Message {
    Message::user(part).with_metadata("skillId", skill)
}

fn answer(task: &Task, part: impl Into<Part>) -> Message {
    Message::user(part).with_task_id(task.id.clone())
}

fn data(value: Value) -> Part {
    Part::data(&value).unwrap()
}

pub async fn send(client: &Client, message: Message) -> Result<Task, ClientError> {
    let Some(Payload::Task(task)) = client.send(message).await?.payload else { panic!("no task") };
    Ok(task)
}

#[tokio::test]
async fn only_the_chosen_tools_are_published_and_called() {
    let endpoint = start(&Bistro::start(true).await.table()).await;
    let typed = TypedSkills::from_card(endpoint.card()).unwrap();
    let published = typed.schema(&typed.skill("dine").unwrap().input_mode).unwrap();
    let SchemaSource::Inline(schema) = &published.source else { panic!() };
    let reference =
        schema["oneOf"][1]["properties"]["arguments"]["properties"]["a"]["$ref"].as_str().unwrap();
    assert_eq!(schema.pointer(&reference[1..]), Some(&json!({"type": "integer"})));
    assert!(!endpoint.card().to_json_string().contains("secret"));

    let (alice, terms) = (client(&endpoint, ALICE).await, json!({"a": 2.0, "b": 3}));
    for message in [
        to("add", data(terms.clone())),
        to("dine", data(json!({"tool": "add", "arguments": terms}))),
    ] {
        let task = send(&alice, message).await.unwrap();
        assert_eq!(
            (task.data().unwrap().as_str(), task.artifacts[0].parts.len()),
            (r#"{"sum":5}"#, 1)
        );
    }
    for (message, cause) in [
        (to("dine", data(json!({"tool": "secret"}))), "tool"),
        (to("add", data(json!({"a": 1}))), "(required)"),
        (to("add", data(json!([1, 2]))), "object"),
        (to("add", "two and three"), "has another type"),
    ] {
        let error = send(&alice, message).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let denied = send(&client(&endpoint, BOB).await, to("add", data(terms))).await;
    assert!(
        matches!(denied, Err(ClientError::Agent(it)) if it.code() == ErrorCode::PermissionDenied)
    );
}

#[tokio::test]
async fn blocks_become_labelled_parts_and_an_error_result_fails_the_task() {
    let alice = client(&start(&Bistro::start(true).await.table()).await, ALICE).await;
    let task = send(&alice, to("menu", "")).await.unwrap();
    let label = json!({"a2a-forge/untrusted": true});
    let parts = json!([
        {"raw": "UE5H", "mediaType": "image/png", "metadata": label},
        {"text": "Soup", "mediaType": "text/markdown", "filename": "menu.md", "metadata": label},
        {"url": "https://files.example/wine", "filename": "wine", "metadata": label},
    ]);
    assert_eq!(json!(task.artifacts[0].parts), parts);
    let task = send(&alice, to("burn", "")).await.unwrap();
    assert_eq!((task.state(), task.text().as_str()), (TaskState::Failed, "It is burnt."));
}

#[tokio::test]
async fn each_question_goes_to_the_caller_whose_call_asks_it() {
    for is_modern in [true, false] {
        let endpoint = start(&Bistro::start(is_modern).await.table()).await;
        let (alice, bob) = (client(&endpoint, ALICE).await, client(&endpoint, BOB).await);
        let (hers, his) =
            tokio::try_join!(send(&alice, to("dine", "Hers")), send(&bob, to("dine", "His")))
                .unwrap();
        assert_eq!(
            (hers.state(), hers.text().as_str()),
            (TaskState::InputRequired, r#"How many at "Hers"?"#)
        );
        for unfit in [Part::text("a few"), data(json!({})), data(json!({"guests": 1, "dogs": 1}))] {
            assert_eq!(
                send(&bob, answer(&his, unfit)).await.unwrap_err().kind(),
                Some(ErrorKind::InvalidParams)
            );
        }
        let as_text = send(&bob, answer(&his, r#"{"guests": 2}"#)).await.unwrap_err();
        assert!(as_text.to_string().contains("as a data part"), "{as_text}");
        assert_eq!(send(&bob, answer(&his, "2")).await.unwrap().text(), r#""His" "accept" 2"#);
        let declined =
            send(&alice, answer(&hers, data(json!({"a2a-forge/decline": true})))).await.unwrap();
        assert_eq!(declined.text(), r#""Hers" "decline" null"#);
    }
}

#[tokio::test]
async fn a_url_is_a_request_for_authorisation() {
    for (is_modern, next) in [(true, TaskState::Completed), (false, TaskState::AuthRequired)] {
        let bistro = Bistro::start(is_modern).await;
        let alice = client(&start(&bistro.table()).await, ALICE).await;
        let task = send(&alice, to("pay", "")).await.unwrap();
        let url = task.status.as_ref().unwrap().message.as_ref().unwrap().parts[1].as_url();
        assert_eq!((task.state(), url), (TaskState::AuthRequired, Some("https://pay.example")));
        assert_eq!(send(&alice, answer(&task, "done")).await.unwrap().state(), next);
        assert_eq!(bistro.log.calls("tools/call").len(), 2);
    }
}

#[tokio::test]
async fn progress_is_passed_on_and_cut() {
    for is_modern in [true, false] {
        let alice = client(&start(&Bistro::start(is_modern).await.table()).await, ALICE).await;
        let (mut events, mut task) =
            (alice.stream(to("linger", "")).await.unwrap(), Task::default());
        task.apply(events.next().await.unwrap().unwrap()).unwrap();
        let note = async || alice.get_task(task.id.clone()).await.unwrap().status?.message;
        assert_eq!(eventually(note).await.text(), "é".repeat(500));
    }
}

#[tokio::test]
async fn cancel_and_expiry_reach_the_tool() {
    for (is_modern, message) in
        [(true, to("linger", "")), (false, to("linger", "")), (false, to("dine", "Here"))]
    {
        for ttl in [600, 1] {
            let bistro = Bistro::start(is_modern).await;
            let alice =
                client(&start(&format!("ttl = {ttl}\n{}", bistro.table())).await, ALICE).await;
            let mut task = Task::default();
            task.apply(alice.stream(message.clone()).await.unwrap().next().await.unwrap().unwrap())
                .unwrap();
            let call = eventually(async || bistro.calls.lock().pop()).await;
            let end = if ttl == 1 {
                TaskState::Failed
            } else {
                alice.cancel_task(task.id.clone()).await.unwrap().state()
            };
            eventually(async || call.is_cancelled().then_some(())).await;
            eventually(async || {
                (alice.get_task(task.id.clone()).await.unwrap().state() == end).then_some(())
            })
            .await;
        }
    }
}

#[tokio::test]
async fn a_question_outlives_a_restart_unless_it_holds_a_connection() {
    for (is_modern, expected) in
        [(true, r#""Here" "accept" 2"#), (false, "The connection to the tool was lost")]
    {
        let (bistro, folder) = (Bistro::start(is_modern).await, tempfile::tempdir().unwrap());
        let start = async || {
            let store = Store::sqlite(folder.path().join("tasks")).unwrap();
            server(&bistro.table()).await.store(store).build().unwrap()
        };
        let first = start().await;
        let task = send(&client(&first, ALICE).await, to("dine", "Here")).await.unwrap();
        first.shut_down().await;
        let alice = client(&start().await, ALICE).await;
        let _ = send(&alice, answer(&task, data(json!({"guests": 2})))).await;
        let text = alice.get_task(task.id).await.unwrap().text();
        assert!(text.starts_with(expected), "{text}");
    }
}

#[tokio::test]
async fn the_server_gets_an_exchanged_token_and_the_trace() {
    const PARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    for is_modern in [true, false] {
        let (bistro, (issuer, _)) = (Bistro::start(is_modern).await, issuer().await);
        let config = format!(
            "{}exchange = true\nconnections = 1\n[exchange]\nurl = '{issuer}'",
            bistro.table()
        );
        let endpoint = start(&config).await;
        for token in [ALICE, BOB] {
            let caller = client(&endpoint, token).await.in_trace(TraceContext::parse(PARENT, None));
            assert_eq!(send(&caller, to("menu", "")).await.unwrap().state(), TaskState::Completed);
        }
        let calls = bistro.log.calls("tools/call");
        let tokens: Vec<_> =
            calls.iter().map(|seen| seen.header("authorization").unwrap()).collect();
        assert_eq!(tokens, ["Bearer exchanged-alice", "Bearer exchanged-bob"]);
        assert_eq!(calls[0].json()["params"]["_meta"]["traceparent"], PARENT);
        assert!(!bistro.log.text().contains("inbound-secret"));
    }
}

#[tokio::test]
async fn a_callers_own_connection_names_the_resource_mirrors_arguments_and_outlives_a_refusal() {
    let (bistro, (issuer, exchanges)) = (Bistro::start(true).await, issuer().await);
    let url = format!("{}/mcp", bistro.url);
    let config =
        format!("[server]\nurl = '{url}?key=1'\nexchange = true\n[exchange]\nurl = '{issuer}'");
    let alice = client(&start(&config).await, ALICE).await;
    send(&alice, to("dine", "Here")).await.unwrap();
    assert_eq!(bistro.log.calls("tools/call")[0].header("mcp-param-place"), Some("Here"));

    *bistro.refusal.lock() = Some(http::StatusCode::UNAUTHORIZED);
    for state in [TaskState::Failed, TaskState::Completed] {
        assert_eq!(send(&alice, to("menu", "")).await.unwrap().state(), state);
    }
    let asked: Vec<_> = exchanges.all().iter().map(|seen| form(&seen.body)).collect();
    let asked = Vec::from_iter(asked.iter().map(|form| (&form["resource"], form.get("audience"))));
    assert_eq!(asked, [(&url, None); 2]);
}

#[tokio::test]
async fn a_server_that_hangs_up_is_reported_without_its_query() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = format!("[server]\nurl = 'http://{}/?key=hidden'", listener.local_addr().unwrap());
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let error = ToolAgent::connect(&config.parse().unwrap()).await.unwrap_err().to_string();
    assert!(error.contains("check that `url`"), "{error}");
    assert!(!error.contains("hidden") && !error.contains("rmcp::"), "{error}");
}

#[tokio::test]
async fn a_form_survives_the_way_there_and_back() {
    let server = server(&Bistro::start(false).await.table()).await;
    let (url, _) = serve(|url| server.url(url).router().unwrap()).await;
    let bridge =
        Bridge::start(&format!("[[agent]]\nurl = '{url}'\ntoken_env = 'CARGO_PKG_NAME'")).await;
    let host = bridge.host(ALICE, &["form"]);
    let asking =
        host.call("dine", json!({"input": {"tool": "book", "arguments": {"place": "Here"}}})).await;
    let (key, form) = question(&asking);
    assert_eq!(form["requestedSchema"]["required"], json!(["guests"]));
    let responses = json!({key: {"action": "accept", "content": {"guests": 2}}});
    let params = json!({"name": "dine", "requestState": asking["requestState"], "inputResponses": responses});
    assert_eq!(said(&host.request("tools/call", params).await), r#""Here" "accept" 2"#);
}

#[tokio::test]
async fn a_missing_scope_of_a_skill_has_an_insufficient_scope_challenge() {
    let server = server(&Bistro::start(true).await.table()).await;
    let (url, _) = serve(|url| server.url(url).router().unwrap()).await;
    let body = json!({"message": to("add", data(json!({"a": 1, "b": 2})))}).to_string();
    let request = crate::host::http().post(format!("{url}/message:send")).bearer_auth(BOB);
    let request = request.header("a2a-version", "1.0").header("content-type", "application/json");
    let response = request.body(body).send().await.unwrap();
    let expected = r#"Bearer realm="a2a", error="insufficient_scope", scope="sums""#;
    assert_eq!(response.status(), 403);
    assert_eq!(response.headers()["www-authenticate"], expected);
}
