use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], input = u8, input_media_type = "application/json")]
struct Greet;

fn main() {}
