use a2a_forge::{Agent, Skill};

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"])]
struct Greet;

#[derive(Agent)]
struct Host(Greet);

fn main() {}
