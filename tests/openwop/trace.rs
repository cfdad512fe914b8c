use a2a_forge::openwop::TraceContext;
use a2a_forge::v1::Message;

pub const PARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

#[test]
fn a_malformed_parent_is_ignored() {
    for bad in [
        String::new(),
        PARENT.to_uppercase(),
        PARENT.replacen("00", "ff", 1),
        PARENT.replace("00f067aa0ba902b7", "0000000000000000"),
        PARENT.replace("4bf92f3577b34da6a3ce929d0e0e4736", &"0".repeat(32)),
        format!("{PARENT}-more"),
        format!("{PARENT}\r\nX: y"),
    ] {
        assert_eq!(TraceContext::parse(&bad, None), None, "{bad}");
    }
}

#[test]
fn a_later_version_is_passed_on_as_ours() {
    let trace = TraceContext::parse(&format!("01{}-more", &PARENT[2..]), None).unwrap();
    assert_eq!((trace.traceparent(), trace.parent_id()), (PARENT, "00f067aa0ba902b7"));
}

#[test]
fn a_malformed_state_is_dropped_alone() {
    let state = |state| TraceContext::parse(PARENT, Some(state)).unwrap().tracestate().is_some();
    assert!(state("a=1, t@b=x y"));
    let long = format!("a={}", "x".repeat(600));
    for bad in ["", "a", "A=1", "a=1,\r\nb=2", "a=é", &long] {
        assert!(!state(bad), "{bad}");
    }
}

#[test]
fn it_travels_in_a_message() {
    let mut message = Message::user("hi");
    for state in [Some("a=1"), None] {
        let trace = TraceContext::parse(PARENT, state).unwrap();
        trace.attach(&mut message);
        assert_eq!(TraceContext::from_message(&message), Some(trace));
    }
}
