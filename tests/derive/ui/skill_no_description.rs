use a2a_forge::Skill;

#[derive(Skill)]
#[skill(tags = ["a"])]
struct Greet;

fn main() {}
