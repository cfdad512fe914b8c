//! `codegen`: its output, `--check`, and the mapping against the proto.

use std::fs;
use std::process::Command;

use crate::scratch::{MESSAGES, Scratch, line_of, proto, proto_with, run, windows};

#[test]
fn deleted_output_comes_back_byte_for_byte() {
    let scratch = Scratch::generated();
    let first = scratch.files("generated");
    assert!(first["generated/v1/types.rs"].contains("pub struct Task {"));
    scratch.remove("generated");
    scratch.xtask(&["codegen", "--check"]).exits(1).says("generated/v1/types.rs is missing");
    scratch.xtask(&["codegen"]).exits(0);
    assert!(scratch.files("generated") == first);
}

#[test]
fn check_names_every_edited_missing_and_orphaned_file_and_codegen_mends_them() {
    let scratch = Scratch::generated();
    let right = scratch.files("generated");
    scratch.xtask(&["codegen", "--check"]).exits(0);
    scratch.append("generated/v1/types.rs", "// mine\n");
    scratch.remove("generated/translation.md");
    scratch.write("generated/v2/extra.rs", "");
    let wrong = scratch.files("generated");

    (scratch.xtask(&["codegen", "--check"]).exits(1))
        .says("generated/v1/types.rs differs")
        .says("generated/translation.md is missing")
        .says("generated/v2/extra.rs is orphaned")
        .says("Run `cargo xtask codegen`");
    assert!(scratch.files("generated") == wrong);

    let modified =
        || fs::metadata(scratch.path("generated/v1/shapes.rs")).unwrap().modified().unwrap();
    let before = modified();
    scratch.xtask(&["codegen"]).exits(0).says("files changed: 3");
    assert!(scratch.files("generated") == right);
    assert_eq!(modified(), before, "a file that is right is left alone");
}

#[test]
fn the_checkout_is_found_from_a_folder_inside_it() {
    let scratch = Scratch::generated();
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    command.args(["codegen", "--check"]).current_dir(scratch.path("schema/mapping"));
    scratch.remove("generated/translation.md");
    run(&mut command).exits(1).says("translation.md is missing");
}

/// Renaming a row deletes one and adds a stale one.
#[test]
fn the_mcp_table_covers_every_state_and_outcome_and_keeps_to_the_phases() {
    const TABLE: &str = "schema/mapping/mcp.toml";
    let scratch = Scratch::new();
    scratch.edit(TABLE, "TASK_STATE_SUBMITTED", "TASK_STATE_QUEUED");
    scratch.edit(TABLE, "{ to = \"url\", from = [\"url\"] }", "{ to = \"result\" }");
    (scratch.xtask(&["codegen"]).exits(2))
        .says("the proto has no task state `TASK_STATE_QUEUED`")
        .says("the task state `TASK_STATE_SUBMITTED` has no row for MCP")
        .says("`url` is in `from` 0 times")
        .says("`result` does not fit the phase of `TASK_STATE_AUTH_REQUIRED`");
}

#[test]
fn deleted_and_stale_rows_of_every_kind_are_named_at_once() {
    let scratch = Scratch::generated();
    let before = scratch.files("generated");
    scratch.edit(MESSAGES, "field.turns", "field.rounds");
    scratch.edit(MESSAGES, "value.ROLE_USER", "value.ROLE_ADMIN");
    scratch.edit(MESSAGES, "[message.GetTaskRequest]", "[message.GetJobRequest]");
    scratch.append(MESSAGES, "[enum.Colour]\n");
    scratch.edit("schema/mapping/operations.toml", "operation.Watch", "operation.Listen");
    scratch.edit("schema/mapping/states.toml", "TASK_STATE_WORKING", "TASK_STATE_BUSY");
    scratch.edit("schema/mapping/events.toml", "\"run.paused\" =", "\"run.dozed\" =");
    scratch.edit("schema/mapping/events.toml", "\nmessage =", "\nletter =");
    scratch.edit("schema/mapping/errors.toml", "\"run_expired\"", "\"run_melted\"");
    scratch.edit("schema/wire.toml", "Note.content", "Note.body");
    scratch.edit("schema/wire.toml", "Task.note", "Task.memo");
    scratch.append("schema/wire.toml", "extra_methods = { Poll = \"POST\", GetTask = \"post\" }");

    let missing = line_of(&proto(), "int32 turns");
    let stale = line_of(&scratch.read(MESSAGES), "field.rounds");
    let expected = [
        &format!("a2a.txt:{missing}: the field `Task.turns` has no row"),
        "field.turns = { disposition = \"opaque\" }",
        &format!("{MESSAGES}:{stale}: the proto has no field `Task.rounds`"),
        "the value `Role.ROLE_USER` has no row",
        "the proto has no value `Role.ROLE_ADMIN`",
        "the field `GetTaskRequest.id` has no row",
        "the proto has no message `GetJobRequest`",
        "the proto has no enum `Colour`",
        "the operation `Watch` has no row",
        "the proto has no operation `Listen`",
        "the task state `TASK_STATE_WORKING` has no row",
        "the proto has no task state `TASK_STATE_BUSY`",
        "`run.paused` has no row",
        "`run.dozed` is no EventType",
        "`StreamResponse.message` has no row",
        "`letter`",
        "`run_expired` has no row",
        "`run_melted` is no ErrorCode",
        "the proto has no oneof `Note.body`",
        "the proto has no field `Task.memo`",
        "the proto has no operation `Poll`",
        "\"post\" is no HTTP method",
        "nothing was written",
    ];
    expected.into_iter().fold(scratch.xtask(&["codegen"]).exits(2), |run, text| run.says(text));
    assert!(scratch.files("generated") == before);
}

#[test]
fn a_malformed_row_is_refused_at_its_line() {
    for (row, complaint) in [
        ("{ disposition = \"public\" }", "unknown variant `public`"),
        ("{ disposition = \"opaque\", colour = 1 }", "unknown field `colour`"),
        ("{ meaning = \"Turns.\" }", "missing field `disposition`"),
        ("{ disposition = \"mapped\" }", "`Task.turns` is mapped, but to nothing"),
        ("= 1", ""),
    ] {
        let scratch = Scratch::new();
        let line = line_of(&scratch.read(MESSAGES), "field.turns");
        scratch.edit(MESSAGES, "{ disposition = \"derived\" }", row);
        scratch.xtask(&["codegen"]).exits(2).says(&format!("{MESSAGES}:{line}: {complaint}"));
    }
}

#[test]
fn only_a_string_can_be_secret() {
    let scratch = Scratch::new();
    scratch.edit(MESSAGES, "\"derived\"", "\"secret\"");
    scratch.xtask(&["codegen"]).exits(2).says("`Task.turns` is secret, but not a string");
}

#[test]
fn a_missing_input_is_named() {
    let scratch = Scratch::new();
    scratch.remove("schema/mapping/errors.toml");
    scratch.xtask(&["codegen"]).exits(2).says("cannot read").says("errors.toml");
    Scratch::empty().xtask(&["codegen"]).exits(2).says("pins.toml");
}

#[test]
fn byte_order_marks_and_crlf_make_no_difference() {
    let scratch = Scratch::generated();
    let clean = scratch.files("generated");
    scratch.remove(".cache");
    for (path, text) in scratch.files(".") {
        scratch.write(&path, &windows(&text));
    }
    scratch.xtask(&["codegen", "--check"]).exits(0).never_says("kept");
    scratch.remove("generated");
    scratch.xtask(&["codegen"]).exits(0);
    assert!(scratch.files("generated") == clean);
}

#[test]
fn a_field_that_closes_a_cycle_takes_the_box() {
    let scratch = Scratch::new();
    scratch.pin_proto(&proto_with(&[("Role role = 3;", "Role role = 3; Task about = 4;")]));
    scratch.edit(MESSAGES, "field.role", "field.about = { disposition = \"opaque\" }\nfield.role");
    scratch.xtask(&["codegen"]).exits(0);
    let types = scratch.read("generated/v1/types.rs");
    assert!(
        types.contains("pub about: Option<Box<Task>>,")
            && types.contains("pub note: Option<Note>,")
    );

    scratch.edit("schema/wire.toml", "\"Task.note\"", "\"Task.note\", \"Note.about\"");
    scratch.xtask(&["codegen"]).exits(2).says("`Note` holds itself through `about`");
}

#[test]
fn options_that_change_nothing_are_accepted() {
    let scratch = Scratch::generated();
    let plain = scratch.read("generated/v1/types.rs");
    scratch.pin_proto(&proto_with(&[
        ("service Demo", "import \"google/api/resource.proto\";\nservice Demo"),
        ("id = 1;", "id = 1 [(google.api.resource_reference) = { type: \"demo/Task\" }];"),
        ("turns = 4;", "turns = 4 [deprecated = false];"),
        ("enum Role {", "enum Role { option allow_alias = false;"),
    ]));
    scratch.xtask(&["codegen"]).exits(0);
    assert_eq!(scratch.read("generated/v1/types.rs"), plain);
}

#[test]
fn a_lenient_entry_must_name_something_in_the_proto() {
    let scratch = Scratch::new();
    scratch.append(
        "schema/wire.toml",
        r#"[lenient]
ignored_if_invalid = ["Task.memo"]
field_aliases = { "Note.body" = ["content"] }
value_aliases = { "Missing.VALUE" = ["value"] }
unwrapped = { "Task.note" = ["id"] }
"#,
    );
    (scratch.xtask(&["codegen"]).exits(2))
        .says("no field `Task.memo`")
        .says("no field `Note.body`")
        .says("no enum value `Missing.VALUE`")
        .says("no oneof member `Task.note`");
}
