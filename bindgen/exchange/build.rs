//! Writes the card of the agent in `src/agent.rs`, and generates from it and from `inputs/`.

use std::path::{Path, PathBuf};

use a2a_forge::Agent;
use a2a_forge_bindgen::Builder;

#[path = "src/agent.rs"]
pub mod agent;
#[path = "build/corpus.rs"]
mod corpus;
#[path = "build/random.rs"]
mod random;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let card = agent::Warehouse::card().interface("JSONRPC", "https://example.com").build()?;
    let output_directory = PathBuf::from(std::env::var("OUT_DIR")?);
    let path = output_directory.join("warehouse.json");
    std::fs::write(&path, card.to_json())?;

    Builder::new()
        .card(path)
        .extension("Trace", "https://example.com/ext/trace/v1", "inputs/trace.schema.json")
        .write("warehouse.rs")?;
    // Its warning is expected, and `write` would print it on every build.
    let awkward = Builder::new()
        .card("inputs/awkward.json")
        .schema("application/vnd.supplied+json", "inputs/trace.schema.json");
    println!("cargo::rerun-if-changed=inputs/awkward.json");
    std::fs::write(output_directory.join("awkward.rs"), awkward.generate()?)?;
    Builder::new()
        .card("inputs/shop/card.json")
        .input_schema("order", "inputs/shop/schemas/orders/order.json")
        .output_schema("order", "inputs/shop/schemas/orders/order.json#/$defs/Receipt")
        .input_schema("lookup", "inputs/shop/schemas/common/address.json")
        .output_schema("lookup", "inputs/shop/schemas/common/address.json")
        .schema_directory("inputs/shop/vendor")
        .map_format("ipv4", "::std::net::Ipv4Addr")
        .map_definition("Instant", "::a2a_forge::Timestamp")
        .derive_for("Address", "Eq")
        .derive_for("Address", "Hash")
        .write("shop.rs")?;

    Builder::new().card("cards/inventory.json").write("inventory.rs")?;

    corpus::generate("corpus", &read_lines("inputs/corpus.jsonl")?)?;
    corpus::generate("random", &random::generate_lines(24))?;
    println!("cargo::rerun-if-env-changed=A2A_FORGE_REFERENCE");
    let mut lines = Vec::new();
    if let Some(reference) = std::env::var_os("A2A_FORGE_REFERENCE").map(PathBuf::from) {
        lines.extend(read_lines(reference.join("schemas/minimal.jsonl"))?);
        lines.extend(read_lines(reference.join("schemas/real.jsonl"))?);
    }
    corpus::generate("reference", &lines)
}

fn read_lines(path: impl AsRef<Path>) -> std::io::Result<Vec<String>> {
    println!("cargo::rerun-if-changed={}", path.as_ref().display());
    Ok(std::fs::read_to_string(path)?.lines().map(str::to_owned).collect())
}
