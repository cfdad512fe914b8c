use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tag = "a")]
struct Greet;

fn main() {}
