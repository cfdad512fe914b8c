use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], input_modes = ["text/plain", "png"])]
struct Greet;

fn main() {}
