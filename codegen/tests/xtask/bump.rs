//! `bump`.

use crate::scratch::{MESSAGES, PINS, Scratch, proto, proto_with, run, sha256, windows};
use crate::server::Server;

/// Adds fields of several kinds, and the types that come with them.
fn draft() -> String {
    proto_with(&[
        (
            "turns = 4;",
            "turns = 4; optional int64 size = 5; Cost cost = 6; message Mark { bool on = 1; }",
        ),
        ("raw = 2;", "raw = 2; Nothing nothing = 4;"),
        ("ROLE_USER = 1;", "ROLE_USER = 1; ROLE_TOOL = 2;"),
    ]) + "message Cost { map<string, Unit> units = 1; }\nmessage Nothing {}\nenum Unit { UNIT_CENT = 0; }\n"
}

/// A generated checkout, and a folder outside it that holds this proto.
fn setup(proto: &str) -> (Scratch, Scratch, String) {
    let outside = Scratch::empty();
    let file = outside.write("draft.proto", proto);
    (Scratch::generated(), outside, file)
}

#[test]
fn new_fields_stop_it_with_rows_that_can_be_pasted() {
    let (scratch, _outside, file) = setup(&draft());
    let before = scratch.files(".");
    let stopped = scratch.xtask(&["bump", "--proto", &file]).exits(2).says("field Task.size added");
    assert!(scratch.files(".") == before);

    for block in stopped.stderr.split("\n\n").skip(1) {
        match block.strip_prefix("# under ").and_then(|rest| rest.split_once('\n')) {
            Some((header, rows)) => scratch.edit(MESSAGES, header, &format!("{header}\n{rows}\n")),
            None => scratch.append(MESSAGES, &format!("{block}\n")),
        }
    }
    let mapping = scratch.read(MESSAGES);
    scratch.xtask(&["bump", "--proto", &file]).exits(0);
    assert_eq!(scratch.read(MESSAGES), mapping);
    assert!(scratch.read("generated/v1/types.rs").contains("pub size: Option<i64>,"));
    scratch.xtask(&["codegen", "--check"]).exits(0);
}

#[test]
fn accept_opaque_adds_rows_in_place_and_keeps_every_comment() {
    let (scratch, _outside, file) = setup(&draft());
    let opaque = |rows: &[&str]| -> String {
        rows.iter().map(|row| format!("{row} = {{ disposition = \"opaque\" }}\n")).collect()
    };
    let mut expected = scratch.read(MESSAGES);
    for (before, added) in [
        ("\n# A comment between", opaque(&["field.size", "field.cost"])),
        ("\n[message.StreamResponse]", opaque(&["field.nothing"])),
        ("\n[enum.Role]", format!("\n[message.\"Task.Mark\"]\n{}", opaque(&["field.on"]))),
        (
            "\n[enum.Role]",
            format!("\n[message.Cost]\n{}\n[message.Nothing]\n", opaque(&["field.units"])),
        ),
        ("# A comment at the end", opaque(&["value.ROLE_TOOL"])),
        ("# A comment at the end", format!("\n[enum.Unit]\n{}", opaque(&["value.UNIT_CENT"]))),
    ] {
        expected = expected.replace(before, &(added + before));
    }
    scratch.xtask(&["bump", "--proto", &file, "--accept-opaque"]).exits(0).says("Compatible");
    assert_eq!(scratch.read(MESSAGES), expected);
    for output in ["translation.json", "translation.md", "a2a.schema.json", "openwop/rows.rs"] {
        assert!(scratch.read(&format!("generated/{output}")).contains("units"), "{output}");
    }
    let summary = scratch.read(".cache/bump.md");
    assert!(summary.contains("| field `Task.size` | added: `optional int64 = 5` | nothing | D.4"));
    assert!(summary.contains("- [ ] `Task.size`\n"));

    let bumped = (scratch.files("schema"), scratch.files("generated"));
    scratch.xtask(&["codegen", "--check"]).exits(0);
    scratch.xtask(&["bump", "--proto", &file]).exits(0).says("No change of meaning.");
    assert!((scratch.files("schema"), scratch.files("generated")) == bumped);
}

#[test]
fn a_new_state_or_operation_and_a_stale_row_need_a_person() {
    for (from, to, complaint) in [
        (
            "STATE_UNSPECIFIED = 0;",
            "STATE_UNSPECIFIED = 0; PAUSED = 99;",
            "task state `PAUSED` has no row\n",
        ),
        ("STATE_UNSPECIFIED = 0;", "STATE_UNSPECIFIED = 0; PAUSED = 99;", "has no row for MCP"),
        ("rpc Watch", "rpc Stop(Task) returns (Task); rpc Watch", "operation `Stop` has no row"),
        ("int32 turns = 4;", "", "the proto has no field `Task.turns`"),
    ] {
        let (scratch, _outside, file) = setup(&draft().replace(from, to));
        let before = scratch.files(".");
        scratch.xtask(&["bump", "--proto", &file]).exits(2).says(complaint).says("field.size = {");
        scratch.xtask(&["bump", "--proto", &file, "--accept-opaque"]).exits(2).says(complaint);
        assert!(scratch.files(".") == before);
    }
}

#[test]
fn a_breaking_bump_goes_through_once_the_mapping_follows() {
    let (scratch, _outside, file) = setup(&proto_with(&[("int32 turns", "int32 rounds")]));
    scratch.edit(MESSAGES, "field.turns", "field.rounds");
    scratch.xtask(&["bump", "--proto", &file, "--summary", "pr.md"]).exits(0);
    let row = "| renamed: `turns` -> `rounds` | JSON, Rust | D.4 `Task.rounds` |";
    assert!(
        scratch.read("pr.md").contains("Breaking: 1 of 1 change.")
            && scratch.read("pr.md").contains(row)
    );
}

#[test]
fn what_is_renamed_is_never_taken_as_opaque() {
    const SECRET: &str = "field.text = { disposition = \"secret\" }";
    for (from, to, advice) in [
        ("string text", "string words", "now calls it `Note.words`: rename the row"),
        ("Note", "Memo", "now calls it `Memo`: rename its rows"),
    ] {
        let (scratch, _outside, file) = setup(&proto_with(&[(from, to)]));
        scratch.write("schema/wire.toml", "");
        scratch.edit(MESSAGES, &SECRET.replace("secret", "recorded"), SECRET);
        scratch.xtask(&["bump", "--proto", &file]).exits(2).says(advice).never_says("opaque");
        scratch.edit(MESSAGES, SECRET, "");
        let accepted = scratch.xtask(&["bump", "--proto", &file, "--accept-opaque"]);
        accepted.exits(2).says("it was `Note.text`: give it that row");
    }
}

#[test]
fn a_failure_at_the_last_write_undoes_the_others() {
    let (scratch, _outside, file) = setup(&draft());
    scratch.write("generated/orphan.rs", "// Comes back too.");
    scratch.remove("generated/translation.md");
    let before = scratch.files(".");
    let arguments = ["bump", "--proto", &file, "--accept-opaque", "--summary", "schema"];
    scratch.xtask(&arguments).exits(2).says("cannot replace schema");
    assert!(scratch.files(".") == before);
}

#[test]
fn the_checkout_outlives_the_file_that_it_was_bumped_from() {
    let (scratch, outside, file) = setup(&draft());
    scratch
        .xtask(&["bump", "--proto", &file, "--accept-opaque", "--version", "2-rc"])
        .exits(0)
        .says("--url");
    let pin = format!(
        "[a2a]\nversion = \"2-rc\"\nfile = \"a2a-2-rc.proto\"\nsha256 = \"{}\"\n",
        sha256(&draft())
    );
    assert!(scratch.read(PINS).starts_with(&format!("# The protocol.\n{pin}\n# Its past.\n")));

    // On this machine, the cache has it.
    outside.remove("draft.proto");
    scratch.remove("generated");
    scratch.xtask(&["codegen"]).exits(0).never_says("kept");
    // On another, the output is kept until the mapping changes. Then a mirror serves.
    scratch.remove(".cache");
    scratch.xtask(&["codegen", "--check"]).exits(0).says("a2a-2-rc.proto is not at hand");
    scratch.append(MESSAGES, "# Changed.\n");
    scratch.xtask(&["codegen"]).exits(2).says("a2a-2-rc.proto").says("A2A_FORGE_MIRROR");
    outside.write("any-name.proto", &draft());
    run(scratch.command(&["codegen"]).env("A2A_FORGE_MIRROR", outside.root())).exits(0);
    // And the next bump does not need it.
    scratch.remove(".cache");
    let next = outside.write("next.proto", &(draft() + "// The release.\n"));
    scratch.xtask(&["bump", "--proto", &next]).exits(0).says("there is no diff");
    assert!(scratch.read(".cache/bump.md").contains("Not compared"));
}

#[test]
fn a_url_or_a_path_in_the_checkout_goes_into_the_pin() {
    let (scratch, server) = (Scratch::generated(), Server::start("/draft", &draft()));
    let url = format!("{}/draft", server.url);
    scratch.write("drafts/ours.proto", &windows(&draft()));
    scratch.xtask(&["bump", "--proto", "drafts/ours.proto", "--accept-opaque"]).exits(0);
    assert!(
        scratch
            .read(PINS)
            .contains(&format!("\"{}\"\npath = \"drafts/ours.proto\"", sha256(&draft())))
    );
    scratch.remove(".cache");
    scratch.xtask(&["fetch"]).exits(0);

    scratch
        .xtask(&["bump", "--proto", "drafts/ours.proto", "--url", &url])
        .exits(0)
        .never_says("no URL");
    scratch.remove(".cache");
    scratch.remove("drafts");
    scratch.xtask(&["fetch"]).exits(0);
    assert_eq!(server.requests(), ["/draft"]);
}

#[test]
fn the_pinned_proto_keeps_its_pin() {
    let (scratch, _outside, file) = setup(&proto());
    let sources = "crate = { name = \"a\", version = \"1.0.0\", path = \"a.proto\" } # Ships it.";
    scratch.pin_from(&proto(), sources);
    let pins = scratch.read(PINS);
    scratch.xtask(&["bump", "--proto", &file]).exits(0);
    assert_eq!(scratch.read(PINS), pins);
}

#[test]
fn a_tag_is_downloaded_and_pinned() {
    let path = "/v1.1.0/specification/a2a.proto";
    let (scratch, server) = (Scratch::generated(), Server::start(path, &draft()));
    let bump =
        |tag| scratch.xtask(&["bump", "--tag", tag, "--upstream", &server.url, "--accept-opaque"]);
    let before = scratch.files(".");
    bump("v9").exits(2).says("/v9/specification/a2a.proto").says("404");
    bump("../other").exits(2).says("use letters and digits");
    assert!(scratch.files(".") == before);

    bump("v1.1.0").exits(0).never_says("no URL");
    let pin = format!(
        "version = \"1.1.0\"\nfile = \"a2a-1.1.0.proto\"\nsha256 = \"{}\"\nurl = \"{}{path}\"\n\n",
        sha256(&draft()),
        server.url,
    );
    assert!(scratch.read(PINS).contains(&pin), "{}", scratch.read(PINS));
    scratch.remove(".cache");
    scratch.remove("generated");
    scratch.xtask(&["codegen"]).exits(0);
    assert_eq!(server.requests(), ["/v9/specification/a2a.proto", path, path]);
}

#[test]
fn upstream_text_stays_text_in_the_summary() {
    let odd = "turns = 4 [json_name = \"`|\\n# <b>\"]";
    let (scratch, _outside, file) = setup(&proto_with(&[("turns = 4", odd)]));
    scratch.xtask(&["bump", "--proto", &file]).exits(0);
    assert!(scratch.read(".cache/bump.md").contains(r"`turns` -> `\u{60}\u{7c}\n# <b>` |"));
}

#[test]
fn it_needs_exactly_one_source() {
    let scratch = Scratch::new();
    scratch.xtask(&["bump"]).exits(2).says("--proto");
    scratch.xtask(&["bump", "--proto", "a", "--tag", "b"]).exits(2).says("cannot be used with");
    scratch.xtask(&["bump", "--proto", "absent.proto"]).exits(2).says("cannot read absent.proto");
}
