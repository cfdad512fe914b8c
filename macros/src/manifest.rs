//! Finds the name under which the user's package depends on `a2a-forge`.
//!
//! proc-macro-crate does this too, but would add a quarter to a user's first build.

use std::path::PathBuf;

use quote::format_ident;
use syn::{Path, parse_quote};
use toml_span::Value;

const PACKAGE: &str = "a2a-forge";

/// The path of `a2a-forge`: its own name, unless the manifest gives it another.
pub fn crate_path() -> Path {
    let name = dependency_name().unwrap_or_else(|| PACKAGE.to_owned());
    let name = format_ident!("{}", name.replace('-', "_"));
    parse_quote!(::#name)
}

fn dependency_name() -> Option<String> {
    let folder = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR")?);
    let text = std::fs::read_to_string(folder.join("Cargo.toml")).ok()?;
    let manifest = toml_span::parse(&text).ok()?;

    let targets = members(manifest.pointer("/target")).map(|(_, target)| target);
    let tables = std::iter::once(&manifest).chain(targets).flat_map(|owner| {
        ["/dependencies", "/dev-dependencies", "/build-dependencies"].map(|key| owner.pointer(key))
    });
    let root = manifest.pointer("/package/workspace").and_then(Value::as_str);
    let inherited = std::cell::LazyCell::new(|| workspace_names(&folder.join(root.unwrap_or(""))));
    let (name, _) = tables.flat_map(members).find(|&(name, dependency)| {
        is_ours(name, dependency)
            || (dependency.has_key("workspace") && inherited.iter().any(|ours| ours == name))
    })?;
    Some(name.to_owned())
}

/// What the nearest workspace at or above `folder` calls this package.
fn workspace_names(folder: &std::path::Path) -> Vec<String> {
    let names = folder.ancestors().find_map(|folder| {
        let text = std::fs::read_to_string(folder.join("Cargo.toml")).ok()?;
        let manifest = toml_span::parse(&text).ok()?;
        let all = members(manifest.pointer("/workspace")?.pointer("/dependencies"));
        let ours = all.filter(|(name, dependency)| is_ours(name, dependency));
        Some(ours.map(|(name, _)| name.to_owned()).collect())
    });
    names.unwrap_or_default()
}

fn is_ours(name: &str, dependency: &Value) -> bool {
    dependency.pointer("/package").and_then(Value::as_str).unwrap_or(name) == PACKAGE
}

fn members<'a, 't>(table: Option<&'a Value<'t>>) -> impl Iterator<Item = (&'a str, &'a Value<'t>)> {
    let table = table.and_then(Value::as_table);
    table.into_iter().flatten().map(|(key, value)| (&*key.name, value))
}
