use crate::{Error, Files, Problem, Schema, Source, check, emit, proto};

/// How [`generate`] treats a proto. The default gives the committed output.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Treat a message, field or enum value that has no row as opaque, with a warning. A new task
    /// state or operation is an error all the same.
    pub accept_opaque: bool,
    /// Add the proto's own comments to the rustdoc.
    pub upstream_comments: bool,
}

/// The output of [`generate`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Generated {
    /// Everything that `generated/` holds of the proto.
    pub files: Files,
    /// What [`Options::accept_opaque`] let through.
    pub warnings: Vec<Problem>,
}

/// Turns a proto and its mapping into Rust, the translation table and a JSON Schema.
pub fn generate(proto: &Source, schema: &Schema, options: Options) -> Result<Generated, Error> {
    let proto = proto::ingest(proto, options.upstream_comments)?;
    let check::Joined { model, mut problems, gaps } = check::join(proto, schema, &[]);
    let mut warnings = gaps.iter().map(|gap| gap.problem(&model.proto, schema)).collect();
    if !options.accept_opaque {
        problems.append(&mut warnings);
    }
    Error::unless(problems, ())?;
    Ok(Generated { files: emit::all(&model)?, warnings })
}
