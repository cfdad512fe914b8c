use a2a_forge::Agent;

/// Hosts.
#[derive(Agent)]
struct Host;

fn main() {}
