//! D.6: push configs, whose secrets reach no record and no reply.

use super::{Egress, Refusal, list};
use crate::openwop::digest;
use crate::openwop::types::PushTarget;
use crate::v1::{
    AuthenticationInfo, ErrorKind, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, TaskPushNotificationConfig,
};
use crate::{Id, Secret};

/// A push config whose URL has passed the guard. It cannot be serialised.
///
/// ```compile_fail
/// fn record(config: a2a_forge::openwop::server::PushConfig) {
///     let _ = a2a_forge::Json::new(&config);
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct PushConfig {
    public: TaskPushNotificationConfig,
    authorization: Option<Secret>,
}

impl PushConfig {
    /// Checks a config. One without an id gets one that follows from its URL, so that a repeated
    /// request registers it once.
    pub fn new(given: TaskPushNotificationConfig, egress: &Egress) -> Result<Self, Refusal> {
        egress.destination(&given.url).map_err(|cause| Refusal::invalid("url", cause))?;
        if !is_printable(given.token.expose()) {
            return Err(Refusal::invalid("token", "must be printable ASCII"));
        }
        let authorization = match &given.authentication {
            Some(it) if !it.credentials.is_empty() => Some((it.scheme.as_str(), &it.credentials)),
            _ => Some(("Bearer", &given.token)).filter(|(_, token)| !token.is_empty()),
        };
        let authorization = authorization.map(|(scheme, it)| format!("{scheme} {}", it.expose()));
        if !authorization.as_deref().is_none_or(is_printable) {
            return Err(Refusal::invalid("authentication", "must be printable ASCII"));
        }
        let scheme = given.authentication.map(|it| it.scheme);
        let public = TaskPushNotificationConfig {
            id: if given.id.is_empty() { digest::of(&[&given.url])[..32].into() } else { given.id },
            task_id: given.task_id,
            url: given.url,
            authentication: scheme
                .map(|scheme| AuthenticationInfo { scheme, ..Default::default() }),
            ..Default::default()
        };
        Ok(Self { public, authorization: authorization.map(Secret::from) })
    }

    /// Puts a config together again, from a record and a store of secrets.
    pub fn restore(public: TaskPushNotificationConfig, authorization: Option<Secret>) -> Self {
        Self { public, authorization }
    }

    /// Gives it to a task.
    #[must_use]
    pub fn for_run(mut self, run_id: impl Into<Id>) -> Self {
        self.public.task_id = run_id.into();
        self
    }

    /// The config without its secrets: what to store, and what to answer with.
    pub fn public(&self) -> &TaskPushNotificationConfig {
        &self.public
    }

    /// The `Authorization` header of each push. It goes to the config's URL and nowhere else.
    pub fn authorization(&self) -> Option<&Secret> {
        self.authorization.as_ref()
    }

    /// What a task record holds of it.
    pub fn target(&self) -> PushTarget {
        let url = self.public.url.clone();
        let fingerprint = self.authorization().map(|it| digest::of(&[&url, it.expose()]));
        PushTarget { token_fingerprint: fingerprint.map(|digest| digest[..32].into()), url }
    }
}

fn is_printable(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

/// One push config of a task that the caller can read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PushSelection {
    /// The task.
    pub run_id: Id,
    /// The config.
    pub id: Id,
}

impl PushSelection {
    /// Whether this is the config. Another task's never is.
    pub fn matches(&self, config: &PushConfig) -> bool {
        config.public.task_id == self.run_id && config.public.id == self.id
    }

    /// The answer to a request for it.
    pub fn get<'a>(
        &self,
        configs: impl IntoIterator<Item = &'a PushConfig>,
    ) -> Result<TaskPushNotificationConfig, Refusal> {
        let found = configs.into_iter().find(|config| self.matches(config));
        found.map(|config| config.public.clone()).ok_or_else(|| ErrorKind::TaskNotFound.into())
    }
}

/// A page of the push configs of a task that the caller can read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PushListing {
    /// The task.
    pub run_id: Id,
    after: String,
    page_size: usize,
}

impl PushListing {
    /// Checks a request for one.
    pub fn new(request: ListTaskPushNotificationConfigsRequest) -> Result<Self, Refusal> {
        let page_size = list::page_size(Some(request.page_size).filter(|&size| size != 0))?.into();
        Ok(Self { run_id: request.task_id, after: request.page_token, page_size })
    }

    /// The page, in the order of the configs' ids.
    pub fn page<'a>(
        &self,
        configs: impl IntoIterator<Item = &'a PushConfig>,
    ) -> ListTaskPushNotificationConfigsResponse {
        let all = configs.into_iter().map(PushConfig::public);
        let mut found =
            Vec::from_iter(all.filter(|it| it.task_id == self.run_id && *it.id > *self.after));
        found.sort_by_key(|config| &config.id);
        let last = found.get(self.page_size).map(|_| found[self.page_size - 1].id.to_string());
        ListTaskPushNotificationConfigsResponse {
            configs: found.into_iter().take(self.page_size).cloned().collect(),
            next_page_token: last.unwrap_or_default(),
            ..Default::default()
        }
    }
}
