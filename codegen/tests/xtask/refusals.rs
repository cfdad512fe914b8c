//! What the generator does not support, it refuses with the file and the line.

use crate::scratch::{Scratch, line_of, proto, proto_with};

/// Each case is a last line for the proto, and the complaint about it.
fn refuses(cases: &[(&str, &str)]) {
    let scratch = Scratch::new();
    for (line, complaint) in cases {
        let proto = format!("{}{line}\n", proto());
        scratch.pin_proto(&proto);
        let place = format!("a2a.txt:{}: ", proto.lines().count());
        scratch.xtask(&["codegen"]).exits(2).says(&place).says(complaint);
        assert!(!scratch.path("generated").exists());
    }
}

#[test]
fn unsupported_constructs() {
    refuses(&[
        ("service Second {}", "only one service is supported"),
        ("enum E { option allow_alias = true; A = 0; B = 0; }", "`allow_alias` is not supported"),
        ("import \"other/types.proto\";", "only the well-known types and google/api options"),
        (
            "import \"google/protobuf/any.proto\"; message M { google.protobuf.Any any = 1; }",
            "`google.protobuf.Any` is not supported",
        ),
        (
            "import \"google/protobuf/wrappers.proto\"; message M { map<string, google.protobuf.BoolValue> m = 1; }",
            "`google.protobuf.BoolValue` is not supported",
        ),
        (
            "import \"google/protobuf/struct.proto\"; message M { google.protobuf.NullValue none = 1; }",
            "`google.protobuf.NullValue` is not supported",
        ),
    ]);
}

#[test]
fn malformed_protos() {
    refuses(&[
        ("message M { string a = 1 }", "expected"),
        ("message M { Missing a = 1; }", "Missing"),
        ("message M { string a = 1; string b = 1; }", "already used"),
        ("message M { required string a = 1; }", "required fields are not allowed"),
        ("message M { string a = 1 [(unknown) = true]; }", "unknown"),
    ]);
}

#[test]
fn names_that_would_clash_in_rust() {
    refuses(&[
        ("message M { string unknown_fields = 1; }", "which generated code has"),
        (
            "message M { oneof Url { string a = 1; } string url = 2; }",
            "`url` needs the name `url`, which `Url` has",
        ),
        (
            "message M { string a_b = 1; string c = 2 [json_name = \"a_b\"]; }",
            "`c` needs the name `a_b`",
        ),
        ("message M { oneof kind { string a = 1; } message Kind {} }", "needs the name `Kind`"),
        (
            "message HTTPThing { message A {} } message HttpThing { message B {} }",
            "needs the name `http_thing`",
        ),
        ("message Option {}", "`Option` needs the name `Option`"),
        ("message Operation {}", "`Operation` needs the name `Operation`"),
        ("message Rpc { oneof kind { string a = 1; } }", "`Rpc` needs the name `rpc`"),
        ("enum E { E_UNRECOGNIZED = 0; }", "needs the name `Unrecognized`"),
        ("enum E { E_ONE = 0; ONE = 1; }", "`ONE` needs the name `One`, which `E_ONE` has"),
    ]);
}

#[test]
fn operations_that_cannot_be_served() {
    let route = |rule| {
        format!("rpc Odd(Task) returns (Task) {{ option (google.api.http) = {{ {rule} }}; }}")
    };
    let scratch = Scratch::new();
    for (operation, complaint) in [
        (route("body: \"*\""), "a route of `Odd` has no method"),
        (route("get: \"/odd/{name}\""), "a route of `Odd` names `name`, which `Task` lacks"),
        (route("post: \"/odd\" body: \"task\""), "a route of `Odd` names `task`"),
        (
            route("get: \"/odd/{id\""),
            "a route of `Odd` has \"/odd/{id\", which is no path template",
        ),
        (
            route("get: \"/tasks/{id}\""),
            "`Odd` needs the name `GET /tasks/{id}`, which `GetTask` has",
        ),
        ("rpc get_task(Task) returns (Task);".into(), "`get_task` needs the name `GetTask`"),
        ("rpc New(Task) returns (Task);".into(), "`New` needs the name `New`"),
        (
            "rpc Odd(google.protobuf.Struct) returns (Task);".into(),
            "`google.protobuf.Struct` cannot be a request or response",
        ),
    ] {
        let proto = proto_with(&[
            ("service Demo", "import \"google/protobuf/struct.proto\";\nservice Demo"),
            ("  rpc Watch", &format!("{operation}\n  rpc Watch")),
        ]);
        scratch.pin_proto(&proto);
        let line = line_of(&proto, &operation);
        scratch.xtask(&["codegen"]).exits(2).says(&format!("a2a.txt:{line}: {complaint}"));
    }
}

#[test]
fn other_syntaxes() {
    let scratch = Scratch::new();
    for (proto, complaint) in [
        ("\nsyntax = \"proto2\";\n", "a2a.txt:2: only proto3 is supported"),
        ("\nedition = \"2023\";\n", "help: only proto3 is supported"),
        ("", "a2a.txt:1: only proto3 is supported"),
    ] {
        scratch.pin_proto(proto);
        scratch.xtask(&["codegen"]).exits(2).says(complaint);
    }
}

#[test]
fn all_refusals_come_at_once() {
    let scratch = Scratch::new();
    scratch.pin_proto(&(proto() + "service Second {}\nmessage Vec {}\nmessage Box {}\n"));
    scratch.xtask(&["codegen"]).exits(2).says("3 problems");
}

#[test]
fn endless_nesting_is_refused_and_overflows_no_stack() {
    let deep = "message M {".repeat(50_000) + &"}".repeat(50_000);
    let scratch = Scratch::new();
    scratch.pin_proto(&(proto() + &deep.replace('{', "{\n")));
    scratch.xtask(&["codegen"]).exits(2).says("a2a.txt:").says("nest");
}
