use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], input = "String")]
struct Greet;

fn main() {}
