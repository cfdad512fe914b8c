//! An agent to try things on.

use std::time::Duration;

use a2a_forge::v1::Message;
use a2a_forge::{Agent, Skill};
use a2a_forge_runtime::server::{Handler, Server, Stop, TaskContext};

/// Limits a countdown to one hour.
const MAX_COUNT: u32 = 3600;

pub fn server() -> Server {
    Server::new(Demo { echo: Echo, countdown: Countdown, interview: Interview })
        .route(|message, _| select_skill(message))
}

/// Standard clients send no `skillId`, so the first word of the text can name the skill.
fn select_skill(message: &Message) -> Option<&'static str> {
    let text = message.text();
    let first_word = text.split_whitespace().next()?;
    [Countdown::ID, Interview::ID].into_iter().find(|id| id.eq_ignore_ascii_case(first_word))
}

/// Shows what an A2A agent can do: answer, stream, and ask.
#[derive(Agent)]
struct Demo {
    #[agent(default)]
    echo: Echo,
    countdown: Countdown,
    interview: Interview,
}

/// Returns its text as an artifact.
#[derive(Skill)]
#[skill(tags = ["demo"], example = "Hello")]
struct Echo;

impl Handler for Echo {
    async fn run(&self, text: String, _: &TaskContext) -> Result<String, Stop> {
        Ok(text)
    }
}

/// Counts down from a number, with a chunk each second.
#[derive(Skill)]
#[skill(tags = ["demo"], example = "countdown 3")]
struct Countdown;

impl Handler for Countdown {
    async fn run(&self, text: String, task: &TaskContext) -> Result<String, Stop> {
        // Google ADK appends the conversation's context on further lines.
        let first_line = text.trim_start().lines().next().unwrap_or_default().to_ascii_lowercase();
        let count = first_line.strip_prefix(Self::ID).unwrap_or(&first_line);
        let Ok(start @ 1..=MAX_COUNT) = count.trim().parse() else {
            return Err(Stop::reject(format!("Send a whole number from 1 to {MAX_COUNT}.")));
        };
        let mut chunks = task.chunks("countdown");
        for left in (2..=start).rev() {
            chunks.send(format!("{left}\n")).await?;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        chunks.finish("1\n").await?;
        Ok(String::new())
    }
}

/// Asks one question, and completes with the answer as an artifact.
#[derive(Skill)]
#[skill(tags = ["demo"], example = "interview me")]
struct Interview;

impl Handler for Interview {
    async fn run(&self, _: String, task: &TaskContext) -> Result<String, Stop> {
        Ok(task.answer().ok_or_else(|| Stop::ask("What is your name?"))?.text())
    }
}
