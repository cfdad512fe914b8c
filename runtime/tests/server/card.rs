//! The card says what is served.

use a2a_forge::v1::{AgentCard, AgentExtension, Operation, rpc};
use a2a_forge_runtime::Binding;
use a2a_forge_runtime::signing::{CardSigner, CardVerifier};
use serde_json::json;

use crate::agent::Script;
use crate::peer::{Running, http, json_of, message, on_every_binding, serve, text};
use crate::skills::shop;

on_every_binding!(the_extended_card_is_the_callers_own, extensions_are_activated_and_required);

#[tokio::test]
async fn the_card_lists_what_is_routed_and_enforced() {
    let server = Running::start(
        shop()
            .bindings(Binding::AVAILABLE.iter().copied())
            .card(|card| card.icon_url = Some("https://shop.example/i".into())),
    )
    .await;
    let card = server.card().await;
    let interface = |binding, url: &str| json!({"url": url, "protocolBinding": binding, "protocolVersion": "1.0"});
    let grpc = interface("GRPC", &server.address.to_string());
    let expected =
        json!([interface("JSONRPC", &server.url), interface("HTTP+JSON", &server.url), grpc]);
    assert_eq!(card["supportedInterfaces"], expected);
    assert_eq!(card["iconUrl"], "https://shop.example/i");
    let capabilities =
        ["streaming", "pushNotifications", "extendedAgentCard"].map(|it| &card["capabilities"][it]);
    assert_eq!(capabilities, [true, false, false]);
    assert_eq!(card["securityRequirements"], json!([{"schemes": {"bearer": {}}}]));
    assert_eq!(
        card["skills"][2]["securityRequirements"],
        json!([{"schemes": {"bearer": {"list": ["refunds"]}}}])
    );
    assert_eq!(a2a_forge::Document::inspect(&AgentCard::from_json(card.to_string()).unwrap()), []);

    let server = Running::start(Script::new().server().bindings([Binding::HttpJson])).await;
    let card = server.card().await;
    assert_eq!(card["supportedInterfaces"], json!([interface("HTTP+JSON", &server.url)]));
    assert_eq!((card.get("securitySchemes"), card.get("securityRequirements")), (None, None));
    for binding in [Binding::JsonRpc, Binding::Grpc] {
        assert_eq!(
            server.peer(binding).await.send(message("echo")).await.unwrap_err().reason,
            "METHOD_NOT_FOUND"
        );
    }
}

#[tokio::test]
async fn the_card_can_be_cached() {
    let server = Running::start(Script::new().server()).await;
    let get = || http().get(format!("{}/.well-known/agent-card.json", server.url));
    let headers = get().send().await.unwrap().headers().clone();
    assert!(headers["cache-control"].to_str().unwrap().contains("max-age="));
    let (etag, modified) =
        (headers["etag"].to_str().unwrap(), headers["last-modified"].to_str().unwrap());
    let http2 = crate::peer::http2();
    for http in [http(), http2] {
        let head =
            http.head(format!("{}/.well-known/agent-card.json", server.url)).send().await.unwrap();
        assert_eq!(head.headers()["content-length"], headers["content-length"]);
        assert!(head.headers().contains_key("date"));
        assert_eq!(head.bytes().await.unwrap(), "");
    }
    for (name, value, status) in [
        ("if-none-match", etag, 304),
        ("if-none-match", &format!("\"other\", W/{etag}"), 304),
        ("if-none-match", "\"other\"", 200),
        ("if-modified-since", modified, 304),
        ("if-modified-since", "Thu, 01 Jan 2015 00:00:00 GMT", 200),
    ] {
        let response = get().header(name, value).send().await.unwrap();
        assert_eq!(
            (response.status().as_u16(), &response.headers()["etag"]),
            (status, &headers["etag"])
        );
    }
}

async fn the_extended_card_is_the_callers_own(binding: Binding) {
    let server = shop().extended_card(|caller, card| card.description = caller.principal().into());
    let (server, nobody) = serve(server, binding).await;
    assert_eq!(server.card().await["capabilities"]["extendedAgentCard"], true);
    let refused = nobody.call::<rpc::GetExtendedAgentCard>(json!({})).await.unwrap_err();
    assert_eq!(refused.reason, "UNAUTHENTICATED");
    for (token, skills) in [("clerk-token", 2), ("manager-token", 3)] {
        let card = nobody.token(token).call::<rpc::GetExtendedAgentCard>(json!({})).await.unwrap();
        assert_eq!(
            (&card["description"], card["skills"].as_array().unwrap().len()),
            (&json!("ann"), skills)
        );
    }
}

async fn extensions_are_activated_and_required(binding: Binding) {
    let extension =
        |uri: &str, required| AgentExtension { uri: uri.into(), required, ..Default::default() };
    let server = Script::new()
        .server()
        .extension(extension("urn:a", true))
        .extension(extension("urn:b", false));
    let (_server, peer) = serve(server, binding).await;
    let asking = |uris| peer.header("a2a-extensions", uris);
    let refused = asking("urn:b").send(message("extensions")).await.unwrap_err();
    assert!(refused.reason == "EXTENSION_SUPPORT_REQUIRED" && refused.message.contains("urn:a"));

    let peer = asking("urn:unknown, urn:a");
    assert_eq!(text(&peer.task(message("extensions")).await["artifacts"][0]), "urn:a");
    if binding != Binding::Grpc {
        let response = peer.request(Operation::SendMessage, message("echo")).await;
        assert_eq!(response.headers()["a2a-extensions"], "urn:a");
    }
}

#[tokio::test]
async fn every_card_is_signed_as_it_is_served() {
    let signer = CardSigner::generate("key").unwrap();
    let verifier = CardVerifier::from_jwks(signer.jwks()).unwrap();
    let server = shop().signer(signer).legacy(true).extended_card(|_, card| card.name += "!");
    let (server, peer) = serve(server, Binding::HttpJson).await;
    let pure = http().get(format!("{}/.well-known/agent-card.json?A2A-Version=1.0", server.url));
    let extended = peer.token("clerk-token").call::<rpc::GetExtendedAgentCard>(json!({})).await;
    for card in [server.card().await, json_of(pure.send().await.unwrap()).await, extended.unwrap()]
    {
        verifier.verify(&AgentCard::from_json(card.to_string()).unwrap()).unwrap();
    }
}
