use super::{Read, Source, Tolerance, Value};
use crate::{DecodeErrorKind, Json, UnknownFields};

/// The fields of a message. Generated.
pub trait Shape: Value {
    /// In the order of the proto.
    const FIELDS: &'static [Field];
    /// The list field that a bare array stands for, where `schema/` tolerates one.
    const BARE_LIST: Option<usize> = None;
    /// What only the lenient reader accepts.
    const TOLERANCES: &'static [Tolerance] = &[];

    /// One flag for each field, then one for each oneof.
    type Flags: AsMut<[bool]>;
    /// All flags unset.
    const NO_FLAGS: Self::Flags;

    /// The position in `FIELDS` of the field with this JSON or proto name.
    fn field_index(key: &str) -> Option<usize>;

    /// The position of the field whose `key` begins `json`, but for the comma. Comparing with each
    /// key is quicker than finding where the key ends.
    fn field_at(json: &[u8]) -> Option<usize>;

    fn read_field<S: Source>(&mut self, index: usize, source: S) -> Read<S>;

    fn write_fields<S: FieldSink>(&self, sink: &mut S) -> Result<(), S::Error>;

    fn unknown(&self) -> &UnknownFields;

    fn unknown_mut(&mut self) -> &mut UnknownFields;
}

/// What the codecs need to know of a field.
pub struct Field {
    /// The JSON name.
    pub name: &'static str,
    /// The name between a comma and a colon, quoted: ready to copy into the output.
    pub key: &'static str,
    pub need: Need,
    /// Which of the message's oneofs it is a member of.
    pub oneof: Option<usize>,
}

impl Field {
    pub const fn new(
        name: &'static str,
        key: &'static str,
        need: Need,
        oneof: Option<usize>,
    ) -> Self {
        Self { name, key, need, oneof }
    }
}

/// What `REQUIRED` asks of a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// Left out when it has its default value.
    Nothing,
    /// Always written, and valid with any value.
    Presence,
    /// Always written, and invalid with its default value.
    Content,
}

/// Takes the fields of one message.
pub trait FieldSink {
    type Error;

    /// A field that is to be written.
    fn present<V: Value>(&mut self, field: &'static Field, value: &V) -> Result<(), Self::Error>;

    /// A required field has no content.
    #[inline]
    fn missing(&mut self, _field: &'static Field) {}

    /// A required oneof has no member.
    #[inline]
    fn no_member(&mut self, _fields: &'static [Field], _oneof: usize) {}

    /// A field whose default value means that it is unset.
    #[inline(always)]
    fn plain<V: Value>(&mut self, field: &'static Field, value: &V) -> Result<(), Self::Error> {
        match field.need {
            Need::Nothing if value.is_default() => return Ok(()),
            Need::Content if value.is_default() => self.missing(field),
            _ => {}
        }
        self.present(field, value)
    }

    /// A field that is set or not, whatever its value.
    #[inline(always)]
    fn optional<V: Value>(
        &mut self,
        field: &'static Field,
        value: Option<&V>,
    ) -> Result<(), Self::Error> {
        match value {
            Some(value) => return self.present(field, value),
            None if field.need != Need::Nothing => self.missing(field),
            None => {}
        }
        Ok(())
    }
}

/// The JSON names of the members of a oneof.
#[cold]
pub(super) fn members(fields: &[Field], oneof: usize) -> Vec<&'static str> {
    fields.iter().filter(|field| field.oneof == Some(oneof)).map(|field| field.name).collect()
}

/// The unknown members to write: none that a reader would take for a known field.
pub(super) fn unknown_members<M: Shape>(message: &M) -> impl Iterator<Item = (&String, &Json)> {
    message.unknown().json().iter().filter(|(key, _)| M::field_index(key).is_none())
}

/// Which fields and oneofs an object has had so far.
pub(super) struct Seen<M: Shape>(M::Flags);

impl<M: Shape> Seen<M> {
    #[inline]
    pub(super) fn new() -> Self {
        Self(M::NO_FLAGS)
    }

    /// Notes a field that was read. `null` counts as a repeat, but chooses no oneof member.
    #[inline]
    pub(super) fn note(&mut self, index: usize, is_set: bool) -> Result<(), DecodeErrorKind> {
        let flags = self.0.as_mut();
        if std::mem::replace(&mut flags[index], true) {
            return Err(DecodeErrorKind::Duplicate);
        }
        if flags.len() > M::FIELDS.len()
            && is_set
            && let Some(oneof) = M::FIELDS[index].oneof
            && std::mem::replace(&mut flags[M::FIELDS.len() + oneof], true)
        {
            return Err(DecodeErrorKind::Conflict(members(M::FIELDS, oneof)));
        }
        Ok(())
    }
}
