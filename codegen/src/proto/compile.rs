use miette::Diagnostic;
use prost_reflect::FileDescriptor;
use prost_reflect::prost_types::source_code_info::Location;
use protox::Compiler;
use protox::file::{File, FileResolver, GoogleFileResolver};

use crate::{Error, Problem, Source};

/// The name under which the compiler knows the proto.
pub(crate) const MAIN: &str = "a2a.proto";

/// Compiles a proto without `protoc`. It may import the well-known types and the `google/api`
/// options, both of which are built in.
pub fn descriptors(source: &Source) -> Result<FileDescriptor, Error> {
    Ok(compile(source)?.0)
}

/// Gives the lines and comments apart from the descriptors: prost-reflect would search them all
/// for each option, which takes quadratic time.
pub(super) fn compile(source: &Source) -> Result<(FileDescriptor, Vec<Location>), Problem> {
    let explain = |error| explain(source, &error);
    let parsed = File::from_source(MAIN, source.text()).map_err(explain)?;
    let mut bare = parsed.file_descriptor_proto().clone();
    let locations = bare.source_code_info.take().unwrap_or_default().location;
    // Only the file with its lines gives an error that has a place.
    let file = link(File::from_file_descriptor_proto(bare)).or_else(|_| link(parsed));
    Ok((file.map_err(explain)?, locations))
}

fn link(main: File) -> Result<FileDescriptor, protox::Error> {
    // `protox::compile` would drop the options.
    let mut compiler = Compiler::with_file_resolver(Imports(main));
    let file = compiler.open_file(MAIN)?.descriptor_pool().get_file_by_name(MAIN);
    Ok(file.expect("the file was compiled"))
}

fn explain(source: &Source, error: &protox::Error) -> Problem {
    let label = error.labels().and_then(Iterator::last);
    let span = label.map_or(0..0, |label| label.offset()..label.offset() + label.len());
    let problem = source.problem(span.clone(), error.to_string());
    if error.is_file_not_found() {
        problem.fix("only the well-known types and google/api options can be imported")
    } else if source.text().get(span) == Some("edition") {
        problem.fix("only proto3 is supported")
    } else {
        problem
    }
}

struct Imports(File);

impl FileResolver for Imports {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        let text = match name {
            MAIN => return Ok(self.0.clone()),
            "google/api/annotations.proto" => include_str!("google/annotations.proto"),
            "google/api/client.proto" => include_str!("google/client.proto"),
            "google/api/field_behavior.proto" => include_str!("google/field_behavior.proto"),
            "google/api/resource.proto" => include_str!("google/resource.proto"),
            _ => return GoogleFileResolver::new().open_file(name),
        };
        File::from_source(name, text)
    }
}
