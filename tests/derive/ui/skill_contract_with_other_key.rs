use a2a_forge::Skill;

/// Greets.
#[derive(Skill)]
#[skill(tags = ["talk"])]
struct Greet;

#[derive(Skill)]
#[skill(contract = Greet, input = u32)]
struct MyGreet;

fn main() {}
