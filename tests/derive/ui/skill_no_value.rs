use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], name)]
struct Greet;

fn main() {}
