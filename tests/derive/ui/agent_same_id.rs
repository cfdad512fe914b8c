use a2a_forge::{Agent, Skill};

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"])]
struct Greet;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], id = "greet")]
struct Wave;

/// Hosts.
#[derive(Agent)]
struct Host {
    greet: Greet,
    wave: Wave,
}

fn main() {}
