use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
struct Greet;

fn main() {}
