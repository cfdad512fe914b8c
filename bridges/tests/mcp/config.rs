//! Mistakes in the file.

use a2a_forge_bridges::config::Secret;
use a2a_forge_bridges::mcp::{Config, Credentials, ToolAgent, Tools};
use a2a_forge_runtime::server::Backend;

use crate::bistro::Bistro;
use crate::firm::Firm;

#[test]
fn each_is_named_by_its_key() {
    for (text, expected) in [
        ("wiat = 3", "line 1, wiat: unknown field"),
        ("\nttl = 0", "line 2, ttl: expected a number of seconds"),
        ("wait = nan", "line 1, wait: expected a number of seconds"),
        ("[[agent]]", "agent[0].url: is required"),
        ("[[agent]]\nurl = 'u'\nexchange = true", "agent[0].exchange: needs the table [exchange]"),
        ("[[agent]]\nurl = 'u'\ntoken_env = 'NO_SUCH_TOKEN'", "NO_SUCH_TOKEN is not set"),
        ("[exchange]\nurl = 'http://id.example'", "must be an https URL"),
        ("[server]", "server: needs either `command` or `url`"),
        (
            "[server]\ncommand = ['x']\ntoken_env = 'CARGO_PKG_NAME'",
            "server.token_env: needs `url`",
        ),
        ("skill = [{id = 'a b', tools = ['t']}]", "skill[0].id: expected up to 64"),
        ("skill = [{id = 'a', tools = ['t']}, {id = 'A', tools = ['t']}]", "skill[1].id: is taken"),
        ("skill = [{id = 'a', tools = []}]", "skill[0].tools: expected at least one"),
    ] {
        let error = text.parse::<Config>().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn credentials_leave_the_machine_in_the_clear_only_if_that_is_allowed() {
    const EXCHANGE: &str = "exchange = true\n[exchange]\nurl = 'https://id.example'";
    const TOKEN: &str = "token_env = 'CARGO_PKG_NAME'";
    const HEADER: &str = "headers_env = { Key = 'CARGO_PKG_NAME' }";
    let agents = [EXCHANGE, TOKEN, HEADER].map(|credential| ("[[agent]]", credential));
    for (table, credential) in
        [("[server]", EXCHANGE), ("[server]", TOKEN)].into_iter().chain(agents)
    {
        let parse = |top: &str, url: &str, credential: &str| {
            format!("{top}\n{table}\nurl = '{url}'\n{credential}").parse::<Config>()
        };
        let error = parse("", "http://a.example", credential).unwrap_err().to_string();
        assert!(error.contains(".url: credentials would travel in the clear"), "{error}");
        parse("allow_http = true", "http://a.example", credential).unwrap();
        parse("", "http://localhost:1", credential).unwrap();
        parse("", "http://a.example", "").unwrap();
    }
    for credentials in [
        Credentials { token: Some(Secret::new("t")), ..Credentials::default() },
        Credentials { api_key: Some(Secret::new("k")), ..Credentials::default() },
    ] {
        let error = Config::default().with_agent("http://a.example", credentials).unwrap_err();
        assert!(error.to_string().contains("in the clear"), "{error}");
    }
}

#[tokio::test]
async fn what_the_other_side_lacks_is_refused_at_the_start() {
    let config = (Firm::start().await.table() + "skills = ['sue']").parse().unwrap();
    let error = Tools::connect(&config).await.unwrap_err().to_string();
    assert_eq!(error, r#"agent[0].skills: the agent has no skill "sue", only ["act", "review"]"#);

    let server = Bistro::start(true).await.table();
    for (skill, expected) in [
        ("", r#"skill: expected at least one [[skill]]; the server has ["book", "#),
        ("[[skill]]\nid = 'a'\ntools = ['cook']", r#"skill[0].tools: there is no tool "cook""#),
        (
            "[[skill]]\nid = 'a'\ntools = ['add']\ntext = {tool = 'add', argument = 'a'}",
            "skill[0].text.argument",
        ),
    ] {
        let error =
            ToolAgent::connect(&(server.clone() + skill).parse().unwrap()).await.unwrap_err();
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}

#[test]
fn the_files_in_the_manual_are_valid() {
    let manual = include_str!("../../../docs/mcp.md").replace('\r', "");
    let files: Vec<_> =
        manual.split("```toml\n").skip(1).filter_map(|it| it.split("```").next()).collect();
    assert!(!files.is_empty());
    for file in files {
        file.replace("EXCHANGE_SECRET", "CARGO_PKG_NAME").parse::<Config>().unwrap();
    }
}

#[tokio::test]
async fn the_default_store_follows_the_addresses_and_nothing_else() {
    let name = async |config: String| {
        Tools::connect(&config.parse().unwrap()).await.unwrap().describe().unwrap().name
    };
    let (one, two) = (Firm::start().await.table(), Firm::start().await.table());
    let changed = format!("{two}name = 'b'\nskills = ['act']\n{one}");
    assert_eq!(name(format!("{one}{two}")).await, name(changed).await);
    assert_ne!(name(one).await, name(two).await);

    let store = async |server: &Bistro, tool: &str| {
        let config = format!("skill = [{{id = 'a', tools = ['{tool}']}}]\n{}", server.table());
        ToolAgent::connect(&config.parse().unwrap()).await.unwrap().store_name().to_owned()
    };
    let (one, two) = (Bistro::start(true).await, Bistro::start(true).await);
    assert_eq!(store(&one, "add").await, store(&one, "book").await);
    assert_ne!(store(&one, "add").await, store(&two, "add").await);
}
