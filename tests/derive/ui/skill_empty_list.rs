use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = [])]
struct Greet;

fn main() {}
