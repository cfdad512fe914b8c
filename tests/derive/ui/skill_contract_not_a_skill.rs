use a2a_forge::Skill;

struct Greeting;

#[derive(Skill)]
#[skill(contract = Greeting)]
struct MyGreet;

fn main() {}
