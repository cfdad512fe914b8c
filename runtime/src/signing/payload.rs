//! The forms of a card that a signature can cover.

use std::collections::HashSet;

use a2a_forge::v1::AgentCard;
use a2a_forge::{FindingKind, Step};
use jiter::{Jiter, JiterResult, Peek};
use serde::de::{DeserializeOwned, Error};
use serde_json::Value;

/// A card without its signatures, as JSON.
#[derive(Clone, PartialEq)]
pub(super) struct Payload(pub Value);

impl Payload {
    /// The form of the specification, whose rules of presence are those of `to_json`.
    pub fn exact(card: &AgentCard) -> serde_json::Result<Self> {
        let unsigned = AgentCard { signatures: Vec::new(), ..card.clone() };
        parse(&unsigned.to_json()).map(Self)
    }

    /// Without nulls and empty strings, lists and objects, as the Python and JavaScript SDKs sign.
    pub fn stripped(mut self) -> Self {
        strip(&mut self.0);
        self
    }

    /// Without the fields that A2A does not define, which those SDKs drop as they read a card.
    pub fn without_unknown_fields(mut self, card: &AgentCard) -> Self {
        for finding in card.inspect() {
            if let FindingKind::UnknownField { .. } = finding.kind
                && let [parents @ .., Step::Key(name)] = finding.path.steps()
                && let Some(Value::Object(parent)) = parents.iter().try_fold(&mut self.0, child)
            {
                parent.remove(name);
            }
        }
        self
    }

    /// Whether both forms say the same about how callers prove who they are.
    pub fn has_security_of(&self, other: &Self) -> bool {
        self.security().eq(other.security())
    }

    fn security(&self) -> impl Iterator<Item = &Value> {
        let skills = self.0["skills"].as_array().into_iter().flatten();
        // `security` is the name in 0.3.
        let requirements = (skills.chain([&self.0]))
            .flat_map(|owner| [&owner["securityRequirements"], &owner["security"]]);
        requirements.chain([&self.0["securitySchemes"]])
    }

    /// The RFC 8785 text, in base64url.
    pub fn encode(&self) -> serde_json::Result<String> {
        serde_json_canonicalizer::to_vec(&self.0).map(super::encode)
    }
}

/// RFC 8785 allows no repeated key: the last would be signed, and a reader might take the first.
pub(super) fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    // This comes first, since it limits the depth.
    let value = serde_json::from_slice(json)?;
    let mut reader = Jiter::new(json);
    let repeats = reader.peek().and_then(|first| repeats_key(&mut reader, first));
    if repeats.map_err(Error::custom)? {
        Err(Error::custom("a key is repeated"))
    } else {
        Ok(value)
    }
}

fn repeats_key(reader: &mut Jiter, value: Peek) -> JiterResult<bool> {
    match value {
        Peek::Array => {
            let mut next = reader.known_array()?;
            while let Some(item) = next {
                if repeats_key(reader, item)? {
                    return Ok(true);
                }
                next = reader.array_step()?;
            }
        }
        Peek::Object => {
            let (mut seen, mut next) = (HashSet::new(), reader.known_object()?);
            while let Some(key) = next {
                if !seen.insert(key.to_owned())
                    || reader.peek().and_then(|it| repeats_key(reader, it))?
                {
                    return Ok(true);
                }
                next = reader.next_key()?;
            }
        }
        _ => reader.known_skip(value)?,
    }
    Ok(false)
}

fn child<'a>(value: &'a mut Value, step: &Step) -> Option<&'a mut Value> {
    match step {
        Step::Key(key) => value.get_mut(key),
        Step::Index(index) => value.get_mut(index),
    }
}

/// Removes what is empty, from the leaves up, and says whether anything is left.
fn strip(value: &mut Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(_) | Value::Number(_) => true,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => {
            items.retain_mut(strip);
            !items.is_empty()
        }
        Value::Object(members) => {
            members.retain(|_, member| strip(member));
            !members.is_empty()
        }
    }
}
