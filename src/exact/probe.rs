//! A shallow view of a value, by which a union orders its variants before it decodes one.

use std::borrow::Cow;

use super::{Error, Reader};
use crate::wire::json::{Cursor, Next};

/// The text of a scalar, or of an array or object with one level of its members.
pub struct Probe<'j> {
    pub(super) kind: Next,
    pub(super) text: &'j str,
    /// `None` unless this is an object, and the value that is being decoded.
    pub(super) members: Option<Vec<(Cow<'j, str>, Self)>>,
}

/// How closely a value matches a type. The smallest is the closest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    /// Required properties that are missing, and members that violate their type.
    pub(super) violation_count: usize,
    /// Whether no literal, tag or key identifies the type.
    pub(super) is_untagged: bool,
    pub(super) undeclared_count: usize,
}

impl Fit {
    pub(super) const TAGGED: Self = Self { is_untagged: false, ..Self::UNTAGGED };
    pub(super) const UNTAGGED: Self =
        Self { violation_count: 0, is_untagged: true, undeclared_count: 0 };
    /// That of a type which accepts anything, and so comes after every type that declares the value.
    pub(super) const CATCH_ALL: Self = Self { undeclared_count: usize::MAX, ..Self::UNTAGGED };
}

impl<'j> Probe<'j> {
    /// Looks at the next value, and leaves the reader before it.
    pub(super) fn peek(reader: &mut Reader<'j>) -> Result<Self, Error> {
        let (kind, offset) = (reader.cursor.peek(), reader.cursor.offset());
        let probe = match kind {
            Next::Array => Self { kind, text: "", members: None },
            Next::Object => {
                let mut members = Vec::new();
                let mut has_member = reader.cursor.first(b'}');
                while has_member {
                    members.push((reader.cursor.key()?.0, Self::read(reader)?));
                    has_member = reader.cursor.more(b'}')?;
                }
                Self { kind, text: "", members: Some(members) }
            }
            _ => Self::read(reader)?,
        };
        reader.cursor.seek(offset);
        Ok(probe)
    }

    /// Skips the next value, whose members are not looked at.
    pub(super) fn read(reader: &mut Reader<'j>) -> Result<Self, Error> {
        Ok(Self { kind: reader.cursor.peek(), text: reader.skip_value()?, members: None })
    }

    pub(super) fn fit_kind(&self, kind: Next) -> Option<Fit> {
        (self.kind == kind).then_some(Fit::UNTAGGED)
    }

    /// The fit of a string whose content `is_known` accepts.
    pub fn fit_string(&self, is_known: impl FnOnce(&str) -> bool) -> Option<Fit> {
        self.fit_kind(Next::String)?;
        Cursor::new(self.text).string(is_known).ok()?.then_some(Fit::TAGGED)
    }
}
