use a2a_forge::{Agent, Skill};

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"])]
struct Greet;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"])]
struct Wave;

/// Hosts.
#[derive(Agent)]
struct Host(#[agent(default)] Greet, #[agent(default)] Wave);

fn main() {}
