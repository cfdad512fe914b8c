use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = "a")]
struct Greet;

fn main() {}
