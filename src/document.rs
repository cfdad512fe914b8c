use crate::wire::{self, Shape};
use crate::{DecodeError, Finding, ValidationError};

/// What every generated message can do, for code that is generic over messages.
///
/// All but `write_json` and `from_json_lenient` are also inherent methods, so most code needs no import.
pub trait Document: Shape + Clone + PartialEq + std::fmt::Debug + Send + Sync + 'static {
    /// The message's name in the proto, without the package.
    const NAME: &'static str;

    /// Reads the message from ProtoJSON.
    fn from_json(json: &[u8]) -> Result<Self, DecodeError> {
        wire::json::read(json)
    }

    /// Also reads what real agents write in place of ProtoJSON, such as the state `failed` or a
    /// timestamp without a zone. Use it for a peer's responses, and never to validate a document.
    fn from_json_lenient(json: &[u8]) -> Result<Self, DecodeError> {
        wire::lenient::read(json)
    }

    /// Appends the message to `out` as one line of ProtoJSON.
    fn write_json(&self, out: &mut Vec<u8>) {
        wire::json::write(self, out);
    }

    /// Writes the message as one line of ProtoJSON.
    fn to_json(&self) -> Vec<u8> {
        wire::json::to_vec(self)
    }

    /// Like [`to_json`](Self::to_json), as text.
    fn to_json_string(&self) -> String {
        wire::json::into_text(self.to_json())
    }

    /// Checks that every required field is set, at any depth.
    fn validate(&self) -> Result<(), ValidationError> {
        ValidationError::check(wire::inspect::violations(self))
    }

    /// Lists the violations that [`validate`](Self::validate) reports, together with everything
    /// that was kept without being understood or that another encoding would lose.
    fn inspect(&self) -> Vec<Finding> {
        wire::inspect::findings(self)
    }
}
