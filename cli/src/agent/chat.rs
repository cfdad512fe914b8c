//! `chat`: a conversation with an agent, one line for each message.

use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::path::PathBuf;

use a2a_forge::v1::{AgentCard, Part, SendMessageRequest, Task, TaskState};
use a2a_forge_runtime::client::{Client, ClientError, Follower};
use clap::Args;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use super::files::{FileSaver, read_file_part};
use super::options::Agent;
use super::question::{create_interrupt_response, get_answer_template, get_interrupt_id};
use super::send::{Addressing, may_need_data, parse_data_part};
use super::terminal::{note, print};
use super::transcript::{Mode, Transcript, quote_argument};
use crate::failure::Failure;
use crate::input;

const HELP: &str = "\
/skills      List the agent's skills
/skill [ID]  Send the next messages to this skill, or to the default one
/file PATH   Attach a file to the next message
/data JSON   Send JSON as a data part, for a typed skill or a form
/wait        Wait for the current task to continue, as after a sign-in
/cancel      Cancel the current task. Ctrl-C does so while it runs
/new         Start a new conversation
/quit        Exit, as Ctrl-D does
//TEXT       Send a message that starts with a slash
";

#[derive(Args)]
pub struct Chat {
    #[command(flatten)]
    addressing: Addressing,
    /// Save the files of the answers in this directory
    #[arg(long, value_name = "DIR")]
    save_files: Option<PathBuf>,
    #[command(flatten)]
    agent: Agent,
}

impl Chat {
    pub async fn run(self) -> Result<(), Failure> {
        if self.agent.url == "-" {
            return Err(Failure::usage("URL cannot be standard input, which holds the messages"));
        }
        let saver = self.save_files.map(FileSaver::create).transpose()?;
        let client = self.agent.connect().await?;
        let mut lines = LineReader::open()?;
        let mut session = Session {
            card: AgentCard::clone(&*client.card().await?),
            client,
            is_task_interrupted: true,
            addressing: self.addressing,
            attachments: Vec::new(),
            interrupt_id: None,
            transcript: Transcript::new(Mode::Chat, saver),
            is_interactive: matches!(lines, LineReader::Editor(_)),
        };
        if session.is_interactive {
            let AgentCard { name, description, .. } = &session.card;
            print(&format!("{name}: {description}\nType a message, or /help. Ctrl-D exits.\n"))?;
        }
        let mut exit_status = 0;
        while let Some(line) = lines.read_line(&session.get_prompt())? {
            let result = match line.trim() {
                "" => continue,
                "/quit" | "/exit" => break,
                _ => session.handle_line(&line).await,
            };
            match result {
                Err(failure @ Failure::Write(_)) => return Err(failure),
                Err(failure) => exit_status = failure.print(),
                // A user has seen the earlier error, and a script has not.
                Ok(()) if session.is_interactive => exit_status = 0,
                Ok(()) => {}
            }
        }
        session.show_resume_command();
        if exit_status == 0 { Ok(()) } else { Err(Failure::Reported(exit_status)) }
    }
}

enum LineReader {
    Editor(Box<DefaultEditor>),
    Pipe(Box<dyn Iterator<Item = io::Result<String>>>),
}

impl LineReader {
    fn open() -> Result<Self, Failure> {
        if !io::stdin().is_terminal() {
            return Ok(Self::Pipe(Box::new(
                BufReader::new(input::open_text("-".as_ref())?).lines(),
            )));
        }
        // The prompt stays on the terminal when the answers go to a file.
        let config =
            Config::builder().auto_add_history(true).behavior(Behavior::PreferTerm).build();
        Ok(Self::Editor(DefaultEditor::with_config(config).map_err(Failure::usage)?.into()))
    }

    fn read_line(&mut self, prompt: &str) -> Result<Option<String>, Failure> {
        match self {
            Self::Pipe(lines) => lines.next().transpose().map_err(input::unreadable("-".as_ref())),
            Self::Editor(editor) => match editor.readline(prompt) {
                Ok(line) => Ok(Some(line)),
                Err(ReadlineError::Eof) => Ok(None),
                Err(ReadlineError::Interrupted) => {
                    note("Ctrl-D or /quit exits");
                    Ok(Some(String::new()))
                }
                Err(cause) => Err(Failure::Usage(format!("cannot read the terminal: {cause}"))),
            },
        }
    }
}

struct Session {
    client: Client,
    card: AgentCard,
    /// Its task is the one that is not finished, if there is one.
    addressing: Addressing,
    /// Whether that task waits for an answer. One whose stream failed may still be running.
    is_task_interrupted: bool,
    attachments: Vec<Part>,
    /// Set if the current task needs its text answer wrapped in data.
    interrupt_id: Option<String>,
    transcript: Transcript,
    is_interactive: bool,
}

impl Session {
    fn get_prompt(&self) -> String {
        match (
            self.addressing.task.as_ref().filter(|_| self.is_task_interrupted),
            &self.addressing.skill,
        ) {
            (Some(_), _) => "answer> ".into(),
            (None, Some(skill)) => format!("{}> ", crate::output::printable(skill)),
            (None, None) => "> ".into(),
        }
    }

    async fn handle_line(&mut self, line: &str) -> Result<(), Failure> {
        let command = match line.strip_prefix('/') {
            Some(command) if !command.starts_with('/') => command,
            escaped => return self.send_text(escaped.unwrap_or(line)).await,
        };
        let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        match (name, argument.trim()) {
            ("help", _) => print(HELP),
            ("skills", _) => self.print_skills(),
            ("skill", id) => self.select_skill(id),
            ("file", "" | "-") => Err(Failure::usage("/file needs the path of a file")),
            ("file", path) => {
                self.attachments.push(read_file_part(path.as_ref())?);
                note(&format!("{path} is attached to the next message"));
                Ok(())
            }
            ("data", json) => self.send(parse_data_part("/data", json)?).await,
            ("wait", _) => self.wait_for_task().await,
            ("cancel", _) => self.cancel_task().await,
            ("new", _) => {
                (self.addressing.task, self.addressing.context) = (None, None);
                self.attachments.clear();
                note("the next message starts a new conversation");
                Ok(())
            }
            _ => Err(Failure::Usage(format!("unknown command /{name}; /help lists the commands"))),
        }
    }

    fn print_skills(&self) -> Result<(), Failure> {
        if self.card.skills.is_empty() {
            note("the card lists no skills");
        }
        let mut skills = self.card.skills.iter();
        skills.try_for_each(|skill| print(&format!("{}: {}\n", skill.id, skill.description)))
    }

    fn select_skill(&mut self, id: &str) -> Result<(), Failure> {
        if !id.is_empty() && !self.card.skills.iter().any(|skill| skill.id == id) {
            return Err(Failure::Usage(format!(
                "the card has no skill {id:?}; /skills lists them"
            )));
        }
        self.addressing.skill = (!id.is_empty()).then(|| id.into());
        Ok(())
    }

    async fn send_text(&mut self, text: &str) -> Result<(), Failure> {
        match self.interrupt_id.as_ref().filter(|_| self.addressing.task.is_some()) {
            Some(id) => {
                self.send(parse_data_part("/data", &create_interrupt_response(id, text))?).await
            }
            None => self.send(text.into()).await,
        }
    }

    async fn send(&mut self, part: Part) -> Result<(), Failure> {
        self.addressing.task.take_if(|_| !self.is_task_interrupted);
        let is_text = part.as_text().is_some() && self.attachments.is_empty();
        let parts = [part].into_iter().chain(std::mem::take(&mut self.attachments)).collect();
        let mut message = self.addressing.create_message(parts);
        if self.addressing.task.is_some() {
            // A task keeps the skill that it started with.
            message.metadata = None;
        }
        let mut request = SendMessageRequest::from(message);
        if self.is_interactive && self.addressing.task.is_none() {
            // Without a stream, progress and Ctrl-C need the task's id before the task ends.
            request.configuration.get_or_insert_default().return_immediately = true;
        }
        self.transcript.show_sending();
        let sent = run_until_interrupt(self.is_interactive, self.client.follow(request)).await;
        self.transcript.end_line()?;
        match sent {
            Some(Ok(follower)) => self.follow(follower).await,
            Some(Err(error)) => Err(self.handle_rejection(error, is_text).await),
            None if self.addressing.task.is_some() => self.cancel_task().await,
            None => {
                note("interrupted before the agent named a task, so it may still be working");
                Ok(())
            }
        }
    }

    async fn handle_rejection(&mut self, error: ClientError, is_text: bool) -> Failure {
        // The task may have expired or been canceled, and would then reject every later message.
        if matches!(error, ClientError::Agent(_)) {
            self.refresh_task().await;
        }
        match is_text && may_need_data(&error) {
            true => Failure::Invalid(format!("{error}; /data JSON sends data")),
            false => error.into(),
        }
    }

    /// Forgets the current task if it no longer accepts messages.
    async fn refresh_task(&mut self) {
        let Some(id) = self.addressing.task.clone() else { return };
        match self.client.get_task(id).await {
            Ok(task) => self.record_task(&task),
            Err(error) if error.is_transient() => {}
            Err(_) => self.addressing.task = None,
        }
    }

    fn record_task(&mut self, task: &Task) {
        if !task.context_id.is_empty() {
            self.addressing.context = Some(task.context_id.to_string());
        }
        self.interrupt_id = get_interrupt_id(task);
        let state = task.state();
        let is_open = !task.id.is_empty() && (state.is_interrupted() || !task.is_settled());
        self.is_task_interrupted = state.is_interrupted();
        self.addressing.task = is_open.then(|| task.id.to_string());
    }

    async fn follow(&mut self, mut follower: Follower) -> Result<(), Failure> {
        let result =
            run_until_interrupt(self.is_interactive, self.transcript.follow(&mut follower)).await;
        let task = follower.task();
        // A direct message may comment on an answer while its task still waits.
        let earlier_task = self.addressing.task.take().filter(|_| task.id.is_empty());
        self.record_task(task);
        if earlier_task.is_some() {
            (self.addressing.task, self.is_task_interrupted) = (earlier_task, true);
            self.refresh_task().await;
        }
        let Some(result) = result else {
            self.transcript.end_line()?;
            return self.cancel_task().await;
        };
        match (task.state(), get_answer_template(task)) {
            (TaskState::InputRequired, Some(json)) if self.interrupt_id.is_none() => {
                note(&format!("answer with: /data {json}"));
            }
            (TaskState::AuthRequired, _) => {
                note("authorization is required; /wait continues after it")
            }
            _ if result.is_err() && self.addressing.task.is_some() => {
                note("the task may still be running: /wait follows it, and /cancel cancels it");
            }
            _ => {}
        }
        result
    }

    fn get_task_id(&self) -> Result<String, Failure> {
        self.addressing.task.clone().ok_or_else(|| Failure::usage("there is no unfinished task"))
    }

    async fn wait_for_task(&mut self) -> Result<(), Failure> {
        let follower = (self.client.follow_task(self.get_task_id()?))
            .until(|task| task.is_settled() && task.state() != TaskState::AuthRequired);
        self.follow(follower).await
    }

    async fn cancel_task(&mut self) -> Result<(), Failure> {
        let id = self.get_task_id()?;
        self.addressing.task = None;
        let canceled =
            run_until_interrupt(self.is_interactive, self.client.cancel_task(id.as_str())).await;
        match canceled.transpose()?.map(|task| task.state()) {
            Some(TaskState::Canceled) => note("the task is canceled"),
            _ => note(&format!("the agent has not confirmed that task {id} is canceled")),
        }
        Ok(())
    }

    fn show_resume_command(&self) {
        let Some(context) = &self.addressing.context else { return };
        let task = self.addressing.task.iter().map(|id| format!(" --task {}", quote_argument(id)));
        let (task, context) = (task.collect::<String>(), quote_argument(context));
        note(&format!("continue with: a2a-forge chat --context {context}{task} URL"));
    }
}

/// Returns `None` on Ctrl-C. In a script, Ctrl-C keeps its default of ending the process.
async fn run_until_interrupt<T>(is_interactive: bool, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        output = work => Some(output),
        Ok(()) = tokio::signal::ctrl_c(), if is_interactive => {
            // The next output overwrites the `^C` that the terminal has echoed.
            let _ = write!(io::stderr(), "\r");
            None
        }
    }
}
