use a2a_forge::Skill;

#[derive(Skill)]
#[skill(contract = "Greet")]
struct MyGreet;

fn main() {}
