//! The root `build.rs` without `regenerate`. It needs no dependency, so rustc alone builds it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::scratch::{Run, Scratch, repository, run, windows};

static SCRIPT: LazyLock<PathBuf> = LazyLock::new(|| {
    let script = Path::new(env!("CARGO_TARGET_TMPDIR")).join("guard.exe");
    let mut rustc = Command::new("rustc");
    run(rustc.arg("--edition=2024").arg(repository().join("build.rs")).arg("-o").arg(&script))
        .exits(0);
    script
});

fn build(scratch: &Scratch, variables: &[(&str, &str)]) -> Run {
    let mut script = Command::new(&*SCRIPT);
    script.current_dir(scratch.root()).env("CARGO_MANIFEST_DIR", scratch.root());
    script.env_remove("A2A_FORGE_PROTO").env_remove("A2A_FORGE_SCHEMA");
    run(script.envs(variables.iter().copied()))
}

#[test]
fn a_change_to_any_file_of_schema_stops_the_build_until_codegen_has_run() {
    let scratch = Scratch::generated();
    build(&scratch, &[]).exits(0).says("cargo::rerun-if-changed=schema\n");
    for (path, text) in scratch.files("schema") {
        scratch.append(&path, " ");
        build(&scratch, &[])
            .exits(1)
            .says(&format!("{path} has changed. Run `cargo xtask codegen`"));
        scratch.remove(&path);
        build(&scratch, &[]).exits(1).says(&format!("cannot read {path}"));
        scratch.write(&path, &text);
    }
    scratch.append("schema/wire.toml", "# A comment.\n");
    scratch.xtask(&["codegen"]).exits(0);
    build(&scratch, &[]).exits(0);
}

#[test]
fn a_checkout_with_crlf_and_byte_order_marks_builds() {
    let scratch = Scratch::generated();
    for (path, text) in scratch.files(".") {
        scratch.write(&path, &windows(&text));
    }
    build(&scratch, &[]).exits(0);
    scratch.append("schema/wire.toml", "# A comment.\r\n");
    build(&scratch, &[]).exits(1);
}

#[test]
fn an_empty_or_missing_manifest_stops_the_build() {
    let scratch = Scratch::new();
    build(&scratch, &[]).exits(1).says("Run `cargo xtask codegen`");
    scratch.write("generated/manifest.txt", "");
    build(&scratch, &[]).exits(1).says("Run `cargo xtask codegen`");
}

#[test]
fn a_setting_that_has_no_effect_gets_a_warning() {
    let scratch = Scratch::generated();
    build(&scratch, &[("A2A_FORGE_SCHEMA", "/schema")])
        .exits(0)
        .says("ignored without A2A_FORGE_PROTO");
    build(&scratch, &[("A2A_FORGE_PROTO", "")]).exits(0).never_says("warning");
}
