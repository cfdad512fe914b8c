use foldhash::HashMap;

use super::Notices;
use super::ended::Ended;
use crate::openwop::client::{PeerDocument, Relay, RelayError, Warning, run_id_for};
use crate::openwop::json::Object;
use crate::openwop::{BlobSink, Major};
use crate::v1::StreamResponse;
use crate::v1::stream_response::Payload;
use crate::{Id, Timestamp};

/// One relay for each task that has not ended.
pub(super) struct ToOpenWop<'a> {
    major: Major,
    blobs: Box<dyn BlobSink + Send + 'a>,
    live: HashMap<Id, Box<Relay>>,
    ended: Ended,
    /// The last time that the input gave, so that the output depends on the input alone.
    clock: Timestamp,
}

impl<'a> ToOpenWop<'a> {
    pub fn new(major: Major, blobs: Box<dyn BlobSink + Send + 'a>) -> Self {
        let (live, ended, clock) = Default::default();
        Self { major, blobs, live, ended, clock }
    }

    pub fn take(
        &mut self,
        json: &[u8],
        notices: &mut Notices,
        out: &mut Vec<u8>,
    ) -> Result<(), RelayError> {
        match &mut PeerDocument::parse(json)? {
            PeerDocument::Response(response) => self.response(response, notices, out),
            PeerDocument::Many(all) => {
                all.iter().try_for_each(|one| self.take(one.as_bytes(), notices, out))
            }
            PeerDocument::Error(error) => {
                let error = error.envelope(self.major);
                let envelope = Object::new().text("error", &error.error);
                let envelope = envelope.text("message", &error.message);
                let envelope = envelope.value_if_any("details", error.details.as_ref()).finish();
                out.extend(envelope.as_str().bytes().chain(*b"\n"));
                Ok(())
            }
        }
    }

    #[inline]
    fn response(
        &mut self,
        response: &mut StreamResponse,
        notices: &mut Notices,
        out: &mut Vec<u8>,
    ) -> Result<(), RelayError> {
        let (id, status) = match &response.payload {
            Some(Payload::Task(task)) => (&task.id, task.status.as_ref()),
            Some(Payload::StatusUpdate(update)) => (&update.task_id, update.status.as_ref()),
            Some(Payload::ArtifactUpdate(update)) => (&update.task_id, None),
            Some(Payload::Message(it)) if self.live.contains_key(&it.task_id) => {
                (&it.task_id, None)
            }
            Some(Payload::Message(direct)) => (&direct.message_id, None),
            _ => {
                notices.warn(Warning::UnknownContent);
                return Ok(());
            }
        };
        self.clock = status.and_then(|status| status.timestamp).unwrap_or(self.clock);
        let id = id.clone();
        let relay = match self.live.get_mut(&id) {
            Some(relay) => relay,
            None if !id.is_empty() && self.ended.contains(&id) => {
                if let Some(Payload::ArtifactUpdate(_)) = response.payload {
                    notices.warn(Warning::LateArtifact);
                }
                return Ok(());
            }
            None => {
                let relay = Relay::new(self.major, run_id_for(self.major, &id));
                self.live.entry(id.clone()).or_insert(relay.into())
            }
        };
        let warnings = relay.accept_as_lines(response, self.clock, &mut *self.blobs, out)?;
        if relay.is_finished() {
            self.live.remove(&id);
            self.ended.insert(&id);
        }
        warnings.into_iter().for_each(|warning| notices.warn(warning));
        Ok(())
    }

    pub fn finish(self, notices: &mut Notices) {
        if self.live.values().any(|relay| relay.has_more_than_text()) {
            notices.warn(Warning::UnsentOutputs);
        }
    }
}
