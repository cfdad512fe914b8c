//! What is wrong with a configuration is said at start-up.

use a2a_forge::openwop::Major;
use a2a_forge::skill::TypedSkills;
use a2a_forge::v1::{Message, TaskState};
use a2a_forge_bridges::config;
use a2a_forge_bridges::gateway::{Config, Gateway};
use a2a_forge_runtime::Client;
use a2a_forge_runtime::server::Store;
use serde_json::json;

use crate::host::Host;
use crate::rig::{Rig, data, refusal, send, serve, to};

/// A test cannot set a variable, so the host's key is put in afterwards.
async fn connect(url: &str, key: &str, rest: &str) -> Result<Gateway, String> {
    let text = format!("[host]\nurl = '{url}'\nkey_env = 'CARGO_PKG_NAME'\n{rest}");
    let mut config: Config = config::parse(&text).map_err(|error| error.to_string())?;
    config.host.key = config::Secret::new(key);
    Gateway::connect(config).await.map_err(|error| error.to_string())
}

#[tokio::test]
async fn the_major_is_the_hosts() {
    for (number, major) in [(1, Major::V1), (2, Major::V2)] {
        let host = Host::start(number, 0).unwrap();
        let url = format!("{}/", host.url);
        assert_eq!(connect(&url, "key-a", "[workflows.echo]").await.unwrap().major(), major);
        let other = format!("major = {}\n[workflows.echo]", 3 - number);
        let error = connect(&url, "key-a", &other).await.unwrap_err();
        assert!(error.starts_with("host.major: the host does not serve it"), "{error}");
        let error = connect(&format!("{url}v1"), "key-a", "[workflows.echo]").await.unwrap_err();
        assert!(error.ends_with("without the version at its end"), "{error}");
    }
}

#[tokio::test]
async fn each_fault_is_named() {
    let mut host = Host::start(2, 0).unwrap();
    let ada = "[workflows.echo]\n[principals.ada]\n";
    let exchange = "[exchange]\nurl = 'http://127.0.0.1:1'";
    for (rest, expected) in [
        ("major = 3\n[workflows.echo]", "line 4, host.major: expected 1 or 2"),
        ("[workflows]", "workflows: name at least one"),
        ("[workflows.nope]", r#"workflows: the host has no workflow "nope""#),
        ("[workflows.echo]\ntext = 1", "line 5, workflows.echo.text: unknown field `text`"),
        (
            "[workflows.invoice]\ntext_input = 'amount'",
            r#"workflows.invoice.text_input: "amount" is none of the string inputs ["note"]"#,
        ),
        (
            "[workflows.echo]\noutput_modes = ['png']",
            r#"workflows.echo.output_modes: "png" is not a media type"#,
        ),
        (&format!("{ada}workflows = ['echo']"), "principals.ada: needs `key_env`"),
        (&format!("{ada}workflows = ['fail']"), r#"principals.ada.workflows: "fail" is not among"#),
        (
            &format!("{ada}workflows = ['echo']\nkey_env = 'CARGO_PKG_NAME'"),
            "principals.ada.key_env: the host refuses the key",
        ),
        (
            &format!("audience = 'a'\n[workflows.echo]\n{exchange}"),
            "exchange: no principal uses it",
        ),
        (
            &format!("{ada}workflows = []\n{exchange}"),
            "`[exchange]` and `host.audience` go together",
        ),
    ] {
        let error = connect(&host.url, "key-a", rest).await.unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
    let with_user = host.url.replace("//", "//ada:secret@");
    for (url, key, expected) in [
        (&*host.url, "wrong", "host.key_env: the host refuses the key"),
        (&host.url, "two words", "host.key_env: the key must be one word"),
        ("localhost:3000", "key-a", "host.url: expected a URL that begins with"),
        (&with_user, "key-a", "host.url: the URL must have no user"),
        ("http://host.invalid", "key-a", "host.url: keys would travel in the clear"),
    ] {
        let error = connect(url, key, "[workflows.echo]").await.unwrap_err();
        assert!(error.starts_with(expected) && !error.contains("secret"), "{error}");
    }
    let mut nameless = Config::new(&host.url, config::Secret::new("key-a"), ["echo"]);
    nameless.name = Some(String::new());
    assert_eq!(
        Gateway::connect(nameless).await.unwrap_err().to_string(),
        "name: must not be empty"
    );
    host.kill();
    let error = connect(&host.url, "key-a", "[workflows.echo]").await.unwrap_err();
    assert!(error.starts_with("host.url: no OpenWOP host at"), "{error}");
}

#[tokio::test]
async fn the_default_skill_gets_messages_that_select_none() {
    let select = |id: &str| {
        let id = id.to_owned();
        |config: &mut Config| config.default_skill = Some(id)
    };
    let rig = Rig::with(2, Store::memory(), select("approval")).await;
    let (ada, bob) = (rig.client("ada").await, rig.client("bob").await);
    assert_eq!(send(&ada, Message::user("Pay.")).await.state(), TaskState::InputRequired);
    assert_eq!(send(&ada, to("echo", "Hi.")).await.state(), TaskState::Completed);
    // Bob may run only `echo`, which is therefore his default.
    assert_eq!(send(&bob, Message::user("Hi.")).await.state(), TaskState::Completed);

    let mut config = rig.config.clone();
    select("absent")(&mut config);
    let error = Gateway::connect(config).await.unwrap_err().to_string();
    assert!(error.starts_with(r#"default_skill: "absent" is not one of the skills ["#), "{error}");
}

#[tokio::test]
async fn a_bad_variable_definition_affects_only_its_own_workflow() {
    let amount = json!({"name": "amount", "type": "integer", "required": true});
    let definitions = json!({
        "good": [amount],
        "repeated": [amount, amount],
        "malformed": [amount, {"name": "note", "type": ["string", "null"]}, {"name": 3}, null],
        "scalar": 7,
        "huge": [{"name": "note", "description": "x".repeat(5 << 20)}],
    });
    let ids = Vec::from_iter(definitions.as_object().unwrap().keys().cloned());
    let respond = async move |uri: http::Uri| {
        let discovery = json!({"protocolVersion": "1.0"});
        let variables = uri.path().rsplit('/').next().and_then(|id| definitions.get(id));
        let body = variables.map_or(discovery, |variables| json!({"variables": variables}));
        ([("content-type", "application/json")], body.to_string())
    };
    let url = serve(|_| axum::Router::new().fallback(respond)).await;
    let gateway =
        Gateway::connect(Config::new(url, config::Secret::new("key"), ids)).await.unwrap();
    let endpoint = gateway.server().store(Store::memory()).build().unwrap();
    assert_eq!(endpoint.card().skills.len(), 5);
    assert!(TypedSkills::from_card(endpoint.card()).unwrap().skill("huge").is_none());
    for id in ["good", "repeated", "malformed"] {
        let message = to(id, data(json!({"amount": 1.5})));
        let error = refusal(Client::of(&endpoint).unwrap().send(message).await);
        assert!(error.message().contains("$.amount"), "{error}");
    }
}
