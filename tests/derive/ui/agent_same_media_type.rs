use a2a_forge::{Agent, Skill};

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], input = u8, input_media_type = "application/vnd.a+json")]
struct Greet;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], input = u8, input_media_type = "application/vnd.a+json")]
struct Wave;

/// Hosts.
#[derive(Agent)]
struct Host(Greet, Wave);

fn main() {}
