use a2a_forge::{payload, serde};

#[derive(serde::Serialize, serde::Deserialize)]
#[serde(crate = "a2a_forge::serde")]
struct Line;

#[payload]
struct Order {
    lines: Vec<Line>,
}

fn main() {}
