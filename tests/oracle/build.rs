//! Builds our output for `everything.proto`, and stock prost's for that and for the pinned proto.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use a2a_forge_codegen::{Options, Project, Schema, Source, descriptors, generate};
use heck::{ToSnakeCase, ToUpperCamelCase};
use prost_reflect::FileDescriptor;
use prost_reflect::prost_types::FileDescriptorSet;

fn main() -> Result<(), Box<dyn Error>> {
    for input in ["everything.proto", "schema", "../../schema/pins.toml"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let everything = Source::read(Path::new("everything.proto"))?;
    let options = Options { accept_opaque: true, upstream_comments: true };
    let schema = Schema::read(Path::new("schema")).map_err(|error| error.to_string())?;
    let generated = generate(&everything, &schema, options).map_err(|error| error.to_string())?;
    generated.files.write(&out.join("ours"))?;

    println!("cargo::rustc-check-cfg=cfg(no_pinned_proto)");
    let a2a = match Project::open(Path::new("../.."))?.may_download(false).fetch(Project::PROTO) {
        Ok(a2a) => a2a,
        // As in a fresh clone after a bump from a local file.
        Err(error @ a2a_forge_codegen::Error::Unavailable { .. }) => {
            println!("cargo::warning={error}");
            println!("cargo::rustc-cfg=no_pinned_proto");
            println!("cargo::rerun-if-env-changed=A2A_FORGE_MIRROR");
            println!("cargo::rerun-if-changed=../../.cache/pins");
            Source::new("none.proto", "syntax = 'proto3';")
        }
        Err(error) => return Err(error.to_string().into()),
    };
    for (name, proto) in [("a2a", a2a), ("everything", everything)] {
        let main = descriptors(&proto)?;
        let pool = main.parent_pool();
        let folder = out.join(name);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("descriptors.bin"), pool.encode_to_vec())?;
        fs::write(folder.join("all.rs"), stock_types(&main))?;
        let file =
            pool.file_descriptor_protos().filter(|file| !file.package().starts_with("google.api"));
        prost_build::Config::new()
            .out_dir(folder)
            .include_file("stock.rs")
            .disable_comments(["."])
            .compile_fds(FileDescriptorSet { file: file.cloned().collect() })?;
    }
    Ok(())
}

/// A slice with a `Stock` for each message, which is named as prost names it.
fn stock_types(file: &FileDescriptor) -> String {
    let messages = file.parent_pool().all_messages();
    let entries = messages
        .filter(|message| message.parent_file() == *file && !message.is_map_entry())
        .map(|message| {
            let (scope, name) = message.full_name().rsplit_once('.').unwrap_or_default();
            let modules: String =
                scope.split('.').map(|module| module.to_snake_case() + "::").collect();
            format!(
                "({:?}, crate::rewrite::<{modules}{}>),",
                message.full_name(),
                name.to_upper_camel_case()
            )
        });
    format!("&[{}]", entries.collect::<String>())
}
