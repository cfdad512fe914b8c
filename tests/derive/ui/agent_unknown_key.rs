use a2a_forge::{Agent, Skill};

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"])]
struct Greet;

/// Hosts.
#[derive(Agent)]
#[agent(url = "a")]
struct Host(Greet);

fn main() {}
