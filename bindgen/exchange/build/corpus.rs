//! Generates bindings for lines of JSON, each with `name`, `schema`, `valid` and `invalid`.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;

use a2a_forge::serde_json::{self, Value, json};
use a2a_forge::skill::SCHEMAS_URI;
use a2a_forge_bindgen::Builder;

/// Writes `NAME.rs`, with `CASES` and a module for each side of a call. A response has open types,
/// so every schema is generated as both. Each module has its `CARD`, and an agent of its skills.
pub fn generate(name: &str, lines: &[String]) -> Result<(), Box<dyn Error>> {
    let mut schemas = Vec::new();
    let mut source = String::from("pub const CASES: &[crate::Case] = &[\n");
    for (index, line) in lines.iter().enumerate() {
        let schema = serde_json::from_str::<Value>(line)?["schema"].take();
        schemas
            .push(json!({"mediaType": format!("application/vnd.s{index}+json"), "schema": schema}));
        writeln!(source, "crate::Case::new::<requests::S{index}, responses::S{index}>({line:?}),")?;
    }
    source += "];\n";
    for (module, modes) in [("requests", "inputModes"), ("responses", "outputModes")] {
        // The first schema has a second skill, since skills may share a media type.
        let mut media_types: Vec<_> = schemas.iter().map(|entry| &entry["mediaType"]).collect();
        let text = json!("text/plain");
        media_types.push(media_types.first().unwrap_or(&&text));
        let to_skill =
            |(index, media_type)| json!({"id": format!("s{index}"), modes: [media_type]});
        let card = json!({
            "version": "1",
            "defaultInputModes": [text],
            "defaultOutputModes": [text],
            "skills": Value::from_iter(media_types.iter().enumerate().map(to_skill)),
            "capabilities": {"extensions": [{"uri": SCHEMAS_URI, "params": {"schemas": schemas}}]},
        })
        .to_string();
        let bindings = Builder::new().card_json(&*card).generate()?;
        let skills: Vec<_> = (0..media_types.len()).map(|index| format!("S{index}")).collect();
        writeln!(source, "#[allow(dead_code)]\npub mod {module} {{\n{bindings}")?;
        writeln!(source, "pub const CARD: &str = {card:?};")?;
        writeln!(source, "/// Every skill.\n#[derive(a2a_forge::Agent)]")?;
        writeln!(source, "pub struct AllSkills({});\n}}", skills.join(", "))?;
    }
    let path = PathBuf::from(std::env::var("OUT_DIR")?).join(format!("{name}.rs"));
    Ok(std::fs::write(path, source)?)
}
