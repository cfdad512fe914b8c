use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], id = "a", id = "b")]
struct Greet;

fn main() {}
