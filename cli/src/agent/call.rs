//! `card` and `task`.

use std::collections::HashSet;
use std::path::PathBuf;

use a2a_forge::v1::ListTasksRequest;
use a2a_forge_runtime::client::Client;
use clap::{Args, Subcommand};

use super::files::FileSaver;
use super::options::Agent;
use super::terminal::{print_indented, print_line};
use super::transcript::{Mode, Transcript};
use crate::failure::Failure;

#[derive(Args)]
pub struct Card {
    /// Print the extended card, which the agent shows to authenticated callers
    #[arg(long)]
    extended: bool,
    #[command(flatten)]
    agent: Agent,
}

#[derive(Subcommand)]
pub enum Task {
    /// Prints a task as JSON
    Get(One),
    /// Prints the caller's tasks as JSON Lines, the latest first
    List {
        #[command(flatten)]
        agent: Agent,
        /// Only the tasks of this context
        #[arg(help_heading = None)]
        id: Option<String>,
    },
    /// Cancels a task, and prints it as JSON
    Cancel(One),
    /// Prints a task's answer as it comes, through any wait until the task ends
    Watch {
        /// Print each event as a line of JSON
        #[arg(long)]
        json: bool,
        /// Save the files of the answer in this directory
        #[arg(long, value_name = "DIR")]
        save_files: Option<PathBuf>,
        #[command(flatten)]
        task: One,
    },
}

#[derive(Args)]
pub struct One {
    #[command(flatten)]
    agent: Agent,
    /// The task's id
    #[arg(help_heading = None)]
    id: String,
}

impl Card {
    pub async fn run(self) -> Result<(), Failure> {
        if self.extended {
            return print_indented(&self.agent.connect().await?.extended_card().await?);
        }
        print_indented(&*self.agent.options.create_builder(&self.agent.url)?.card().await?)
    }
}

impl Task {
    pub async fn run(self) -> Result<(), Failure> {
        match self {
            Self::Get(One { agent, id }) => {
                print_indented(&agent.connect().await?.get_task(id).await?)
            }
            Self::Cancel(One { agent, id }) => {
                print_indented(&agent.connect().await?.cancel_task(id).await?)
            }
            Self::List { agent, id } => {
                print_tasks(&agent.connect().await?, id.unwrap_or_default()).await
            }
            Self::Watch { task: One { agent, id }, json, save_files } => {
                let saver = save_files.map(FileSaver::create).transpose()?;
                let mut follower = (agent.connect().await?.follow_task(id))
                    .until(|task| task.is_settled() && !task.state().is_interrupted());
                let mode = if json { Mode::Json } else { Mode::Watch };
                Transcript::new(mode, saver).follow(&mut follower).await
            }
        }
    }
}

async fn print_tasks(client: &Client, context_id: String) -> Result<(), Failure> {
    let mut request = ListTasksRequest { context_id: context_id.into(), ..Default::default() };
    let mut tokens = HashSet::new();
    loop {
        let page = client.list_tasks(request.clone()).await?;
        page.tasks.iter().try_for_each(print_line)?;
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() {
            return Ok(());
        } else if !tokens.insert(request.page_token.clone()) {
            let cause = "the agent repeated a nextPageToken, so the list would never end";
            return Err(Failure::Invalid(cause.into()));
        }
    }
}
