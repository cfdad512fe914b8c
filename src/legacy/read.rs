//! Takes 0.3 JSON apart. Leaves go to the 1.0 reader, so that both versions have the same rules.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use super::members::{Members, Need, is_spelling};
use super::{Convert, Loss, LossKind};
use crate::path::Trail;
use crate::wire::json::{Cursor, read_into};
use crate::wire::{Key, Read, Scalar, Shape, Source, Value};
use crate::{DecodeError, DecodeErrorKind as Kind, Id, Json, MAX_DEPTH, Map, Step};

type Result<T> = std::result::Result<T, DecodeError>;

/// Room for a free-form value of the greatest depth, and for the messages around it.
const LEVELS: usize = 2 * MAX_DEPTH;

pub(super) fn document<T: Convert>(document: &[u8], into: &mut T) -> Result<Vec<Loss>> {
    let text = simdutf8::compat::from_utf8(document).map_err(|error| {
        DecodeError::new(Kind::Syntax("invalid UTF-8".into()), document, error.valid_up_to())
    })?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).trim_ascii_start();
    let losses = RefCell::default();
    *into = T::from_legacy(Input { text, trail: Trail::Root, document, losses: &losses })?;
    Ok(losses.into_inner())
}

/// One value of the document, not yet read.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    text: &'a str,
    trail: Trail<'a>,
    document: &'a [u8],
    losses: &'a RefCell<Vec<Loss>>,
}

impl<'a> Input<'a> {
    pub fn is_null(self) -> bool {
        self.text.trim_ascii_end() == "null"
    }

    pub fn is_object(self) -> bool {
        self.text.starts_with('{')
    }

    /// Reads a value that is spelled as in 1.0.
    pub fn plain<V: Value>(self) -> Result<V> {
        let mut value = V::default();
        self.fill(&mut value).map(|_| value)
    }

    pub fn object(self) -> Result<Object<'a>> {
        let mut entries = Vec::with_capacity(8);
        self.items::<Map<String, Json>>(*b"{}", |cursor| {
            let (key, _) = cursor.key().map_err(|error| self.locate(error))?;
            let text = self.key(&key, self.text).skip(cursor)?;
            entries.push(Entry { key, text, is_taken: Cell::new(false) });
            Ok(())
        })?;
        Ok(Object { whole: self, entries })
    }

    pub fn elements<T>(self, mut read: impl FnMut(Input<'_>) -> Result<T>) -> Result<Vec<T>> {
        let mut list = Vec::new();
        self.items::<Vec<Json>>(*b"[]", |cursor| {
            let element = Input { trail: Trail::Index(&self.trail, list.len()), ..self };
            list.push(read(Input { text: element.skip(cursor)?, ..element })?);
            Ok(())
        })?;
        Ok(list)
    }

    pub fn lose(self, kind: LossKind) {
        self.losses.borrow_mut().push(Loss { path: self.trail.to_path(), kind });
    }

    pub fn mismatch(self, expected: &'static str) -> DecodeError {
        self.error(Kind::Mismatch { expected, found: "something else" })
    }

    fn key<'b>(&'b self, key: &'b str, text: &'b str) -> Input<'b> {
        Input { text, trail: Trail::Key(&self.trail, key), ..*self }
    }

    /// Has `take` take each item of an array or object. The 1.0 reader of `V` refuses the rest.
    fn items<V: Value>(
        self,
        [open, close]: [u8; 2],
        mut take: impl FnMut(&mut Cursor<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut cursor = Cursor::new(self.text);
        if cursor.skip_space() != Some(open) {
            return self.plain::<V>().map(drop);
        }
        let mut has_item = cursor.first(close);
        while has_item {
            take(&mut cursor)?;
            has_item = cursor.more(close).map_err(|error| self.locate(error))?;
        }
        cursor.finish().map_err(|error| self.locate(error))
    }

    fn skip<'j>(self, cursor: &mut Cursor<'j>) -> Result<&'j str> {
        cursor.skip_value(LEVELS).map_err(|error| self.locate(error))
    }

    fn fill<V: Value>(self, value: &mut V) -> Result<bool> {
        read_into(self.text, value).map(|()| true).map_err(|error| self.locate(error))
    }

    fn error(self, kind: Kind) -> DecodeError {
        self.error_at(kind, 0, &[])
    }

    /// Turns an error in this value's text into one in the document.
    fn locate(self, error: DecodeError) -> DecodeError {
        self.error_at(error.kind().clone(), error.offset(), error.path().steps())
    }

    #[cold]
    fn error_at(self, kind: Kind, offset: usize, steps: &[Step]) -> DecodeError {
        let start = self.text.as_ptr().addr() - self.document.as_ptr().addr();
        let error = DecodeError::new(kind, self.document, start + offset);
        let path = self.trail.to_path();
        path.steps().iter().chain(steps).rev().cloned().fold(error, DecodeError::within)
    }
}

impl Source for Input<'_> {
    type Error = DecodeError;

    fn scalar<T: Scalar>(self, value: &mut T) -> Read<Self> {
        self.fill(value)
    }

    fn json(self, value: &mut Json) -> Read<Self> {
        self.fill(value)
    }

    fn list<T: Value>(self, list: &mut Vec<T>) -> Read<Self> {
        self.fill(list)
    }

    fn map<K: Key, V: Value>(self, map: &mut Map<K, V>) -> Read<Self> {
        self.fill(map)
    }

    fn message<M: Shape>(self, message: &mut M) -> Read<Self> {
        self.fill(message)
    }
}

/// An object whose members are taken out one by one, and then [all the rest](Self::rest).
pub(super) struct Object<'a> {
    pub whole: Input<'a>,
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    key: Cow<'a, str>,
    text: &'a str,
    is_taken: Cell<bool>,
}

impl Object<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| is_spelling(&entry.key, name) && entry.text != "null")
    }

    /// Takes a member out. `null` counts as absent.
    pub fn take(&self, name: &str) -> Result<Option<Input<'_>>> {
        let is_named = |entry: &&Entry<'_>| is_spelling(&entry.key, name);
        let mut found = self.entries.iter().filter(is_named).map(|entry| {
            entry.is_taken.set(true);
            self.whole.key(&entry.key, entry.text)
        });
        match (found.next(), found.next()) {
            (_, Some(again)) => Err(again.error(Kind::Duplicate)),
            (first, None) => Ok(first.filter(|member| !member.is_null())),
        }
    }

    /// Takes a member that is spelled as in 1.0.
    pub fn plain<V: Value>(&self, name: &str) -> Result<Option<V>> {
        self.take(name)?.map(Input::plain).transpose()
    }

    /// Like [`Self::plain`], for a field whose default value means that it is unset.
    pub fn or_default<V: Value>(&self, name: &str) -> Result<V> {
        Ok(self.plain(name)?.unwrap_or_default())
    }

    pub fn message<T: Convert>(&self, name: &str) -> Result<Option<T>> {
        self.take(name)?.map(T::from_legacy).transpose()
    }

    pub fn list<T: Convert>(&self, name: &str) -> Result<Vec<T>> {
        self.take(name)?.map_or(Ok(Vec::new()), |list| list.elements(T::from_legacy))
    }

    /// Reports something about a member, which need not be there.
    pub fn lose(&self, name: &str, kind: LossKind) {
        let entry = self.entries.iter().find(|entry| is_spelling(&entry.key, name));
        self.whole.key(entry.map_or(name, |entry| &entry.key), self.whole.text).lose(kind);
    }

    /// The members that are left, by their keys.
    pub fn remaining(&self) -> impl Iterator<Item = (&str, Input<'_>)> {
        let entries = self.entries.iter().filter(|entry| !entry.is_taken.get());
        entries.map(|entry| (&*entry.key, self.whole.key(&entry.key, entry.text)))
    }

    /// Reads the members that are left as a map.
    pub fn map<V>(&self, read: impl Fn(Input<'_>) -> Result<V>) -> Result<Map<String, V>> {
        let mut map = Map::<String, V>::new();
        for (key, member) in self.remaining() {
            if map.insert(key, read(member)?).is_some() {
                return Err(member.error(Kind::Duplicate));
            }
        }
        Ok(map)
    }

    /// Reports the members that are left, of an object that 1.0 does not have.
    pub fn drop_rest(&self) {
        let set = self.remaining().filter(|(_, member)| !member.is_null());
        set.for_each(|(_, member)| member.lose(LossKind::Dropped));
    }

    /// Reads the members that are left into the fields of the same name.
    pub fn rest<M: Shape>(&self, members: Members) -> Result<M> {
        let mut message = M::default();
        let mut seen = 0_u64;
        for (key, input) in self.remaining() {
            let Some(position) = members.iter().position(|member| member.is_named(key)) else {
                keep_unknown(&mut message, key, input)?;
                continue;
            };
            if seen & (1 << position) != 0 {
                return Err(input.error(Kind::Duplicate));
            }
            seen |= 1 << position;
            let member = &members[position];
            match (&member.need, M::field_index(member.name)) {
                _ if input.is_null() => {}
                (&Need::Tag(tag), _) if input.plain::<Id>()? != tag => {
                    return Err(input.mismatch(tag));
                }
                (Need::Tag(_), _) => {}
                (_, Some(field)) => _ = message.read_field(field, input)?,
                (_, None) => input.lose(LossKind::Dropped),
            }
        }
        Ok(message)
    }
}

fn keep_unknown<M: Shape>(message: &mut M, key: &str, input: Input<'_>) -> Result<()> {
    if M::field_index(key).is_some() {
        if !input.is_null() {
            input.lose(LossKind::Clash);
        }
    } else if message.unknown_mut().json_mut().insert(key, input.plain::<Json>()?).is_some() {
        return Err(input.error(Kind::Duplicate));
    }
    Ok(())
}
