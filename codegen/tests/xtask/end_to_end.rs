//! A crate outside the checkout, built against a draft. All builds share one target folder.

use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use a2a_forge_codegen::Project;

use crate::checkout::{pinned, pinned_hash};
use crate::scratch::{Run, Scratch, replaced, repository, run};

const USES_DRAFT: &str = include_str!("fixture/uses_draft.rs");

/// Whether cargo has anything to do must depend on one test alone.
static TARGET_FOLDER: Mutex<()> = Mutex::new(());

/// The pinned proto with fields of each kind, one of which closes a cycle.
fn draft() -> String {
    let task = "// Counts trials.\nint64 trial_count = 901; optional bool trial_flag = 902; \
                map<string, TrialCost> trial_costs = 903;";
    let additions = [
        ("message Task {", task),
        ("message Message {", "Task trial_task = 901;"),
        ("oneof content {", "TrialCost trial_cost = 901;"),
    ];
    let add = |text: String, (place, fields)| replaced(&text, place, &format!("{place}\n{fields}"));
    additions.into_iter().fold(pinned(Project::PROTO), add)
        + "message TrialCost { sint64 cents = 1; }\n"
}

fn user_crate(checkout: &Path, features: &str) -> Scratch {
    let user = Scratch::empty();
    let manifest = format!(
        "package = {{ name = 'user', edition = '2024' }}\n\
         dependencies.a2a-forge = {{ path = {checkout:?}, default-features = false, features = [{features}] }}\n\
         profile.dev.debug = false\n\
         [workspace]\n"
    );
    user.write("Cargo.toml", &manifest);
    // The versions that this machine has, since the build is offline.
    user.copy("Cargo.lock");
    user.write("src/main.rs", USES_DRAFT);
    user
}

fn cargo_run(user: &Scratch, variables: &[(&str, &str)]) -> Run {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--offline", "--color=never"]).current_dir(user.root());
    cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("end-to-end"));
    cargo.env("CARGO_INCREMENTAL", "0").env("CARGO_TERM_QUIET", "false");
    cargo.env_remove("A2A_FORGE_PROTO").env_remove("A2A_FORGE_SCHEMA");
    run(cargo.envs(variables.iter().copied()))
}

#[test]
#[ignore = "slow: builds a crate"]
fn after_a_bump_the_new_fields_round_trip() {
    let _turn = TARGET_FOLDER.lock().unwrap_or_else(PoisonError::into_inner);
    let (checkout, outside) = (Scratch::empty(), Scratch::empty());
    checkout.copy(".");
    checkout.write(&format!(".cache/pins/{}", pinned_hash()), &pinned(Project::PROTO));
    let file = outside.write("draft.proto", &draft());
    checkout.xtask(&["bump", "--proto", &file, "--accept-opaque", "--no-download"]).exits(0);
    assert!(checkout.read("generated/translation.json").contains("trial_costs"));
    assert!(checkout.read("generated/a2a.schema.json").contains("trialCosts"));
    assert!(!checkout.read("generated/v1/types.rs").contains("Counts trials"));

    drop(outside);
    checkout.remove(".cache");
    let user = user_crate(checkout.root(), "'prost', 'openwop', 'legacy'");
    cargo_run(&user, &[]).exits(0).says("the new fields round-trip").never_says("warning");
}

#[test]
#[ignore = "slow: builds a crate, and the generator for it"]
fn a_crate_outside_the_checkout_regenerates_from_a_draft() {
    let _turn = TARGET_FOLDER.lock().unwrap_or_else(PoisonError::into_inner);
    let user = user_crate(repository(), "'prost', 'openwop', 'legacy', 'regenerate'");
    let file = user.write("proto/draft.proto", &draft());
    (cargo_run(&user, &[("A2A_FORGE_PROTO", "proto/draft.proto")]).exits(101))
        .says("A2A_FORGE_PROTO = { value = \"proto/draft.proto\", relative = true }");

    user.write(
        ".cargo/config.toml",
        "[env]\nA2A_FORGE_PROTO = { value = \"proto/draft.proto\", relative = true }",
    );
    (cargo_run(&user, &[]).exits(0))
        .says("the field `Task.trial_count` has no row, so it is opaque")
        .says("the new fields round-trip");
    cargo_run(&user, &[]).exits(0).never_says("Compiling");

    // An edit is noticed, and an operation needs a row.
    user.edit(
        "proto/draft.proto",
        "  rpc GetTask(",
        "rpc Trial(TrialCost) returns (Task);\nrpc GetTask(",
    );
    cargo_run(&user, &[]).exits(101).says("the operation `Trial` has no row").says(&file);
    let folder = user.path("schema").into_os_string().into_string().unwrap();
    let overridden = [("A2A_FORGE_SCHEMA", folder.as_str())];
    cargo_run(&user, &overridden).exits(101).says("has none of its files");
    let operations = "schema/mapping/operations.toml";
    user.copy(operations);
    user.append(operations, "[operation.Trial]\nmeaning = \"Tries.\"\ndisposition = \"opaque\"\n");
    user.write(
        "src/main.rs",
        "fn main() { println!(\"{:?}\", a2a_forge::v1::Operation::from_name(\"Trial\")); }",
    );
    cargo_run(&user, &overridden).exits(0).says("Some(Trial)");

    // With no proto named, the committed output is back.
    user.remove(".cargo");
    cargo_run(&user, &[]).exits(0).says("None").never_says("opaque");
}
