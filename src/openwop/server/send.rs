//! D.2 and D.6: a message starts a run, or answers the one that waits.

use super::admit::Admission;
use super::inputs::{self, Content};
use super::{
    Command, CreateRun, Delivery, PushConfig, Refusal, Reply, ResolveInterrupt, Workflow, resume,
};
use crate::openwop::types::{Capability, Scope};
use crate::openwop::{BlobSink, Purposes, TraceContext, Untrusted, digest};
use crate::skill::SKILL_ID_KEY;
use crate::v1::{Message, SendMessageConfiguration, SendMessageRequest};
use crate::{Id, Json, Metadata};

impl Admission<'_> {
    pub(super) fn send(
        &self,
        request: SendMessageRequest,
        streams: bool,
        blobs: &mut dyn BlobSink,
    ) -> Result<Command, Refusal> {
        let message = request.message.unwrap_or_default();
        let configuration = request.configuration.unwrap_or_default();
        if !message.task_id.is_empty() {
            return self.answer(message, configuration, streams).map(Command::Resolve);
        }
        let workflow = self.route([&message.metadata, &request.metadata])?;
        let (skill, card) = (&workflow.skill, &self.host.identity);
        let takes = or(&skill.input_modes, &card.default_input_modes);
        let gives = or(&skill.output_modes, &card.default_output_modes);
        inputs::check_modes(&message, takes, &configuration.accepted_output_modes, gives)?;
        let context_id = message.context_id.clone();
        let delivery = self.delivery(message, context_id, configuration, streams)?;
        let content = Content::of(&delivery.message.0, blobs)?;
        let inputs = match &workflow.mapping {
            Some(mapping) => mapping(content)?,
            None => content.into_inputs(&workflow.inputs)?,
        };
        let workflow_id = skill.id.clone();
        Ok(Command::Create(CreateRun { workflow_id, inputs: Untrusted(inputs), delivery }))
    }

    /// A workflow that the caller may not run is answered like one that does not exist.
    fn route(&self, metadata: [&Option<Metadata>; 2]) -> Result<&Workflow, Refusal> {
        self.caller.require(Scope::RunsCreate)?;
        let usable = self.host.workflows.iter().filter(|it| self.caller.may_run(&it.skill.id));
        let usable = Vec::from_iter(usable);
        let mut named = metadata.into_iter().flatten().filter_map(|it| it.get(SKILL_ID_KEY));
        let named = named.find(|id| !id.is_null());
        let found = match (named.map(Json::to_text), &usable[..]) {
            (Some(id), _) => id.and_then(|id| usable.iter().find(|it| it.skill.id == id)),
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        found.copied().ok_or_else(|| {
            let ids = Vec::from_iter(usable.iter().map(|it| it.skill.id.as_str())).join(", ");
            Refusal::invalid(
                format!("message.metadata.{SKILL_ID_KEY}"),
                format!("name one of [{ids}]"),
            )
        })
    }

    fn answer(
        &self,
        message: Message,
        configuration: SendMessageConfiguration,
        streams: bool,
    ) -> Result<ResolveInterrupt, Refusal> {
        let run = self.caller.open(&message.task_id, self.stored)?;
        if !message.context_id.is_empty() && message.context_id != *run.context_id() {
            return Err(Refusal::invalid("message.contextId", "is not the task's"));
        }
        let Some(wait) = run.wait() else {
            let state = if run.is_finished() { "has ended" } else { "is not waiting for a reply" };
            return Err(Refusal::unsupported(format!("the task {state}")));
        };
        self.caller.require(Scope::ApprovalsRespond)?;
        Ok(ResolveInterrupt {
            run_id: run.run_id().clone(),
            node_id: wait.node_id.clone(),
            resume_value: Untrusted(resume::value(wait, &message)?),
            delivery: self.delivery(message, run.context_id().clone(), configuration, streams)?,
        })
    }

    fn delivery(
        &self,
        message: Message,
        mut context_id: Id,
        configuration: SendMessageConfiguration,
        streams: bool,
    ) -> Result<Delivery, Refusal> {
        let is_immediate = configuration.return_immediately;
        if is_immediate && !streams {
            self.host.require(Capability::DurableTasks)?;
        }
        let reply =
            Reply::with_history("configuration.historyLength", configuration.history_length);
        let push = configuration.task_push_notification_config.map(|config| {
            self.host.require(Capability::PushNotifications)?;
            PushConfig::new(config, &self.host.egress).map(|it| it.for_run(&message.task_id))
        });
        let owner = self.caller.owner().clone();
        let idempotency_key = owner.idempotency_key(&message.message_id);
        if context_id.is_empty() {
            // Not random, so that a repeat has the same body.
            context_id = digest::of(&[&idempotency_key])[..32].into();
        }
        Ok(Delivery {
            owner,
            idempotency_key,
            context_id,
            purposes: Purposes::of(message.metadata.as_ref()),
            trace: TraceContext::from_message(&message).or_else(|| self.headers.trace.clone()),
            message: Untrusted(message),
            push: push.transpose()?,
            reply: Reply { streams, is_immediate, ..reply? },
        })
    }
}

fn or<'a>(own: &'a [String], default: &'a [String]) -> &'a [String] {
    if own.is_empty() { default } else { own }
}
