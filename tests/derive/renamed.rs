//! Packages whose only dependency is this crate, under another name.

use std::fs;
use std::path::Path;
use std::process::Command;

const SOURCE: &str = r#"
#![no_implicit_prelude]
#![deny(warnings)]

#[::forge_a2a::payload]
pub struct Request;

/// A skill.
#[derive(::forge_a2a::Skill)]
#[skill(tags = ["a"], input = Request, output_modes = ["image/png"])]
pub struct Draw;

/// An agent.
#[derive(::forge_a2a::Agent)]
pub struct Artist(Draw);
"#;

#[test]
fn a_renamed_dependency_needs_no_attribute() {
    let (forge, root) = (env!("CARGO_MANIFEST_DIR"), tempfile::tempdir().unwrap());
    let dependency = format!("forge-a2a = {{ package = 'a2a-forge', path = '{forge}' }}");
    let workspace = "[workspace]\nresolver = '3'\nmembers = ['direct', 'inherited']";
    let manifest = format!("{workspace}\n[workspace.dependencies]\n{dependency}");
    fs::write(root.path().join("Cargo.toml"), manifest).unwrap();
    fs::copy(Path::new(forge).join("Cargo.lock"), root.path().join("Cargo.lock")).unwrap();
    for (name, dependencies) in [
        ("direct", format!("[dependencies]\n{dependency}")),
        ("inherited", "[target.'cfg(all())'.dependencies]\nforge-a2a.workspace = true".into()),
    ] {
        let package = root.path().join(name);
        fs::create_dir_all(package.join("src")).unwrap();
        let manifest = format!("[package]\nname = '{name}'\nedition = '2021'\n{dependencies}");
        fs::write(package.join("Cargo.toml"), manifest).unwrap();
        fs::write(package.join("src/lib.rs"), SOURCE).unwrap();
    }
    let output = Command::new(env!("CARGO"))
        .args(["check", "--offline", "--quiet"])
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("renamed"))
        .current_dir(&root)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
