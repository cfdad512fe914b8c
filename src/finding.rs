use std::fmt;

use crate::Path;

/// Something notable at one place in a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Where it is, in JSON names.
    pub path: Path,
    /// What it is.
    pub kind: FindingKind,
}

/// What a [`Finding`] is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FindingKind {
    /// A required field is unset or has its default value.
    Missing,
    /// No member of a oneof is set.
    NoMember {
        /// The JSON names of the members.
        members: Vec<&'static str>,
    },
    /// A JSON key that the schema does not have. Protobuf cannot carry it.
    UnknownField {
        /// The JSON names that the message does have.
        known: Vec<&'static str>,
    },
    /// An enum name that the schema does not have. Protobuf cannot carry it.
    UnknownEnumName,
    /// An enum number that the schema does not have. Both encodings carry it.
    UnknownEnumNumber,
    /// Protobuf fields that the schema does not have. JSON cannot carry them.
    UnknownProtobufFields,
    /// A free-form value holds a number that protobuf, which has only doubles there, would change.
    InexactNumber,
}

impl FindingKind {
    /// Whether this makes the message invalid.
    pub fn is_violation(&self) -> bool {
        matches!(self, Self::Missing | Self::NoMember { .. })
    }

    /// Whether writing the message as protobuf loses this.
    pub fn is_lost_in_protobuf(&self) -> bool {
        matches!(self, Self::UnknownField { .. } | Self::UnknownEnumName | Self::InexactNumber)
    }

    /// Whether writing the message as JSON loses this.
    pub fn is_lost_in_json(&self) -> bool {
        matches!(self, Self::UnknownProtobufFields)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.kind)
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoMember { members } => return write!(f, "needs one of {}", members.join(", ")),
            Self::Missing => "required, but missing or empty",
            Self::UnknownField { .. } => "unknown field",
            Self::UnknownEnumName => "unknown enum name",
            Self::UnknownEnumNumber => "unknown enum number",
            Self::UnknownProtobufFields => "unknown protobuf fields",
            Self::InexactNumber => "holds a number that does not fit a double",
        })
    }
}

/// Every way in which a message is invalid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValidationError(Vec<Finding>);

impl ValidationError {
    pub(crate) fn check(violations: Vec<Finding>) -> Result<(), Self> {
        if violations.is_empty() { Ok(()) } else { Err(Self(violations)) }
    }

    /// The violations in document order. There is at least one.
    pub fn violations(&self) -> &[Finding] {
        &self.0
    }
}

impl fmt::Display for ValidationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, violation) in self.0.iter().enumerate() {
            write!(f, "{}{violation}", if index == 0 { "" } else { "; " })?;
        }
        Ok(())
    }
}

impl std::error::Error for ValidationError {}
