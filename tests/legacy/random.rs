//! Random valid 1.0 documents, as JSON.

use fastrand::Rng;
use serde_json::{Value, json};

pub type Maker = fn(&mut Rng) -> Value;

fn pick<const N: usize>(rng: &mut Rng, choices: [Value; N]) -> Value {
    rng.choice(choices).unwrap()
}

fn text(rng: &mut Rng) -> Value {
    let letters = ['a', 'Z', '7', ' ', '"', '\\', '\n', 'é', '🦀'];
    (0..rng.usize(1..50)).map(|_| rng.choice(letters).unwrap()).collect::<String>().into()
}

fn some(rng: &mut Rng, make: Maker) -> Value {
    (0..rng.usize(1..4)).map(|_| make(rng)).collect()
}

fn metadata(rng: &mut Rng) -> Value {
    pick(rng, [json!({}), json!({"n": 20.0, "big": u64::MAX, "kind": null}), json!({"value": [1]})])
}

/// An object with all the required members, some of the optional ones, and at times an unknown one.
fn object(rng: &mut Rng, mut required: Value, optional: Value) -> Value {
    let members = required.as_object_mut().unwrap();
    members.extend(optional.as_object().unwrap().clone().into_iter().filter(|_| rng.bool()));
    if rng.u8(..8) == 0 {
        members.insert("x-vendor".into(), metadata(rng));
    }
    required
}

macro_rules! object {
    ($rng:ident, $required:tt, $optional:tt) => {{
        let (required, optional) = (json!($required), json!($optional));
        object($rng, required, optional)
    }};
}

fn part(rng: &mut Rng) -> Value {
    let data = pick(rng, [json!([1, 2]), json!(null), json!(0.5), json!({"value": 1}), json!({})]);
    let contents = [
        json!({"text": text(rng)}),
        json!({"raw": "AP8+"}),
        json!({"url": text(rng)}),
        json!({"data": data}),
    ];
    let content = pick(rng, contents);
    object!(rng, content, {"metadata": metadata(rng), "filename": text(rng), "mediaType": "a/b"})
}

fn message(rng: &mut Rng) -> Value {
    let role = rng.choice(["ROLE_USER", "ROLE_AGENT"]);
    object!(rng, {"messageId": text(rng), "role": role, "parts": some(rng, part)}, {
        "contextId": text(rng), "taskId": text(rng), "metadata": metadata(rng),
        "extensions": some(rng, text), "referenceTaskIds": some(rng, text),
    })
}

fn artifact(rng: &mut Rng) -> Value {
    object!(rng, {"artifactId": text(rng), "parts": some(rng, part)}, {
        "name": text(rng), "description": text(rng), "metadata": metadata(rng),
        "extensions": some(rng, text),
    })
}

fn status(rng: &mut Rng) -> Value {
    let state = rng.choice(&a2a_forge::v1::TaskState::ALL[1..]).unwrap();
    object!(rng, {"state": state}, {"message": message(rng), "timestamp": "2026-01-02T03:04:05.678Z"})
}

pub fn task(rng: &mut Rng) -> Value {
    object!(rng, {"id": text(rng), "status": status(rng)}, {
        "contextId": text(rng), "artifacts": some(rng, artifact), "history": some(rng, message),
        "metadata": metadata(rng),
    })
}

pub fn event(rng: &mut Rng) -> Value {
    match rng.u8(..4) {
        0 => json!({"task": task(rng)}),
        1 => json!({"message": message(rng)}),
        2 => json!({"statusUpdate": object!(rng,
            {"taskId": text(rng), "contextId": text(rng), "status": status(rng)},
            {"metadata": metadata(rng)})}),
        _ => json!({"artifactUpdate": object!(rng,
            {"taskId": text(rng), "contextId": text(rng), "artifact": artifact(rng)},
            {"append": true, "lastChunk": true, "metadata": metadata(rng)})}),
    }
}

pub fn push_config(rng: &mut Rng) -> Value {
    let authentication = object!(rng, {"scheme": "Bearer"}, {"credentials": text(rng)});
    object!(rng, {"url": text(rng)}, {
        "tenant": "acme", "id": text(rng), "taskId": text(rng), "token": text(rng),
        "authentication": authentication,
    })
}

pub fn send(rng: &mut Rng) -> Value {
    let configuration = object!(rng, {}, {
        "acceptedOutputModes": some(rng, text), "historyLength": rng.u8(..3),
        "returnImmediately": true, "taskPushNotificationConfig": push_config(rng),
    });
    object!(rng, {"message": message(rng)}, {
        "tenant": "acme", "configuration": configuration, "metadata": metadata(rng),
    })
}

pub fn task_request(rng: &mut Rng) -> Value {
    object!(rng, {"id": text(rng)}, {"tenant": "acme"})
}

pub fn push_request(rng: &mut Rng) -> Value {
    object!(rng, {"taskId": text(rng), "id": text(rng)}, {"tenant": "acme"})
}

pub fn push_list_request(rng: &mut Rng) -> Value {
    object!(rng, {"taskId": text(rng)}, {"tenant": "acme", "pageSize": 5, "pageToken": "p"})
}

fn scheme(rng: &mut Rng) -> Value {
    let scopes = pick(rng, [json!({}), json!({"read": "Reads."})]);
    let flows = [
        json!({"authorizationCode": object!(rng, {"authorizationUrl": "a", "tokenUrl": "t", "scopes": scopes}, {"refreshUrl": "r", "pkceRequired": true})}),
        json!({"clientCredentials": {"tokenUrl": "t", "scopes": scopes}}),
        json!({"implicit": object!(rng, {}, {"authorizationUrl": "a", "scopes": {"a": "b"}})}),
        json!({"password": object!(rng, {}, {"tokenUrl": "t"})}),
        json!({"deviceCode": {"deviceAuthorizationUrl": "d", "tokenUrl": "t", "scopes": scopes}}),
    ];
    let schemes = [
        json!({"apiKeySecurityScheme": object!(rng, {"location": "query", "name": "k"}, {"description": text(rng)})}),
        json!({"httpAuthSecurityScheme": object!(rng, {"scheme": "Bearer"}, {"bearerFormat": "JWT"})}),
        json!({"oauth2SecurityScheme": object!(rng, {"flows": pick(rng, flows)}, {"oauth2MetadataUrl": "m"})}),
        json!({"openIdConnectSecurityScheme": {"openIdConnectUrl": text(rng)}}),
        json!({"mtlsSecurityScheme": object!(rng, {}, {"description": text(rng)})}),
    ];
    pick(rng, schemes)
}

fn requirement(rng: &mut Rng) -> Value {
    pick(rng, [json!({}), json!({"schemes": {"a": {}, "b": {"list": ["read", "write"]}}})])
}

fn skill(rng: &mut Rng) -> Value {
    object!(rng, {"id": text(rng), "name": text(rng), "description": text(rng), "tags": some(rng, text)}, {
        "examples": some(rng, text), "inputModes": ["a/b"], "outputModes": ["c/d"],
        "securityRequirements": some(rng, requirement),
    })
}

pub fn card(rng: &mut Rng) -> Value {
    let version = rng.choice(["1.0", "0.3"]);
    let interfaces = ["JSONRPC", "GRPC", "HTTP+JSON"][rng.usize(..3)..].iter().map(|binding| {
        object!(rng, {"url": "u", "protocolBinding": binding, "protocolVersion": version}, {"tenant": "acme"})
    });
    let interfaces: Value = interfaces.collect();
    let extension = object!(rng, {"uri": "x"}, {"required": true, "params": metadata(rng)});
    let capabilities = object!(rng, {}, {
        "streaming": rng.bool(), "pushNotifications": rng.bool(), "extendedAgentCard": rng.bool(),
        "extensions": [extension],
    });
    object!(rng, {
        "name": text(rng), "description": text(rng), "version": "1", "supportedInterfaces": interfaces,
        "capabilities": capabilities, "defaultInputModes": ["a/b"], "defaultOutputModes": ["c/d"],
        "skills": some(rng, skill),
    }, {
        "provider": {"url": "u", "organization": text(rng)}, "documentationUrl": "", "iconUrl": "i",
        "securitySchemes": {"a": scheme(rng), "b": scheme(rng)},
        "securityRequirements": some(rng, requirement),
        "signatures": [{"protected": "p", "signature": "s"}],
    })
}
