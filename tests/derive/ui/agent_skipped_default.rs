use a2a_forge::{Agent, Skill};

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"])]
struct Greet;

/// Hosts.
#[derive(Agent)]
struct Host(#[agent(skip, default)] Greet);

fn main() {}
