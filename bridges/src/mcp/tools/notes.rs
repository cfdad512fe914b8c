//! What the bridge keeps in the metadata of its own tasks, which no host is shown.

use std::time::Duration;

use a2a_forge::v1::Task;
use a2a_forge::{Id, Json, Metadata, Timestamp};
use serde::{Deserialize, Serialize};

use super::catalog::Tool;

const KEY: &str = "bridge";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Notes {
    pub tool: String,
    /// The id of the agent's skill, which identifies the tool if its name has changed.
    pub skill: Option<Id>,
    /// The agent's URL.
    pub agent: String,
    pub created: Option<Timestamp>,
    /// The agent's id of the conversation.
    pub context: Id,
    pub fault: Option<Fault>,
}

/// Why a task failed, if that was not the agent's own verdict.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Fault {
    /// The agent refused the first message or never answered it, so it may be sent again.
    Unsent,
    UnknownState,
}

impl Notes {
    pub fn opening(tool: &Tool) -> Self {
        Self {
            tool: tool.name.clone(),
            skill: Some(tool.skill.clone()),
            agent: tool.agent.url.clone(),
            created: Some(Timestamp::now()),
            ..Self::default()
        }
    }

    pub fn of(task: &Task) -> Self {
        let notes = task.metadata.as_ref().and_then(|metadata| metadata.get(KEY));
        notes.and_then(|notes| notes.parse().ok()).unwrap_or_default()
    }

    /// By the wall clock, since the task may have begun in another process.
    pub fn age(&self) -> Duration {
        let since_epoch =
            |time: Timestamp| Duration::new(time.seconds().unsigned_abs(), time.nanos());
        since_epoch(Timestamp::now())
            .saturating_sub(self.created.map(since_epoch).unwrap_or_default())
    }
}

impl From<Notes> for Metadata {
    fn from(notes: Notes) -> Self {
        Json::new(&notes).into_iter().map(|notes| (KEY.to_owned(), notes)).collect()
    }
}
