//! Chooses the generated code that the crate is built from: `generated/`, if that was made from
//! the `schema/` beside it, or with feature `regenerate` the output for a proto of the user's.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

const PROTO: &str = "A2A_FORGE_PROTO";
const SCHEMA: &str = "A2A_FORGE_SCHEMA";

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=schema");
    println!("cargo::rustc-check-cfg=cfg(regenerated)");
    match prepare() {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("error: {cause}");
            ExitCode::FAILURE
        }
    }
}

fn prepare() -> Result<(), String> {
    match (setting(PROTO), setting(SCHEMA)) {
        #[cfg(feature = "regenerate")]
        (Some(proto), schema) => return regenerate::run(&proto, schema.as_deref()),
        #[cfg(not(feature = "regenerate"))]
        // No warning: this may be the second copy of the crate, which bindgen has as a dependency.
        (Some(_), _) => {}
        (None, Some(_)) => println!("cargo::warning={SCHEMA} is ignored without {PROTO}"),
        (None, None) => {}
    }
    println!("cargo::rerun-if-changed=generated/manifest.txt");
    check_fresh()
        .map_err(|cause| format!("generated/ is out of date: {cause}. Run `cargo xtask codegen`."))
}

fn setting(variable: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={variable}");
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Compares each input with the fingerprint that the generator noted for it.
fn check_fresh() -> Result<(), String> {
    let read = |path: &str| {
        fs::read_to_string(path).map_err(|error| format!("cannot read {path} ({error})"))
    };
    let manifest = read("generated/manifest.txt")?;
    let inputs = manifest.lines().filter_map(|line| line.strip_prefix("input ")?.split_once(' '));
    let mut inputs = inputs.peekable();
    inputs.peek().ok_or("generated/manifest.txt names no input")?;
    for (noted, path) in inputs {
        if fingerprint(&read(path)?) != noted {
            return Err(format!("{path} has changed"));
        }
    }
    Ok(())
}

/// 64-bit FNV-1a of the lines, as in the generator. It is here so that users need no dependency.
fn fingerprint(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let bytes = text.lines().flat_map(|line| line.bytes().chain(*b"\n"));
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.fold(0xcbf2_9ce4_8422_2325, step))
}

#[cfg(feature = "regenerate")]
mod regenerate {
    use std::cell::Cell;
    use std::path::{Path, PathBuf};

    use a2a_forge_codegen::{Error, Options, Schema, Source, generate};

    use super::{PROTO, SCHEMA};

    fn cargo_folder(variable: &str) -> PathBuf {
        std::env::var_os(variable).expect("cargo sets this").into()
    }

    /// Runs the generator into `OUT_DIR`.
    pub fn run(proto: &Path, overrides: Option<&Path>) -> Result<(), String> {
        watch(PROTO, proto)?;
        overrides.map_or(Ok(()), |folder| watch(SCHEMA, folder))?;
        let proto = Source::read(proto).map_err(|error| format!("{PROTO}: {error}"))?;
        let options = Options { accept_opaque: true, upstream_comments: true };
        let generated = generate(&proto, &schema(overrides)?, options).map_err(explain)?;
        for warning in &generated.warnings {
            println!("cargo::warning={warning}, so it is opaque");
        }
        let folder = cargo_folder("OUT_DIR").join("generated");
        generated.files.write(&folder).map_err(|error| error.to_string())?;
        println!("cargo::rustc-cfg=regenerated");
        Ok(())
    }

    /// Cargo runs this script in our folder, and does not say where the user's is.
    fn watch(variable: &str, path: &Path) -> Result<(), String> {
        if path.is_relative() {
            return Err(format!(
                "{variable} must be an absolute path, but is {path:?}. For a path within your \
                 project, put this in its .cargo/config.toml:\n\n\
                 [env]\n{variable} = {{ value = {path:?}, relative = true }}"
            ));
        }
        println!("cargo::rerun-if-changed={}", path.display());
        Ok(())
    }

    /// Each file comes from the user's folder if that has it, and otherwise from ours.
    fn schema(overrides: Option<&Path>) -> Result<Schema, String> {
        let (ours, is_used) = (cargo_folder("CARGO_MANIFEST_DIR").join("schema"), Cell::new(false));
        let schema = Schema::load(|file| {
            let theirs = overrides.map(|folder| folder.join(file)).filter(|path| path.exists());
            is_used.set(is_used.get() || theirs.is_some());
            Source::read(&theirs.unwrap_or_else(|| ours.join(file)))
        });
        match overrides {
            Some(folder) if !is_used.get() => Err(format!(
                "{SCHEMA} must name a folder laid out like {}, such as with \
                 mapping/operations.toml, but {} has none of its files",
                ours.display(),
                folder.display(),
            )),
            _ => schema.map_err(|error| error.to_string()),
        }
    }

    fn explain(error: Error) -> String {
        format!(
            "cannot generate from {PROTO}\n{error}\n\nTo change a file of a2a-forge's schema/, \
             put your copy in a folder of the same layout, and name that in {SCHEMA}."
        )
    }
}
