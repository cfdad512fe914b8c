#[a2a_forge::payload(rename_all = "camelCase")]
struct Request;

fn main() {}
