use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], id = greet)]
struct Greet;

fn main() {}
