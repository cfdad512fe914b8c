//! `wire.toml`: exceptions and tolerances, each for something that exists.

use std::slice;

use super::Check;
use crate::mapping::Name;
use crate::model::{Field, Label, Message, Proto, Route, Type};

const METHODS: [&str; 5] = ["GET", "PUT", "POST", "DELETE", "PATCH"];

impl Check<'_> {
    pub(super) fn wire(&mut self, proto: &mut Proto) {
        let file = &self.schema.wire;
        let wire = &file.content;
        for field in proto.messages.iter_mut().flat_map(|message| &mut message.fields) {
            let last_word = field.name.rsplit('_').next().unwrap_or_default();
            field.is_identifier = field.ty == Type::String
                && wire.identifier_words.iter().any(|word| word.eq_ignore_ascii_case(last_word));
        }
        self.mark(proto, &wire.may_be_empty, "field", |message, name| {
            find_field(message, name)?.may_be_empty = true;
            Some(())
        });
        self.mark(proto, &wire.never_boxed, "field", |message, name| {
            find_field(message, name)?.is_never_boxed = true;
            Some(())
        });
        self.mark(proto, &wire.required_oneofs, "oneof", |message, name| {
            message.oneofs.iter_mut().find(|oneof| oneof.name == name)?.is_required = true;
            Some(())
        });
        self.mark(proto, &wire.bare_lists, "list", |message, name| {
            // A list of messages could hold its own kind, and nest without a limit.
            message.bare_list = message.fields.iter().position(|field| {
                field.name == name
                    && matches!(field.label, Label::List { .. })
                    && !matches!(field.ty, Type::Message(_))
            });
            message.bare_list.map(drop)
        });
        self.apply_lenient(proto);

        for (name, method) in &wire.extra_methods {
            if !METHODS.contains(&method.as_str()) {
                let problem =
                    file.problem(name, format!("{method:?} is no HTTP method of a route"));
                self.problems.push(problem.fix(format!("use one of: {}", METHODS.join(", "))));
            }
            let mut operations =
                proto.service.iter_mut().flat_map(|service| &mut service.operations);
            let Some(operation) = operations.find(|operation| operation.name == *name.get_ref())
            else {
                self.problems
                    .push(file.problem(name, format!("the proto has no operation `{name}`")));
                continue;
            };
            for route in operation.routes.clone() {
                let twin = Route { method: method.clone(), ..route };
                if !operation
                    .routes
                    .iter()
                    .any(|known| known.method == twin.method && known.path == twin.path)
                {
                    operation.routes.push(twin);
                }
            }
        }
    }

    fn apply_lenient(&mut self, proto: &mut Proto) {
        let lenient = &self.schema.wire.content.lenient;
        self.mark(proto, &lenient.inlined_keys, "message for the key", |message, key| {
            message.inlined_keys.push(key.into());
            Some(())
        });
        self.mark(proto, &lenient.bare_strings, "string field", |message, name| {
            find_field(message, name).filter(|field| field.ty == Type::String)?.is_bare_string =
                true;
            Some(())
        });
        self.mark(proto, &lenient.ignored_if_invalid, "field", |message, name| {
            find_field(message, name)?.is_ignored_if_invalid = true;
            Some(())
        });
        for (entry, aliases) in &lenient.field_aliases {
            self.mark(proto, slice::from_ref(entry), "field", |message, name| {
                find_field(message, name)?.aliases.clone_from(aliases);
                Some(())
            });
        }
        for (entry, keys) in &lenient.unwrapped {
            self.mark(proto, slice::from_ref(entry), "oneof member", |message, name| {
                let member = find_field(message, name).filter(|field| field.oneof().is_some())?;
                member.unwrapped_keys.clone_from(keys);
                Some(())
            });
        }
        for (entry, aliases) in &lenient.value_aliases {
            let value = entry.get_ref().rsplit_once('.').and_then(|(owner, name)| {
                let owner = proto.enums.iter_mut().find(|known| known.name.as_str() == owner)?;
                owner.values.iter_mut().find(|value| value.name == name)
            });
            match value {
                Some(value) => value.aliases.clone_from(aliases),
                None => self.report_missing("enum value", entry),
            }
        }
    }

    fn report_missing(&mut self, what: &str, name: &Name) {
        let problem = self.schema.wire.problem(name, format!("the proto has no {what} `{name}`"));
        self.problems.push(problem.fix("remove the entry, or correct the name"));
    }

    /// Calls `apply` for each `Message.name`. It returns `None` if the message has no such thing.
    fn mark(
        &mut self,
        proto: &mut Proto,
        names: &[Name],
        what: &str,
        apply: impl Fn(&mut Message, &str) -> Option<()>,
    ) {
        for name in names {
            let applied = name.get_ref().rsplit_once('.').and_then(|(owner, member)| {
                apply(
                    proto.messages.iter_mut().find(|message| message.name.as_str() == owner)?,
                    member,
                )
            });
            if applied.is_none() {
                self.report_missing(what, name);
            }
        }
    }
}

fn find_field<'m>(message: &'m mut Message, name: &str) -> Option<&'m mut Field> {
    message.fields.iter_mut().find(|field| field.name == name)
}
