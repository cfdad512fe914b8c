use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], scopes = ["read write"])]
struct Greet;

fn main() {}
