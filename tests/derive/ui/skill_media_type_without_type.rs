use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], output_media_type = "image/png")]
struct Greet;

fn main() {}
