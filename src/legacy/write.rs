//! Writes 0.3 JSON. Leaves go to the 1.0 writer.

use std::convert::Infallible;

use super::members::{Members, Need};
use super::{Convert, Error, Loss, LossKind};
use crate::path::Trail;
use crate::wire::{self, Field, FieldSink, Shape, Value};

type Result<T = ()> = std::result::Result<T, Error>;

pub(super) fn document(message: &impl Convert, out: &mut Vec<u8>) -> Result<Vec<Loss>> {
    let start = out.len();
    let mut losses = Vec::new();
    match message.to_legacy(Output { out, losses: &mut losses, trail: Trail::Root }) {
        Ok(()) if out.len() == start => Err(Error::Inexpressible(Trail::Root.to_path())),
        Ok(()) => Ok(losses),
        Err(error) => {
            out.truncate(start);
            Err(error)
        }
    }
}

/// The place for one 0.3 value. Its trail is the path of that value in the 1.0 message.
pub(super) struct Output<'a> {
    out: &'a mut Vec<u8>,
    losses: &'a mut Vec<Loss>,
    trail: Trail<'a>,
}

impl<'a> Output<'a> {
    /// The same place, for a field of the 1.0 message.
    pub fn key<'b>(&'b mut self, key: &'b str) -> Output<'b> {
        Output { out: self.out, losses: self.losses, trail: Trail::Key(&self.trail, key) }
    }

    /// The same place, for an element of the 1.0 list.
    pub fn index(&mut self, index: usize) -> Output<'_> {
        Output { out: self.out, losses: self.losses, trail: Trail::Index(&self.trail, index) }
    }

    /// The same place, for the same 1.0 value.
    fn again(&mut self) -> Output<'_> {
        Output { out: self.out, losses: self.losses, trail: self.trail }
    }

    pub fn lose(&mut self, kind: LossKind) {
        self.losses.push(Loss { path: self.trail.to_path(), kind });
    }

    pub fn inexpressible(&self) -> Error {
        Error::Inexpressible(self.trail.to_path())
    }

    /// Writes a value that is spelled as in 1.0.
    pub fn plain(self, value: &impl Value) -> Result {
        wire::json::write(value, self.out);
        Ok(())
    }

    pub fn text(self, text: &str) -> Result {
        wire::json::write_text(text, self.out);
        Ok(())
    }

    pub fn list(self, list: &[impl Convert]) -> Result {
        self.elements(list.iter().enumerate(), Convert::to_legacy)
    }

    /// Writes some elements of a list, each given with its index there.
    pub fn elements<'m, T: 'm>(
        mut self,
        list: impl IntoIterator<Item = (usize, &'m T)>,
        write: impl Fn(&T, Output<'_>) -> Result,
    ) -> Result {
        let start = self.out.len();
        for (index, element) in list {
            self.index(index).item(None, |to| write(element, to))?;
        }
        wire::json::close(self.out, start, *b"[]");
        Ok(())
    }

    pub fn map<'m, V: 'm>(
        mut self,
        map: impl IntoIterator<Item = (&'m String, &'m V)>,
        write: impl Fn(&V, Output<'_>) -> Result,
    ) -> Result {
        let start = self.out.len();
        for (key, value) in map {
            self.key(key).item(Some(key), |to| write(value, to))?;
        }
        wire::json::close(self.out, start, *b"{}");
        Ok(())
    }

    pub fn object(self, members: Members) -> Object<'a> {
        let mut object = Object { start: self.out.len(), to: self, members, written: 0 };
        for member in members {
            if let Need::Tag(tag) = member.need {
                object.text(member.name, tag);
            }
        }
        object
    }

    /// Writes an object, with a call of `write` for each field of the message that is set.
    pub fn message<M: Shape>(
        self,
        members: Members,
        message: &M,
        write: impl FnMut(&mut Object<'_>, Present<'_>) -> Result,
    ) -> Result {
        let mut object = self.object(members);
        object.fields(message, write)?;
        object.end()
    }

    /// Reports all fields of a message but the named ones, where 0.3 has no object for it.
    pub fn drop_all_but<M: Shape>(&mut self, message: &M, carried: &[&str]) {
        let Ok(()) = message.write_fields(&mut EachField(|field: Present<'_>| {
            if !carried.contains(&field.name) && !field.is_empty {
                self.key(field.name).lose(LossKind::Dropped);
            }
            Ok::<_, Infallible>(())
        }));
        message.unknown().json().keys().for_each(|key| self.key(key).lose(LossKind::Dropped));
        self.drop_protobuf_fields(message);
    }

    /// Writes one field of a wrapper in the wrapper's place.
    pub fn unwrapped(mut self, wrapper: &impl Shape, name: &str, field: &impl Convert) -> Result {
        self.drop_all_but(wrapper, &[name]);
        field.to_legacy(self.key(name))
    }

    fn drop_protobuf_fields(&mut self, message: &impl Shape) {
        if !message.unknown().protobuf().is_empty() {
            self.lose(LossKind::Replaced("the same without its unknown protobuf fields"));
        }
    }

    /// Writes an element or a member after a comma, or reports it if `write` has nothing to say.
    fn item(&mut self, key: Option<&str>, write: impl FnOnce(Output<'_>) -> Result) -> Result {
        let comma = self.out.len();
        self.begin(key);
        let value = self.out.len();
        write(self.again())?;
        if self.out.len() == value {
            self.out.truncate(comma);
            self.lose(LossKind::Dropped);
        }
        Ok(())
    }

    fn begin(&mut self, key: Option<&str>) {
        self.out.push(b',');
        if let Some(key) = key {
            wire::json::write_text(key, self.out);
            self.out.push(b':');
        }
    }
}

/// A 0.3 object that is being written.
pub(super) struct Object<'a> {
    pub to: Output<'a>,
    members: Members,
    start: usize,
    /// One bit for each of `members`.
    written: u64,
}

impl Object<'_> {
    /// Begins a member, whose value must then be written.
    pub fn member(&mut self, name: &str) -> Output<'_> {
        self.begin(name);
        self.to.again()
    }

    /// Begins a member that stands for a field.
    pub fn member_for(&mut self, field: Present<'_>, name: &str) -> Output<'_> {
        self.begin(name);
        self.to.key(field.name)
    }

    /// Writes a member, unless the text is empty.
    pub fn text(&mut self, name: &str, text: &str) {
        if !text.is_empty() {
            self.begin(name);
            wire::json::write_text(text, self.to.out);
        }
    }

    /// Writes a field as it is, or reports it if 0.3 has no member of its name.
    pub fn copy(&mut self, field: Present<'_>) -> Result {
        if self.members.iter().any(|member| member.name == field.name) {
            return self.rename(field, field.name);
        }
        if !field.is_empty {
            self.to.key(field.name).lose(LossKind::Dropped);
        }
        Ok(())
    }

    /// Writes a field as it is, under another name.
    pub fn rename(&mut self, field: Present<'_>, name: &str) -> Result {
        (field.write)(self.member(name).out);
        Ok(())
    }

    pub fn message(&mut self, field: Present<'_>, message: &Option<impl Convert>) -> Result {
        message.iter().try_for_each(|message| message.to_legacy(self.member_for(field, field.name)))
    }

    pub fn list(&mut self, field: Present<'_>, list: &[impl Convert]) -> Result {
        self.member_for(field, field.name).list(list)
    }

    /// Calls `write` for each field that is set, and then carries the unknown ones over.
    pub fn fields<M: Shape>(
        &mut self,
        message: &M,
        mut write: impl FnMut(&mut Object<'_>, Present<'_>) -> Result,
    ) -> Result {
        message.write_fields(&mut EachField(|field: Present<'_>| write(self, field)))?;
        for (key, value) in message.unknown().json() {
            let is_known = M::field_index(key).is_some();
            if is_known || self.members.iter().any(|member| member.is_named(key)) {
                self.to.key(key).lose(LossKind::Clash);
            } else {
                self.member(key).plain(value)?;
            }
        }
        self.to.drop_protobuf_fields(message);
        Ok(())
    }

    /// Adds the required members that 1.0 leaves out, and closes the object.
    pub fn end(mut self) -> Result {
        for (position, member) in self.members.iter().enumerate() {
            match member.need {
                _ if self.written & (1 << position) != 0 => {}
                Need::Optional | Need::Tag(_) => {}
                Need::Fallback(json) => self.member(member.name).out.extend(json.as_bytes()),
                Need::Required => return Err(self.to.key(member.name).inexpressible()),
            }
        }
        wire::json::close(self.to.out, self.start, *b"{}");
        Ok(())
    }

    fn begin(&mut self, name: &str) {
        if let Some(position) = self.members.iter().position(|member| member.name == name) {
            self.written |= 1 << position;
        }
        self.to.begin(Some(name));
    }
}

/// A field that 1.0 would write.
#[derive(Clone, Copy)]
pub(super) struct Present<'a> {
    pub name: &'static str,
    /// Whether it is only there because it is required.
    is_empty: bool,
    write: &'a dyn Fn(&mut Vec<u8>),
}

struct EachField<F>(F);

impl<E, F: FnMut(Present<'_>) -> std::result::Result<(), E>> FieldSink for EachField<F> {
    type Error = E;

    fn present<V: Value>(
        &mut self,
        field: &'static Field,
        value: &V,
    ) -> std::result::Result<(), E> {
        self.0(Present {
            name: field.name,
            is_empty: field.need != wire::Need::Nothing && value.is_default(),
            write: &|out| wire::json::write(value, out),
        })
    }
}
