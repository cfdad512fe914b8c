use a2a_forge::Skill;

#[derive(a2a_forge::schemars::JsonSchema)]
#[schemars(crate = "a2a_forge::schemars")]
struct Reply;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], output = Reply)]
struct Greet;

fn main() {}
