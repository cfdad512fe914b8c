//! The real checkout and the real pins. None of these downloads a pin's URL.

use std::env;
use std::path::PathBuf;

use a2a_forge_codegen::Project;

use crate::scratch::{PINS, Scratch, repository, run, xtask};

#[test]
fn generated_is_what_the_generator_makes_of_schema() {
    run(&mut xtask(repository(), &["codegen", "--check", "--no-download"])).exits(0);
}

#[test]
#[ignore = "needs the A2A 0.3.0 schema in the folder named by A2A_FORGE_REFERENCE"]
fn generated_is_restored_byte_for_byte() {
    let mirror = PathBuf::from(env::var_os("A2A_FORGE_REFERENCE").unwrap()).join("upstream");
    let scratch = Scratch::empty();
    scratch.copy("schema");
    scratch.copy("generated");
    scratch.write(&format!(".cache/pins/{}", pinned_hash()), &pinned(Project::PROTO));
    let committed = scratch.files("generated");
    scratch.remove("generated");

    run(scratch.command(&["codegen", "--no-download"]).env("A2A_FORGE_MIRROR", mirror)).exits(0);
    assert!(scratch.files("generated") == committed);
}

#[test]
#[ignore = "needs two crates from the registry that no build needs"]
fn from_1_0_0_to_1_0_1_no_meaning_changes() {
    let scratch = Scratch::empty();
    scratch.copy("schema");
    // Spelled out, so that this holds after the project has moved on.
    scratch.write(
        PINS,
        r#"[a2a]
        version = "1.0.1"
        file = "a2a-1.0.1.proto"
        sha256 = "e195bf96ab630c69797851970203e1b2b6b19528f2e9803b7d904b91a5104016"
        crate = { name = "a2a-protocol-types", version = "0.15.0", path = "proto/a2a_v1/a2a.proto" }"#,
    );
    let new = Project::open(scratch.root()).unwrap().fetch(Project::PROTO).unwrap();
    let old = pinned("a2a-previous");
    assert_ne!(old, new.text());

    let (old, new) = (scratch.write("old.proto", &old), scratch.write("new.proto", new.text()));
    scratch.xtask(&["diff", "--old", &old, &new]).exits(0).says("No change of meaning.");
}

pub fn pinned(name: &str) -> String {
    let project = Project::open(repository()).unwrap().may_download(false);
    project.fetch(name).unwrap_or_else(|error| panic!("{error}")).text().to_owned()
}

pub fn pinned_hash() -> String {
    let project = Project::open(repository()).unwrap();
    project.pins().find(|pin| pin.name == Project::PROTO).unwrap().sha256.clone()
}
