use a2a_forge::Agent;

/// Hosts.
#[derive(Agent)]
enum Host {}

fn main() {}
