//! A user's crate, which `consumers` builds outside the checkout.

use forge::skill::Call;
use forge::v1::{AgentCard, Message, Task, TaskState, TaskStatus};
use forge::{Agent, Skill};

mod almanac {
    include!(concat!(env!("OUT_DIR"), "/almanac.rs"));
}

#[forge::payload]
struct City {
    name: String,
}

/// Says what the weather will be.
#[derive(Skill)]
#[skill(tags = ["weather"], input = City)]
struct Forecast;

/// Knows about the weather.
#[derive(Agent)]
struct Weather {
    _forecast: Forecast,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let card = Weather::card().interface("JSONRPC", "https://weather.example").build()?.to_json();
    AgentCard::from_json(&card)?.validate()?;
    println!("{}", String::from_utf8(card)?);

    let status = TaskStatus::new(TaskState::Completed).with_message(Message::agent("Sunny"));
    let task = Task { id: "t-1".into(), status: Some(status), ..Task::default() };
    assert_eq!(Task::from_json(task.to_json())?, task);
    assert_eq!(almanac::Sunrise::message(&"Oslo".into())?.text(), "Oslo");
    Ok(())
}
