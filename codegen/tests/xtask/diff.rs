//! `diff`: one small edit of the proto for each kind of change.

use serde_json::{Value, json};

use crate::scratch::{Scratch, proto, proto_with, windows};

/// Compares two protos, and gives each change as `kind name change [what it breaks]`.
fn changes(scratch: &Scratch, old: &str, new: &str) -> Vec<String> {
    let (old, new) = (scratch.write("old.proto", old), scratch.write("new.proto", new));
    let run = scratch.xtask(&["diff", "--format", "json", "--old", &old, &new]);
    let report: Value =
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr));
    let line = |change: &Value| {
        let breaks =
            ["json", "protobuf", "rust"].into_iter().filter(|key| change["breaks"][key] == true);
        let [kind, name, verb] =
            ["kind", "name", "change"].map(|key| change[key].as_str().unwrap());
        format!("{kind} {name} {verb} [{}]", breaks.collect::<Vec<_>>().join(" "))
    };
    let lines: Vec<_> = report["changes"].as_array().unwrap().iter().map(line).collect();
    let is_breaking = lines.iter().any(|line| !line.ends_with("[]"));
    assert_eq!(report["breaking"], is_breaking);
    run.exits(is_breaking.into());
    lines
}

/// Each case replaces one text, and expects these changes, with `; ` between them.
#[track_caller]
fn expect(cases: &[(&str, &str, &str)]) {
    let scratch = Scratch::new();
    for &(from, to, expected) in cases {
        let found = changes(&scratch, &proto(), &proto_with(&[(from, to)])).join("; ");
        assert_eq!(found, expected, "{from:?} -> {to:?}");
    }
}

const TURNS: &str = "int32 turns = 4;";

#[test]
fn text_that_means_the_same_is_no_change() {
    expect(&[
        (TURNS, "// How many.\n int32   turns=4 ;", ""),
        (TURNS, "int32 turns = 4 [json_name = \"turns\", deprecated = false];", ""),
        (
            "Note note = 3;\n  int32 turns = 4;",
            "int32 turns = 4; optional .demo.v1.Note note = 3;",
            "",
        ),
        ("{id=*}", "{id}", ""),
        ("package demo.v1;", "package demo.v1; option go_package = \"demo\";", ""),
    ]);
    for saved in [windows(&proto()), proto().replace('\n', "\r")] {
        assert!(changes(&Scratch::new(), &proto(), &saved).is_empty());
    }
}

#[test]
fn fields() {
    expect(&[
        (TURNS, "int32 turns = 4; optional int64 size = 5;", "field Task.size added []"),
        (TURNS, "int32 turns = 4; map<string, Note> notes = 5;", "field Task.notes added []"),
        (
            TURNS,
            "int32 turns = 4; string owner = 5 [(google.api.field_behavior) = REQUIRED];",
            "field Task.owner added [json protobuf]",
        ),
        ("reserved 9;", "string owner = 9;", "field Task.owner added [protobuf]"),
        (TURNS, "", "field Task.turns removed [json protobuf rust]"),
        (TURNS, "int32 rounds = 4;", "field Task.turns renamed [json rust]"),
        (TURNS, "int32 rounds = 4 [json_name = \"turns\"];", "field Task.turns renamed [rust]"),
        (
            TURNS,
            "int32 turns = 4 [json_name = \"rounds\"];",
            "field Task.turns renamed_in_json [json]",
        ),
        (TURNS, "int32 turns = 5;", "field Task.turns renumbered [protobuf]"),
        (
            TURNS,
            "int32 turns = 5; string owner = 4;",
            "field Task.turns renumbered [protobuf]; field Task.owner added [protobuf]",
        ),
        (TURNS, "int32 turns = 4 [deprecated = true];", "field Task.turns deprecated []"),
        (
            TURNS,
            "int32 turns = 4 [(google.api.field_behavior) = REQUIRED];",
            "field Task.turns made_required [json protobuf]",
        ),
        ("= REQUIRED]", "= OPTIONAL]", "field GetTaskRequest.id no_longer_required []"),
    ]);
}

#[test]
fn types_of_fields() {
    expect(&[
        (TURNS, "int64 turns = 4;", "field Task.turns retyped [json rust]"),
        (TURNS, "sint32 turns = 4;", "field Task.turns retyped [protobuf]"),
        (TURNS, "uint32 turns = 4;", "field Task.turns retyped [json protobuf rust]"),
        (TURNS, "optional int32 turns = 4;", "field Task.turns retyped [rust]"),
        (TURNS, "repeated int32 turns = 4;", "field Task.turns retyped [json protobuf rust]"),
        (TURNS, "map<string, int32> turns = 4;", "field Task.turns retyped [json protobuf rust]"),
        ("string text", "bytes text", "field Note.text retyped [json rust]"),
        ("Note note", "GetTaskRequest note", "field Task.note retyped [json protobuf rust]"),
        ("Role role", "TaskState role", "field Note.role retyped [json protobuf rust]"),
    ]);
    let map = |types| proto_with(&[(TURNS, &format!("map<{types}> turns = 4;"))]);
    for new in ["int32, Note", "string, Task"] {
        let found = changes(&Scratch::new(), &map("string, Note"), &map(new));
        assert_eq!(found, ["field Task.turns retyped [json protobuf rust]"]);
    }
}

#[test]
fn oneofs() {
    expect(&[
        ("bytes raw = 2;", "bytes raw = 2; string url = 4;", "field Note.url added []"),
        ("oneof content", "oneof body", "oneof Note.content renamed [rust]"),
        ("}\n  Role role = 3;", "Role role = 3; }", "field Note.role moved [json protobuf rust]"),
        ("bytes raw = 2;\n  }", "} bytes raw = 2;", "field Note.raw moved [json protobuf rust]"),
        (
            TURNS,
            "oneof count { int32 turns = 4; bool endless = 5; }",
            "field Task.turns moved [rust]; field Task.endless added []",
        ),
    ]);
}

#[test]
fn messages_and_enums() {
    expect(&[
        ("Note", "Remark", "message Note renamed [rust]"),
        ("GetTaskRequest", "TaskQuery", "message GetTaskRequest renamed [rust]"),
        ("Role", "Sender", "enum Role renamed [rust]"),
        (
            TURNS,
            "int32 turns = 4; message Cost { int64 cents = 1 [(google.api.field_behavior) = REQUIRED]; }",
            "message Task.Cost added []; field Task.Cost.cents added []",
        ),
        ("ROLE_USER = 1;", "ROLE_USER = 1; ROLE_TOOL = 2;", "value Role.ROLE_TOOL added []"),
        ("ROLE_USER = 1;", "", "value Role.ROLE_USER removed [json protobuf rust]"),
        ("ROLE_USER = 1;", "ROLE_CLIENT = 1;", "value Role.ROLE_USER renamed [json rust]"),
        ("ROLE_USER = 1;", "ROLE_USER = 2;", "value Role.ROLE_USER renumbered [protobuf]"),
    ]);
    let (scratch, spare) =
        (Scratch::new(), |name| format!("{}message {name} {{ bool on = 1; }}", proto()));
    let removed = changes(&scratch, &spare("Spare"), &proto());
    assert_eq!(removed, ["message Spare removed [rust]", "field Spare.on removed [rust]"]);
    assert_eq!(
        changes(&scratch, &spare("Spare"), &spare("Extra")),
        ["message Spare renamed [rust]"]
    );

    let reworked = proto_with(&[("Note", "Remark"), ("raw = 2", "raw = 7")]);
    let found = changes(&scratch, &proto(), &reworked);
    assert_eq!(found, ["message Note renamed [rust]", "field Note.raw renumbered [protobuf]"]);
}

#[test]
fn operations_and_routes() {
    let watch = "rpc Watch(GetTaskRequest) returns (stream StreamResponse);";
    let route = "get: \"/tasks/{id=*}\"";
    expect(&[
        ("demo.v1", "demo.v2", "package demo.v1 renamed [protobuf]"),
        ("service Demo", "service Show", "service Demo renamed [protobuf rust]"),
        (watch, &format!("{watch} rpc Stop(Task) returns (Task);"), "operation Stop added []"),
        (watch, "", "operation Watch removed [json protobuf rust]"),
        ("rpc Watch", "rpc Follow", "operation Watch renamed [json protobuf rust]"),
        (
            "(stream StreamResponse)",
            "(StreamResponse)",
            "operation Watch retyped [json protobuf rust]",
        ),
        (
            "rpc GetTask(GetTaskRequest)",
            "rpc ReadTask(Task)",
            "operation GetTask renamed [json protobuf rust]; operation GetTask retyped [json protobuf rust]",
        ),
        (
            "  rpc Watch",
            "} service Streams { rpc Watch",
            "service Streams added []; operation Watch moved [protobuf rust]",
        ),
        (
            route,
            &format!("{route} additional_bindings {{ get: \"/t/{{id}}\" }}"),
            "route GetTask added []",
        ),
        ("get: ", "post: ", "route GetTask removed [json]; route GetTask added []"),
        (route, &format!("{route} body: \"*\""), "route GetTask retyped [json]"),
    ]);
}

#[test]
fn a_proto_that_generation_refuses_is_compared() {
    let refused = proto_with(&[
        ("service Demo", "import \"google/protobuf/any.proto\"; service Demo"),
        (TURNS, "google.protobuf.Any turns = 4; string unknown_fields = 5;"),
        ("ROLE_USER = 1;", "option allow_alias = true; ROLE_USER = 1; ROLE_CLIENT = 1;"),
    ]);
    let expected = [
        "field Task.turns retyped [json protobuf rust]",
        "field Task.unknown_fields added []",
        "value Role.ROLE_CLIENT added [protobuf]",
    ];
    assert_eq!(changes(&Scratch::new(), &proto(), &refused), expected);
}

#[test]
fn both_formats_name_the_values_and_the_rows() {
    let scratch = Scratch::new();
    let new = proto_with(&[
        ("note = 3;", "note = 5; optional int64 size = 6;"),
        ("own table here.", "\nTASK_STATE_UNSPECIFIED = 0; TASK_STATE_PAUSED = 99;"),
        ("\n  TASK_STATE_UNSPECIFIED = 0;", ""),
        ("/tasks/", "/jobs/"),
    ]);
    scratch.write("new.proto", &new);
    let text = scratch.xtask(&["diff", "new.proto"]).exits(1).stdout;
    let expected = "a2a.txt -> new.proto

route GetTask removed: GET /tasks/{id}
    breaks JSON; touches D.1 GetTask
field Task.note renumbered: 3 -> 5
    breaks protobuf; touches D.2 Task.note

route GetTask added: GET /jobs/{id}
    breaks nothing; touches D.1 GetTask
field Task.size added: optional int64 = 6
    breaks nothing; touches D.4 Task.size (no row)
value TaskState.TASK_STATE_PAUSED added: 99
    breaks nothing; touches D.4 TaskState.TASK_STATE_PAUSED (no row)

Breaking: 2 of 5 changes.
";
    assert_eq!(text, expected);

    let report = scratch.xtask(&["diff", "new.proto", "--format=json"]).exits(1).stdout;
    let expected = json!({
        "kind": "field", "name": "Task.note", "change": "renumbered", "old": "3", "new": "5",
        "breaks": { "json": false, "protobuf": true, "rust": false },
        "rows": [{ "table": "D.2", "name": "Task.note", "exists": true }],
    });
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["changes"][2], expected);
}

#[test]
fn a_file_that_cannot_be_read_exits_2() {
    let scratch = Scratch::new();
    scratch.xtask(&["diff", "absent.proto"]).exits(2).says("cannot read absent.proto");
    scratch.write("empty.proto", "");
    scratch.xtask(&["diff", "empty.proto"]).exits(2).says("empty.proto:1: the file declares no");
    scratch.write("page.proto", "\n<html>");
    scratch.xtask(&["diff", "page.proto"]).exits(2).says("page.proto:2: ");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let scratch = Scratch::new();
    scratch
        .write("new.proto", &proto_with(&[("turns = 4", "turns = 4 [json_name = \"\\x1b[2J\"]")]));
    scratch.xtask(&["diff", "new.proto"]).exits(1).says("\\u{1b}[2J").never_says("\x1b");
    for line in ["/* \x1b[2J */ message M {", "import \"\\x1b[2J\";"] {
        scratch.write("new.proto", &(proto() + line));
        scratch.xtask(&["diff", "new.proto"]).exits(2).never_says("\x1b");
    }
}

/// Whatever is done to a message, each field that differs is named, and no other.
#[test]
fn random_edits_are_reported_completely() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(4));
    for _ in 0..5 {
        let (mut old, mut new, mut expected) = (String::new(), String::new(), Vec::new());
        for n in 1..100 {
            let (field, far) = (format!("string f{n} = {n};"), n + 100);
            let (before, after, change) = match random.u8(..6) {
                0 => (String::new(), field, "added"),
                1 => (field, String::new(), "removed"),
                2 => (field, format!("string g{n} = {n};"), "renamed"),
                3 => (field, format!("string f{n} = {far};"), "renumbered"),
                4 => (field, format!("bool f{n} = {n};"), "retyped"),
                _ => (field.clone(), field, ""),
            };
            (old, new) = (old + &before, after + &new);
            expected.extend((!change.is_empty()).then(|| format!("field M.f{n} {change}")));
        }
        let [old, new] =
            [old, new].map(|fields| format!("syntax = \"proto3\"; message M {{ {fields} }}"));
        let found = changes(&scratch, &old, &new);
        let mut found: Vec<_> = found.iter().map(|line| line.split(" [").next().unwrap()).collect();
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected);
    }
}
