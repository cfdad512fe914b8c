use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], id = "say hello")]
struct Greet;

fn main() {}
