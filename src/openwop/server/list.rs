//! D.1: a page of the caller's tasks.

use std::cmp::Reverse;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};

use super::{Caller, Owner, Refusal, Reply};
use crate::openwop::table;
use crate::v1::{ListTasksRequest, ListTasksResponse, Task, TaskState};
use crate::{Id, Timestamp};

/// Lists tasks. `listRuns` cannot filter by context or time, so [`page`](Self::page) does. A host
/// with an index uses the fields to narrow what it passes there.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ListRuns {
    /// Only this context.
    pub context_id: Option<Id>,
    /// Only this state.
    pub state: Option<TaskState>,
    /// Only statuses of this time or later.
    pub since: Option<Timestamp>,
    /// Only tasks that sort below this time and id, which ended the page before.
    pub below: Option<(Timestamp, Id)>,
    /// The most tasks on the page.
    pub page_size: u8,
    caller: Caller,
    reply: Reply,
    has_artifacts: bool,
}

/// The page size of a list: 1 to 100, and 50 when unset.
pub(super) fn page_size(asked: Option<i32>) -> Result<u8, Refusal> {
    let size = u8::try_from(asked.unwrap_or(50)).ok().filter(|size| (1..=100).contains(size));
    size.ok_or_else(|| Refusal::invalid("pageSize", "must be from 1 to 100"))
}

impl ListRuns {
    pub(super) fn new(caller: &Caller, request: ListTasksRequest) -> Result<Self, Refusal> {
        let state = Some(request.status).filter(|state| *state != TaskState::default());
        if state.as_ref().is_some_and(|state| table::stored_state(state).is_none()) {
            return Err(Refusal::invalid("status", "is no task state"));
        }
        let token = Some(&request.page_token).filter(|token| !token.is_empty());
        let foreign = || Refusal::invalid("pageToken", "is not from this agent");
        Ok(Self {
            context_id: Some(request.context_id).filter(|id| !id.is_empty()),
            state,
            since: request.status_timestamp_after,
            below: token.map(|token| read_token(token).ok_or_else(foreign)).transpose()?,
            page_size: page_size(request.page_size)?,
            caller: caller.clone(),
            reply: Reply::with_history("historyLength", request.history_length)?,
            has_artifacts: request.include_artifacts.unwrap_or(false),
        })
    }

    /// The page, newest status first. Tasks that are not the caller's are left out.
    pub fn page<'a>(
        &self,
        tasks: impl IntoIterator<Item = (&'a Owner, &'a Task)>,
    ) -> ListTasksResponse {
        let own = tasks.into_iter().filter(|(owner, _)| self.caller.may_read(owner));
        let mut found = Vec::from_iter(own.map(|(_, task)| task).filter(|task| self.matches(task)));
        let total_size = found.len().try_into().unwrap_or(i32::MAX);
        found.retain(|task| self.below.as_ref().is_none_or(|(at, id)| place(task) < (*at, id)));
        found.sort_unstable_by_key(|task| Reverse(place(task)));
        let size = usize::from(self.page_size);
        let last = found.get(size).map(|_| place(found[size - 1]));
        let token = last.map(|(at, id)| BASE64.encode(format!("{at} {id}")));
        ListTasksResponse {
            tasks: found.iter().take(size).map(|task| self.shape(task)).collect(),
            next_page_token: token.unwrap_or_default(),
            page_size: self.page_size.into(),
            total_size,
            ..Default::default()
        }
    }

    fn matches(&self, task: &Task) -> bool {
        self.context_id.as_ref().is_none_or(|id| task.context_id == *id)
            && self.state.as_ref().is_none_or(|state| task.state() == *state)
            && self.since.is_none_or(|since| place(task).0 >= since)
    }

    fn shape(&self, task: &Task) -> Task {
        let mut task = self.reply.shape(task.clone());
        if !self.has_artifacts {
            task.artifacts.clear();
        }
        task
    }
}

fn place(task: &Task) -> (Timestamp, &Id) {
    (task.status.as_ref().and_then(|status| status.timestamp).unwrap_or_default(), &task.id)
}

fn read_token(token: &str) -> Option<(Timestamp, Id)> {
    let token = String::from_utf8(BASE64.decode(token).ok()?).ok()?;
    let (at, id) = token.split_once(' ')?;
    Some((at.parse().ok()?, id.into()))
}
