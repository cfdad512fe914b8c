//! Signatures of 0.3 cards. That version names no canonical form, so its Python SDK made one up.

use a2a_forge::v1::{AgentCard, AgentCardSignature};
use serde::Deserialize;
use serde_json::Value;

use super::payload::{Payload, parse};
use super::{CardVerifier, VerifyError};

impl CardVerifier {
    /// Verifies a card of A2A 0.3 as it was received, since converting it changes what was signed.
    pub fn verify_legacy(&self, json: &[u8]) -> Result<(), VerifyError> {
        let mut card: serde_json::Map<_, _> = parse(json)?;
        let signatures = card.remove("signatures").unwrap_or_default();
        let signatures = Option::<Vec<AgentCardSignature>>::deserialize(signatures)?;
        let exact = Payload(card.into());
        let python = as_python_sees(exact.clone());
        let forms =
            [(exact.encode()?, true), (as_python_writes(&python), python.has_security_of(&exact))];
        self.check(&signatures.unwrap_or_default(), &forms)
    }
}

/// What the Python SDK checks of a card that both versions can read. Other cards give nothing.
pub(super) fn payload_of_dual(card: &AgentCard) -> Option<String> {
    card.unknown_fields.get("url")?;
    let old = a2a_forge::legacy::to_json(card).ok()?.value;
    let mut old: serde_json::Map<_, _> = serde_json::from_slice(&old).ok()?;
    old.remove("signatures");
    Some(as_python_writes(&as_python_sees(Payload(old.into()))))
}

/// Without what is empty, or at the default of the SDK's model, as a scheme's `type` always is.
fn as_python_sees(Payload(mut card): Payload) -> Payload {
    for (name, default) in [("protocolVersion", "0.3.0"), ("preferredTransport", "JSONRPC")] {
        if card[name] == default {
            card[name] = Value::Null;
        }
    }
    let schemes = card["securitySchemes"].as_object_mut().into_iter().flatten();
    for scheme in schemes.filter_map(|(_, scheme)| scheme.as_object_mut()) {
        scheme.remove("type");
    }
    card.sort_all_objects();
    Payload(card).stripped()
}

/// `json.dumps` escapes all but printable ASCII.
fn as_python_writes(Payload(card): &Payload) -> String {
    let mut text = Vec::new();
    for unit in card.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..=b'~') => text.push(byte),
            _ => text.extend(format!("\\u{unit:04x}").bytes()),
        }
    }
    super::encode(text)
}
