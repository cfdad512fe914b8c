use a2a_forge::Skill;

#[derive(a2a_forge::schemars::JsonSchema)]
#[schemars(crate = "a2a_forge::schemars")]
struct Request;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["a"], input = Request)]
struct Greet;

fn main() {}
