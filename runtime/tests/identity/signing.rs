use a2a_forge::v1::AgentCard;
use a2a_forge_runtime::signing::{CardSigner, CardVerifier, SigningError, VerifyError};
use serde_json::{Value, json};

use crate::support::{Key, changed, decode};

fn card(changes: Value) -> AgentCard {
    let usual = json!({
        "name": "Zürich", "description": "d", "version": "1",
        "supportedInterfaces": [{ "url": "u", "protocolBinding": "GRPC", "protocolVersion": "1.0" }],
        "capabilities": { "streaming": false },
        "defaultInputModes": ["a"], "defaultOutputModes": ["b"],
        "skills": [{ "id": "s", "name": "n", "description": "d", "tags": ["t"] }],
    });
    AgentCard::from_json(changed(usual, changes).to_string().as_bytes()).unwrap()
}

/// What `card(json!({}))` is signed as.
const CANONICAL: &str = concat!(
    r#"{"capabilities":{"streaming":false},"defaultInputModes":["a"],"defaultOutputModes":["b"],"#,
    r#""description":"d","name":"Zürich","skills":[{"description":"d","id":"s","name":"n","#,
    r#""tags":["t"]}],"supportedInterfaces":[{"protocolBinding":"GRPC","protocolVersion":"1.0","#,
    r#""url":"u"}],"version":"1"}"#,
);

/// Someone else signs `payload`, and the card comes with that signature.
fn signed_as(payload: &str, mut card: AgentCard) -> (AgentCard, CardVerifier) {
    let key = Key::new("theirs");
    let jws = key.sign(json!({}), payload);
    let pieces: Vec<_> = jws.split('.').collect();
    let signature = json!({ "protected": pieces[0], "signature": pieces[2] });
    card.signatures.push(serde_json::from_value(signature).unwrap());
    (card, CardVerifier::from_jwks(json!({ "keys": [key.jwk()] }).to_string()).unwrap())
}

fn signed(mut card: AgentCard, signer: &CardSigner) -> (AgentCard, CardVerifier) {
    signer.sign(&mut card).unwrap();
    (AgentCard::from_json(card.to_json()).unwrap(), CardVerifier::from_jwks(signer.jwks()).unwrap())
}

fn assert_signs_with(algorithm: &str, pem: &str) {
    let saved = format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    let signer = CardSigner::from_pem("k", saved).unwrap().jwks_url("https://keys.invalid/");
    let (mut card, verifier) = signed(card(json!({})), &signer);
    let [signature] = &card.signatures[..] else { panic!("the two forms are equal") };
    assert_eq!(
        serde_json::from_slice::<Value>(&decode(&signature.protected)).unwrap(),
        json!({ "alg": algorithm, "typ": "JOSE", "kid": "k", "jku": "https://keys.invalid/" })
    );
    verifier.verify(&card).unwrap();
    card.supported_interfaces[0].url.push('x');
    assert!(matches!(verifier.verify(&card), Err(VerifyError::BadSignature)));
}

#[test]
fn the_key_picks_the_algorithm() {
    let pem = |kind| rcgen::KeyPair::generate_for(kind).unwrap().serialize_pem();
    assert_signs_with("ES256", &pem(&rcgen::PKCS_ECDSA_P256_SHA256));
    assert_signs_with("EdDSA", &pem(&rcgen::PKCS_ED25519));
    let other = CardSigner::from_pem("k", pem(&rcgen::PKCS_ECDSA_P384_SHA384));
    assert!(matches!(other, Err(SigningError::UnsupportedKey)));
    assert!(matches!(CardSigner::from_pem("k", "text"), Err(SigningError::NoPrivateKey)));
}

#[test]
#[ignore = "needs the openssl command"]
fn keys_are_read_as_openssl_writes_them() {
    for (algorithm, arguments) in [
        ("RS256", "genpkey -algorithm RSA"),
        ("RS256", "genrsa -traditional"),
        ("ES256", "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256"),
        ("ES256", "ecparam -name prime256v1 -genkey"),
        ("EdDSA", "genpkey -algorithm ed25519"),
    ] {
        let made = std::process::Command::new("openssl").args(arguments.split(' ')).output();
        assert_signs_with(algorithm, &String::from_utf8(made.unwrap().stdout).unwrap());
    }
}

#[test]
fn the_signed_bytes_are_canonical_json_of_what_is_present() {
    let (plain, verifier) = signed_as(CANONICAL, card(json!({ "securityRequirements": [] })));
    verifier.verify(&plain).unwrap();

    // Required fields stay though empty, keys sort by UTF-16, and numbers are ECMAScript's.
    let params = json!({ "\u{fb33}": 20.0, "😀": 1e21, "a": "\u{1f}" });
    let capabilities =
        json!({ "extensions": [{ "uri": "x", "required": false, "params": params }] });
    let odd = card(json!({ "description": "", "capabilities": capabilities }));
    let payload = CANONICAL.replacen(r#""description":"d""#, r#""description":"""#, 1).replace(
        r#"{"streaming":false}"#,
        "{\"extensions\":[{\"params\":{\"a\":\"\\u001f\",\"😀\":1e+21,\"\u{fb33}\":20},\"uri\":\"x\"}]}",
    );
    let (odd, verifier) = signed_as(&payload, odd);
    verifier.verify(&odd).unwrap();
}

#[test]
fn a_stripped_signature_needs_consent_unless_nothing_of_weight_is_unsigned() {
    let (harmless, verifier) = signed_as(CANONICAL, card(json!({ "iconUrl": "" })));
    verifier.verify(&harmless).unwrap();

    let bearer = json!([{ "schemes": { "bearer": {} } }]);
    let mut guarded = json!(card(json!({})).skills);
    guarded[0]["securityRequirements"] = bearer.clone();
    for unsigned in [
        json!({ "securityRequirements": bearer }),
        json!({ "securityRequirements": [{}] }),
        json!({ "securitySchemes": { "mtls": { "mtlsSecurityScheme": {} } } }),
        json!({ "skills": guarded }),
        json!({ "url": "https://elsewhere.invalid" }),
    ] {
        let (card, verifier) = signed_as(CANONICAL, card(unsigned));
        assert!(matches!(verifier.verify(&card), Err(VerifyError::Stripped)), "{card:?}");
        verifier.accept_stripped().verify(&card).unwrap();
    }
}

#[test]
fn our_second_signature_serves_other_sdks_but_hides_no_cut_from_us() {
    let signer = CardSigner::generate("k").unwrap();
    let guarded =
        card(json!({ "securityRequirements": [{ "schemes": { "bearer": {} } }], "new": 1 }));
    let (guarded, verifier) = signed(guarded, &signer);
    assert_eq!(guarded.signatures.len(), 2);
    verifier.verify(&guarded).unwrap();

    let cut = AgentCard { signatures: guarded.signatures, ..card(json!({})) };
    assert!(matches!(verifier.verify(&cut), Err(VerifyError::Stripped)));
    verifier.accept_stripped().verify(&cut).unwrap();
}

#[test]
fn one_trusted_signature_among_others_is_enough() {
    let [old, new, stranger] = ["old", "new", "x"].map(|id| CardSigner::generate(id).unwrap());
    let (once, trusts_old) = signed(card(json!({})), &old);
    let (mut twice, trusts_new) = signed(once.clone(), &new);
    twice.signatures.insert(0, Default::default());
    trusts_old.verify(&twice).unwrap();
    trusts_new.verify(&twice).unwrap();

    let refusal = |card: &AgentCard| trusts_new.verify(card).unwrap_err();
    assert!(matches!(refusal(&card(json!({}))), VerifyError::Unsigned));
    assert!(matches!(refusal(&signed(once, &stranger).0), VerifyError::UnknownKey));
    let impostor = CardSigner::generate("new").unwrap();
    assert!(matches!(refusal(&signed(card(json!({})), &impostor).0), VerifyError::BadSignature));
    twice.signatures.resize(33, Default::default());
    assert!(matches!(refusal(&twice), VerifyError::TooManySignatures));
}

#[test]
fn a_number_with_no_canonical_form_is_an_error() {
    let mut card = AgentCard::from_json(br#"{"big":1e999}"#).unwrap();
    let error = CardSigner::generate("k").unwrap().sign(&mut card).unwrap_err();
    assert!(matches!(error, SigningError::NotCanonical(_)) && card.signatures.is_empty());
}

#[test]
fn a_repeated_key_cannot_hide_behind_the_one_that_is_signed() {
    let extensions = json!([{ "uri": "x", "params": { "pay": [{ "to": "ada" }] } }]);
    let honest = card(json!({ "capabilities": { "extensions": extensions } }));
    let (honest, verifier) = signed(honest, &CardSigner::generate("k").unwrap());
    let json = String::from_utf8(honest.to_json()).unwrap();
    let json = json.replace(r#""to":"ada""#, r#""t\u006f":"eve","to":"ada""#);
    let card = AgentCard::from_json(&json).unwrap();
    for verdict in [verifier.verify(&card), verifier.verify_legacy(json.as_bytes())] {
        assert!(matches!(verdict, Err(VerifyError::NotCanonical(_))), "{verdict:?}");
    }
}

#[test]
fn a_legacy_card_is_checked_as_its_python_sdk_signs_it() {
    let key = Key::new("theirs");
    let verifier = CardVerifier::from_jwks(json!({ "keys": [key.jwk()] }).to_string()).unwrap();
    let jws = key.sign(json!({}), r#"{"name":"Z\u00fcrich \ud83d\ude00","url":"u"}"#);
    let pieces: Vec<_> = jws.split('.').collect();
    let card = json!({
        "name": "Zürich 😀", "url": "u", "protocolVersion": "0.3.0", "skills": [],
        "signatures": [{ "protected": pieces[0], "signature": pieces[2] }],
    });
    let verify = |it| verifier.verify_legacy(changed(card.clone(), it).to_string().as_bytes());

    verify(json!({})).unwrap();
    assert!(matches!(verify(json!({ "url": "v" })), Err(VerifyError::BadSignature)));
    assert!(matches!(verify(json!({ "security": [{}] })), Err(VerifyError::Stripped)));
    assert!(matches!(verify(json!({ "signatures": null })), Err(VerifyError::Unsigned)));
}

#[test]
fn a_card_for_both_versions_is_signed_for_both() {
    let interface = json!({ "url": "u", "protocolBinding": "JSONRPC", "protocolVersion": "0.3" });
    let pure = card(json!({ "supportedInterfaces": [interface] }));
    let dual = a2a_forge::legacy::dual_card(&pure).unwrap().value;
    let (dual, verifier) = signed(dual, &CardSigner::generate("k").unwrap());
    verifier.verify(&dual).unwrap();

    let old = AgentCard { signatures: dual.signatures, ..pure };
    verifier
        .accept_stripped()
        .verify_legacy(&a2a_forge::legacy::to_json(&old).unwrap().value)
        .unwrap();
}
