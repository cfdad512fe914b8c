//! Picks the skill for a message, and checks that the caller and the message may have it.

use std::sync::Arc;

use a2a_forge::skill::{CardError, SKILL_ID_KEY, TypedSkills, media_type};
use a2a_forge::v1::{AgentCard, AgentSkill, ErrorKind, Message};
use a2a_forge::{Id, Metadata};

use super::schemas::CardSchemas;
use crate::auth::Caller;
use crate::server::{Backend, TaskContext};
use crate::{A2aError, ErrorCode};

pub(in crate::server) type Router = Box<dyn Fn(&Message, &Caller) -> Option<Id> + Send + Sync>;

pub(in crate::server) struct Skills {
    all: Vec<Rules>,
    default: Option<usize>,
    router: Option<Router>,
    pub schemas: Option<Arc<CardSchemas>>,
}

pub(super) struct Rules {
    pub id: Id,
    scopes: Vec<String>,
    canonical_input: Option<String>,
    inputs: Vec<String>,
    outputs: Vec<String>,
}

impl Skills {
    pub fn new(
        backend: &dyn Backend,
        card: &AgentCard,
        default: Option<Id>,
        router: Option<Router>,
    ) -> Result<Self, CardError> {
        let typed = TypedSkills::from_card(card).map_err(CardError::TypedSkills)?;
        let or = |own: &[String], default: &[String]| {
            if own.is_empty() { default } else { own }.to_vec()
        };
        let rules = |skill: &AgentSkill| Rules {
            id: skill.id.clone(),
            scopes: backend.scopes(&skill.id),
            canonical_input: typed.skill(&skill.id).map(|entry| entry.input_mode.clone()),
            inputs: or(&skill.input_modes, &card.default_input_modes),
            outputs: or(&skill.output_modes, &card.default_output_modes),
        };
        let default = match default {
            Some(id) => card.skills.iter().position(|skill| skill.id == id),
            None => (card.skills.len() == 1).then_some(0),
        };
        let all = card.skills.iter().map(rules).collect();
        Ok(Self { all, default, router, schemas: CardSchemas::compile(backend, typed)? })
    }

    pub(super) fn find(&self, id: &str) -> Option<&Rules> {
        self.all.iter().find(|skill| skill.id == id)
    }

    pub(super) fn may_use(&self, caller: &Caller, id: &str) -> bool {
        self.find(id).is_some_and(|skill| skill.check_scopes(caller).is_ok())
    }

    /// The skill for a message that begins a task. It never guesses.
    pub(super) fn pick(
        &self,
        caller: &Caller,
        message: &Message,
        metadata: Option<&Metadata>,
    ) -> Result<&Rules, A2aError> {
        let refuse = |field: &str, problem: &str| {
            let usable = self.all.iter().filter(|skill| skill.check_scopes(caller).is_ok());
            let usable = usable.map(|skill| skill.id.as_str()).collect::<Vec<_>>().join(", ");
            A2aError::invalid(format!("{field}.{SKILL_ID_KEY}"), format!("{problem} [{usable}]"))
        };
        for (field, metadata) in
            [("message.metadata", message.metadata.as_ref()), ("metadata", metadata)]
        {
            if let Some(named) =
                metadata.and_then(|it| it.get(SKILL_ID_KEY)).filter(|it| !it.is_null())
            {
                let skill = named.to_text().and_then(|id| self.find(&id));
                return skill.ok_or_else(|| refuse(field, "not among the skills"));
            }
        }
        let mut typed = self.all.iter().filter(|skill| skill.is_picked_by(message));
        let picked = match (typed.next(), typed.next()) {
            (Some(only), None) => Some(only),
            (Some(_), Some(_)) => None,
            (None, _) => match self.router.as_ref().and_then(|route| route(message, caller)) {
                Some(id) => self.find(&id),
                None => self.default.and_then(|index| self.all.get(index)),
            },
        };
        picked.ok_or_else(|| refuse("message.metadata", "required, to pick one of the skills"))
    }
}

impl Rules {
    fn is_picked_by(&self, message: &Message) -> bool {
        let Some(canonical) = &self.canonical_input else { return false };
        message.parts.iter().any(|part| media_type::matches(canonical, &part.media_type))
    }

    pub fn check_scopes(&self, caller: &Caller) -> Result<(), A2aError> {
        if self.scopes.iter().all(|scope| caller.has_scope(scope)) {
            return Ok(());
        }
        let scopes = self.scopes.join(" ");
        let message = format!("The skill {} needs the scopes: {scopes}", self.id);
        Err(A2aError::new(ErrorCode::PermissionDenied, message).with_metadata("scopes", scopes))
    }

    pub fn check_modes(&self, task: &TaskContext) -> Result<(), A2aError> {
        let refuse = |problem: &str, verb: &str, modes: &[String]| {
            let cause = format!("{problem}; the skill {} {verb} {}", self.id, modes.join(", "));
            Err(A2aError::because(ErrorKind::ContentTypeNotSupported, cause))
        };
        // A question may be answered in words or JSON, whatever the skill's input is.
        let plain: &[_] =
            if task.answer().is_some() { &[media_type::TEXT, media_type::JSON] } else { &[] };
        let is_taken = |actual| {
            let mut modes = self.inputs.iter().map(String::as_str).chain(plain.iter().copied());
            modes.any(|mode| mode == actual || media_type::matches(mode, actual))
        };
        let mut types = task.message().parts.iter().map(media_type::of);
        if let Some(index) = types.position(|actual| !is_taken(actual)) {
            return refuse(
                &format!("message.parts[{index}] has another type"),
                "takes",
                &self.inputs,
            );
        }
        if !self.outputs.iter().any(|mode| task.accepts(mode)) {
            return refuse("no accepted output mode can be given", "gives", &self.outputs);
        }
        Ok(())
    }
}
