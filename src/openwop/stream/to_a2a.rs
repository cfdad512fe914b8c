use foldhash::HashMap;

use super::Notices;
use super::ended::Ended;
use crate::openwop::Malformed;
use crate::openwop::client::Warning;
use crate::openwop::project::{HostDocument, HostEvent, Projector, Snapshot};
use crate::openwop::server::Refusal;
use crate::v1::StreamResponse;
use crate::{Document, Id};

/// One projector for each run that has not ended.
#[derive(Debug, Default)]
pub(super) struct ToA2a {
    live: HashMap<Id, Box<Projector>>,
    ended: Ended,
    /// A snapshot has no outputs, so events that follow it begin the run's stream again.
    ended_by_snapshot: Ended,
    responses: Vec<StreamResponse>,
}

impl ToA2a {
    pub fn take(
        &mut self,
        json: &[u8],
        notices: &mut Notices,
        out: &mut Vec<u8>,
    ) -> Result<(), Malformed> {
        match HostDocument::parse(json)? {
            HostDocument::Event(event) => self.event(&event, notices)?,
            HostDocument::Snapshot(snapshot) => {
                if snapshot.status.is_none() {
                    notices.warn(Warning::UnknownStatus);
                }
                self.snapshot(&snapshot)?;
            }
            HostDocument::Many(all) => {
                return all.iter().try_for_each(|one| self.take(one.as_bytes(), notices, out));
            }
            HostDocument::Error(error) => {
                let error = Refusal::of_host(&error, None).to_json_rpc();
                out.extend(
                    format!("{{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{error}}}\n").bytes(),
                );
            }
        }
        for response in &self.responses {
            response.write_json(out);
            out.push(b'\n');
        }
        self.responses.clear();
        Ok(())
    }

    fn event(&mut self, event: &HostEvent<'_>, notices: &mut Notices) -> Result<(), Malformed> {
        let id = &*event.run_id;
        if event.kind.is_none() {
            return Ok(());
        }
        let run = match self.live.get_mut(id) {
            Some(run) => run,
            None if self.ended.contains(id) => return Ok(()),
            None => self.live.entry(id.into()).or_insert(Projector::new(id).into()),
        };
        if run.is_past(event) {
            notices.warn(Warning::OutOfSequence);
        }
        run.project_into(event, &mut self.responses)?;
        if run.is_finished() {
            self.live.remove(id);
            self.ended.insert(id);
        }
        Ok(())
    }

    fn snapshot(&mut self, snapshot: &Snapshot<'_>) -> Result<(), Malformed> {
        let id = &*snapshot.run_id;
        if self.ended.contains(id) || self.ended_by_snapshot.contains(id) {
            return Ok(());
        }
        let run = self.live.entry(id.into()).or_insert_with(|| Projector::new(id).into());
        self.responses = run.observe(snapshot)?;
        if run.is_finished() {
            self.live.remove(id);
            self.ended_by_snapshot.insert(id);
        }
        Ok(())
    }
}
