//! A task for people: the answer on standard output, and the task's states on standard error.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::time::Duration;

use a2a_forge::Id;
use a2a_forge::v1::stream_response::Payload;
use a2a_forge::v1::{Message, Part, Role, StreamResponse, Task, TaskState};
use a2a_forge_runtime::client::Follower;
use tokio::time::{Instant, timeout_at};

use super::answer::{AnswerPrinter, describe_part};
use super::files::FileSaver;
use super::question::{get_answer_template, get_data_text};
use super::terminal::print_line;
use crate::failure::Failure;

/// How long an artifact is withheld from a pipe or file, where printed text cannot be corrected,
/// in case the agent replaces it. A chunk or the end of the task prints it sooner.
const REPLACEMENT_DELAY: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Send,
    /// Also prints the questions that do not end the command.
    Watch,
    /// Prints no ids, and on a terminal shows progress in one transient line.
    Chat,
    /// Prints only the events.
    Json,
}

pub struct Transcript {
    mode: Mode,
    printer: AnswerPrinter,
    task_id: Id,
    /// The last state and status text that were shown.
    last_status: (TaskState, String),
    /// The parts of the stream's messages, which the final status repeats.
    message_parts: Vec<Part>,
    /// The text of the final status, if an artifact is the result.
    comment: String,
    /// The artifacts that are being withheld, and whether a snapshot may have changed all of them.
    withheld_ids: Vec<Id>,
    is_snapshot_withheld: bool,
    /// When to print what is being withheld.
    flush_deadline: Option<Instant>,
}

impl Transcript {
    pub fn new(mode: Mode, saver: Option<FileSaver>) -> Self {
        let mut printer = AnswerPrinter::default();
        printer.saver = saver;
        Self {
            mode,
            printer,
            task_id: Id::default(),
            last_status: Default::default(),
            message_parts: Vec::new(),
            comment: String::new(),
            withheld_ids: Vec::new(),
            is_snapshot_withheld: false,
            flush_deadline: None,
        }
    }

    /// Prints a task until its follower ends. Fails unless the task is completed or interrupted.
    pub async fn follow(&mut self, follower: &mut Follower) -> Result<(), Failure> {
        // A later turn of the same task does not print its artifacts again.
        if self.task_id != follower.task().id || self.task_id.is_empty() {
            self.printer.reset();
            self.task_id.clone_from(&follower.task().id);
        }
        (self.last_status, self.message_parts) = Default::default();
        let result = loop {
            let received = match self.flush_deadline {
                Some(deadline) => timeout_at(deadline, follower.next()).await,
                None => Ok(follower.next().await),
            };
            match received {
                Ok(Some(Ok(event))) => self.show_event(&event, follower.task())?,
                Ok(Some(Err(error))) => break Err(error),
                Ok(None) => break Ok(()),
                Err(_) => self.flush(follower.task())?,
            }
        };
        self.show_output(follower.task(), result.is_ok())?;
        result?;
        self.show_outcome(follower.task())
    }

    /// Shows that a message is being sent, before there is a task.
    pub fn show_sending(&mut self) {
        self.printer.terminal.show_progress("sending");
    }

    /// Leaves the cursor at the start of an empty line.
    pub fn end_line(&mut self) -> Result<(), Failure> {
        self.printer.terminal.end_line()
    }

    /// `task` includes the event.
    fn show_event(&mut self, event: &StreamResponse, task: &Task) -> Result<(), Failure> {
        if let Some(Payload::ArtifactUpdate(update)) = &event.payload
            && let Some(chunk) = &update.artifact
            && let Some(artifact) =
                task.artifacts.iter().rfind(|known| known.artifact_id == chunk.artifact_id)
        {
            self.printer.record_update(artifact, chunk, update.append);
        }
        if self.mode == Mode::Json {
            return print_line(event);
        }
        match &event.payload {
            Some(Payload::ArtifactUpdate(update)) => match &update.artifact {
                Some(chunk) if !update.append => {
                    self.withheld_ids.push(chunk.artifact_id.clone());
                    self.schedule_flush(task)
                }
                Some(chunk) if !chunk.has_content() => Ok(()),
                Some(chunk) if self.flush_deadline.is_some() => {
                    self.withheld_ids.push(chunk.artifact_id.clone());
                    self.flush(task)
                }
                Some(chunk) => self.printer.append_chunk(chunk),
                None => Ok(()),
            },
            Some(Payload::Message(message)) if message.role != Role::User || task.id.is_empty() => {
                self.flush(task)?;
                self.message_parts.extend(message.parts.iter().cloned());
                self.printer.print_lines(&message.parts)
            }
            Some(Payload::Task(_)) => {
                if !task.artifacts.is_empty() {
                    self.is_snapshot_withheld = true;
                    self.schedule_flush(task)?;
                }
                self.show_status(task)
            }
            Some(Payload::StatusUpdate(_)) => self.show_status(task),
            _ => Ok(()),
        }
    }

    fn schedule_flush(&mut self, task: &Task) -> Result<(), Failure> {
        self.flush_deadline.get_or_insert(Instant::now() + REPLACEMENT_DELAY);
        if io::stdout().is_terminal() { self.flush(task) } else { Ok(()) }
    }

    /// Compares only the withheld artifacts, so that a long stream takes linear time.
    fn flush(&mut self, task: &Task) -> Result<(), Failure> {
        self.flush_deadline = None;
        let mut ids: HashSet<Id> = self.withheld_ids.drain(..).collect();
        if std::mem::take(&mut self.is_snapshot_withheld) {
            return self.printer.print_artifacts(&task.artifacts);
        }
        let count = ids.len();
        let latest_first = task.artifacts.iter().rev();
        let changed: Vec<_> =
            latest_first.filter(|artifact| ids.remove(&artifact.artifact_id)).take(count).collect();
        let mut changed = changed.into_iter().rev();
        changed.try_for_each(|artifact| {
            self.printer.print_artifact((artifact.artifact_id.clone(), 0), artifact)
        })
    }

    /// Shows a status that is not the outcome.
    fn show_status(&mut self, task: &Task) -> Result<(), Failure> {
        let is_question = task.state().is_interrupted() && self.mode == Mode::Watch;
        if task.is_settled() && !is_question {
            return Ok(());
        }
        // Some agents put the user's own message in the first status.
        let message =
            task.answer_message().filter(|message| is_question || message.role != Role::User);
        let status = (task.state(), message.map(describe_message).unwrap_or_default());
        if status == self.last_status {
            return Ok(());
        }
        self.last_status = status;
        let text = &self.last_status.1;
        if is_question {
            self.flush(task)?;
            self.printer.print_lines(message.map_or(&[], |message| &message.parts))?;
            self.show_outcome(task)
        } else if self.mode != Mode::Chat {
            self.printer.terminal.note(&describe_task(task, text))
        } else if self.printer.terminal.show_progress(&describe_state(task, text))
            || text.is_empty()
        {
            Ok(())
        } else {
            self.printer.terminal.note(&describe_state(task, text))
        }
    }

    /// Prints the rest of the answer, and saves its files.
    fn show_output(&mut self, task: &Task, is_final: bool) -> Result<(), Failure> {
        let is_success = task.state() == TaskState::Completed || task.state().is_interrupted();
        let mut message_parts = std::mem::take(&mut self.message_parts);
        let mut new_parts = match is_final && is_success {
            true => get_new_message_parts(task, &message_parts),
            false => Vec::new(),
        };
        message_parts.extend(new_parts.iter().cloned());
        if self.mode != Mode::Json {
            self.flush(task)?;
            // Standard output has only the result, so that a script can parse it.
            if self.mode != Mode::Chat && has_result_artifact(task) {
                let texts = new_parts.extract_if(.., |part| part.as_text().is_some());
                self.comment =
                    texts.map(|part| describe_part(&part)).collect::<Vec<_>>().join("\n");
            }
            if self.mode == Mode::Chat {
                for part in &mut new_parts {
                    if let Some(text) = get_data_text(part) {
                        *part = text.into();
                    }
                }
            }
            self.printer.print_lines(&new_parts)?;
        }
        self.end_line()?;
        for path in self.printer.save_files(&task.artifacts, &message_parts)? {
            match self.mode {
                Mode::Json | Mode::Chat => self.printer.terminal.note(&format!("saved {path}"))?,
                _ => self.printer.terminal.print(&(path + "\n"))?,
            }
        }
        let mut parts =
            task.artifacts.iter().flat_map(|artifact| &artifact.parts).chain(&message_parts);
        if self.mode != Mode::Json
            && self.printer.saver.is_none()
            && parts.any(|part| part.as_raw().is_some())
        {
            self.printer.terminal.note("--save-files DIR saves the files of an answer")?;
        }
        Ok(())
    }

    fn show_outcome(&mut self, task: &Task) -> Result<(), Failure> {
        let (state, terminal) = (task.state(), &mut self.printer.terminal);
        if state != TaskState::Completed && !state.is_interrupted() {
            // The progress line is gone, and may have held the cause.
            if self.mode == Mode::Chat
                && io::stderr().is_terminal()
                && !self.last_status.1.is_empty()
            {
                terminal.note(&format!("the last progress message was: {}", self.last_status.1))?;
            }
            let reason = task.answer_message().map(describe_message).unwrap_or_default();
            return Err(Failure::Invalid(describe_task(task, &reason)));
        }
        if state == TaskState::Completed && task.answer_parts().is_empty() {
            terminal.note("the agent's response has no content")?;
        }
        if matches!(self.mode, Mode::Json | Mode::Chat) {
            return Ok(());
        }
        if !task.id.is_empty() {
            terminal.note(&describe_task(task, &std::mem::take(&mut self.comment)))?;
        }
        let context = match task.context_id.as_str() {
            "" => String::new(),
            id => format!(" --context {}", quote_argument(id)),
        };
        if state.is_interrupted() {
            let input = match get_answer_template(task) {
                Some(json) => format!("--data URL {}", quote_argument(&json)),
                None => "URL TEXT".into(),
            };
            let id = quote_argument(&task.id);
            terminal
                .note(&format!("answer it with: a2a-forge send --task {id}{context} {input}"))?;
        } else if state == TaskState::Completed && !context.is_empty() {
            terminal.note(&format!("continue with: a2a-forge send{context} URL TEXT"))?;
        }
        Ok(())
    }
}

/// The parts of the final message that repeat neither an artifact nor `printed`.
fn get_new_message_parts(task: &Task, printed: &[Part]) -> Vec<Part> {
    let printed: HashSet<String> = printed.iter().map(Part::to_json_string).collect();
    let artifact_part_count =
        task.artifacts.iter().map(|artifact| artifact.joined_parts().len()).sum();
    let parts = task.answer_parts().into_iter().skip(artifact_part_count);
    parts.filter(|part| !printed.contains(&part.to_json_string())).collect()
}

fn has_result_artifact(task: &Task) -> bool {
    let is_result = |part: &Part| {
        part.as_data().is_some() || part.as_text().is_some_and(|text| !text.is_empty())
    };
    task.state() == TaskState::Completed
        && task.artifacts.iter().flat_map(|artifact| &artifact.parts).any(is_result)
}

fn describe_message(message: &Message) -> String {
    let parts = message.parts.iter().filter(|part| part.has_content());
    parts.map(describe_part).collect::<Vec<_>>().join("\n")
}

fn describe_state(task: &Task, text: &str) -> String {
    let state = task.state().to_string().to_lowercase();
    let state = state.trim_start_matches("task_state_").replace('_', " ");
    if text.is_empty() { state } else { format!("{state}: {text}") }
}

fn describe_task(task: &Task, text: &str) -> String {
    format!("task {}: {}", task.id, describe_state(task, text))
}

/// An id comes from the agent, and the user may paste the command into a shell.
pub fn quote_argument(text: &str) -> String {
    match text
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || "-_.:/".contains(character))
    {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
