use a2a_forge::{Agent, Skill};

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"])]
struct Greet;

/// Hosts.
#[derive(Agent)]
struct Host {
    greet: Greet,
    calls: u32,
}

fn main() {}
