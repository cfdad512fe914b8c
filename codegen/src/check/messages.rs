//! `mapping/messages.toml`: one row for each field and enum value, and none for anything else.

use std::collections::{HashMap, HashSet};

use super::gap::{ENUM, Gap, MESSAGE, Words};
use super::{Check, Rename};
use crate::mapping::{Owner, Rows};
use crate::model::{About, Disposition, Label, Origin, Proto, Row, Type, TypeName};

/// A message or enum of the proto, with the places that its mapping goes into.
struct Subject<'p> {
    name: &'p TypeName,
    origin: &'p Origin,
    about: &'p mut About,
    rows: Vec<(&'p str, &'p Origin, &'p mut Row)>,
}

impl Check<'_> {
    pub(super) fn messages(&mut self, proto: &mut Proto) {
        let file = &self.schema.messages.content;
        let messages = proto.messages.iter_mut().map(|message| Subject {
            name: &message.name,
            origin: &message.origin,
            about: &mut message.about,
            rows: message
                .fields
                .iter_mut()
                .map(|f| (f.name.as_str(), &f.origin, &mut f.row))
                .collect(),
        });
        self.owners(MESSAGE, messages.collect(), &file.message);

        let states = self.schema.states.content.r#enum.get_ref();
        let enums = proto.enums.iter_mut().filter(|descriptor| descriptor.name.as_str() != states);
        let enums = enums.map(|descriptor| Subject {
            name: &descriptor.name,
            origin: &descriptor.origin,
            about: &mut descriptor.about,
            rows: descriptor
                .values
                .iter_mut()
                .map(|v| (v.name.as_str(), &v.origin, &mut v.row))
                .collect(),
        });
        self.owners(ENUM, enums.collect(), &file.r#enum);
        self.renamed_gaps(proto);
        self.secrets(proto);
    }

    /// What has only changed its name is not new. Taken as opaque, a secret would cease to be one.
    fn renamed_gaps(&mut self, proto: &Proto) {
        self.gaps.retain(|gap| {
            let Some(Rename { old, .. }) = self.renames.iter().find(|it| it.new == gap.name())
            else {
                return true;
            };
            let help = format!("it was `{old}`: give it that row, with the same disposition");
            self.problems.push(gap.problem(proto, self.schema).fix(help));
            false
        });
    }

    /// What to do with the `rows` for a name that the proto lacks.
    fn stale_help(&self, name: &str, rows: &str) -> String {
        match self.renames.iter().find(|rename| rename.old == name) {
            Some(Rename { new, .. }) => format!("the proto now calls it `{new}`: rename {rows}"),
            None => format!("remove {rows}, or correct the name"),
        }
    }

    fn owners(&mut self, words: Words, subjects: Vec<Subject<'_>>, owners: &Rows<Owner>) {
        let file = &self.schema.messages;
        let known: HashSet<&str> = subjects.iter().map(|subject| subject.name.as_str()).collect();
        for name in owners.keys().filter(|name| !known.contains(name.get_ref().as_str())) {
            let message = format!("the proto has no {} `{name}` for this file to map", words.owner);
            let help = self.stale_help(name.get_ref(), "its rows");
            self.problems.push(file.problem(name, message).fix(help));
        }
        for subject in subjects {
            let owner = owners.get(subject.name.as_str());
            if owner.is_none() && subject.rows.is_empty() {
                self.gaps.push(Gap::new(words, subject.name, None, subject.origin));
            }
            self.rows(words, subject, owner.unwrap_or(&Owner::default()));
        }
    }

    fn rows(&mut self, words: Words, subject: Subject<'_>, owner: &Owner) {
        let file = &self.schema.messages;
        *subject.about = About { meaning: owner.meaning.clone(), spec: owner.spec.clone() };
        let mut unused: HashMap<&str, _> =
            owner.rows.iter().map(|(name, row)| (name.get_ref().as_str(), (name, row))).collect();
        for (name, origin, slot) in subject.rows {
            let full_name = format!("{}.{name}", subject.name);
            match unused.remove(name) {
                Some((key, row))
                    if row.disposition == Disposition::Mapped && row.openwop.is_none() =>
                {
                    let message = format!("`{full_name}` is mapped, but to nothing");
                    self.problems
                        .push(file.problem(key, message).fix("name its counterpart in `openwop`"));
                }
                Some((_, row)) => slot.clone_from(row),
                None => self.gaps.push(Gap::new(words, subject.name, Some(name), origin)),
            }
            slot.table.get_or_insert(owner.table);
        }
        for key in owner.rows.keys().filter(|key| unused.contains_key(key.get_ref().as_str())) {
            let name = format!("{}.{key}", subject.name);
            let message = format!("the proto has no {} `{name}`", words.row);
            self.problems.push(file.problem(key, message).fix(self.stale_help(&name, "the row")));
        }
    }

    /// Only text has a type that hides it.
    fn secrets(&mut self, proto: &Proto) {
        for message in &proto.messages {
            for field in &message.fields {
                let is_text = field.ty == Type::String && !matches!(field.label, Label::Map(_));
                if field.row.disposition == Disposition::Secret && !is_text {
                    let refusal =
                        format!("`{}.{}` is secret, but not a string", message.name, field.name);
                    self.problems.push(
                        proto.problem(&field.origin, refusal).fix("mark the strings inside it"),
                    );
                }
            }
        }
    }
}
