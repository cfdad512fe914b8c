//! Files that are sent to an agent, and files that it returns.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use a2a_forge::v1::Part;

use crate::failure::Failure;
use crate::input;

/// File systems allow 255 bytes, and a suffix may be added.
const MAX_STEM_BYTES: usize = 200;
const MAX_EXTENSION_BYTES: usize = 16;

pub fn read_file_part(path: &Path) -> Result<Part, Failure> {
    let name = path.file_name().filter(|_| path != "-").unwrap_or_default();
    let media_type = mime_guess::from_path(path).first_or_octet_stream();
    let part = Part::raw(input::read_binary(path)?).with_filename(name.to_string_lossy());
    Ok(part.with_media_type(media_type.essence_str()))
}

/// Saves files under names that an untrusted agent suggests. It writes only inside its directory,
/// and never replaces a file or follows a link.
pub struct FileSaver {
    directory: PathBuf,
    /// The next suffix to try for each name, so that many files of one name take linear time.
    next_suffixes: HashMap<String, usize>,
}

impl FileSaver {
    pub fn create(directory: PathBuf) -> Result<Self, Failure> {
        fs::create_dir_all(&directory).map_err(|cause| describe_error(&directory, &cause))?;
        Ok(Self { directory, next_suffixes: HashMap::new() })
    }

    pub fn save(
        &mut self,
        filename: &str,
        media_type: &str,
        chunks: &[&[u8]],
    ) -> Result<PathBuf, Failure> {
        let (stem, extension) = sanitize_name(filename, media_type);
        let next_suffix = self.next_suffixes.entry(format!("{stem}{extension}")).or_default();
        loop {
            *next_suffix += 1;
            let path = self.directory.join(match *next_suffix {
                1 => format!("{stem}{extension}"),
                suffix => format!("{stem}-{suffix}{extension}"),
            });
            let written = File::create_new(&path)
                .and_then(|mut file| chunks.iter().try_for_each(|chunk| file.write_all(chunk)));
            match written {
                Ok(()) => return Ok(path),
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(describe_error(&path, &cause)),
            }
        }
    }
}

fn describe_error(path: &Path, cause: &io::Error) -> Failure {
    Failure::Usage(format!("cannot write {}: {cause}", input::name(path)))
}

/// Returns a stem and an extension with its dot. The name has no directory, is not hidden, does
/// not look like an option, and is not a device on Windows.
fn sanitize_name(filename: &str, media_type: &str) -> (String, String) {
    let base_name = filename.rsplit(['/', '\\']).next().unwrap_or_default();
    let is_safe = |character: char| character.is_alphanumeric() || " ._-+,".contains(character);
    let name = base_name.replace(|character| !is_safe(character), "_");
    let name = name.trim_matches(['.', ' ', '-']);
    if name.is_empty() {
        return ("file".into(), format!(".{}", guess_extension(media_type)));
    }
    let dot_index = name.rfind('.').filter(|index| name.len() - index <= MAX_EXTENSION_BYTES);
    let (stem, extension) = name.split_at(dot_index.unwrap_or(name.len()));
    let stem = &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)];
    let device = stem.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_device = matches!(
        device.trim_end_matches(char::is_numeric),
        "CON" | "PRN" | "AUX" | "NUL" | "COM" | "LPT"
    );
    (if is_device { format!("_{stem}") } else { stem.into() }, extension.into())
}

/// A media type has many extensions, in alphabetical order. The usual one is its subtype.
fn guess_extension(media_type: &str) -> &'static str {
    let essence = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let subtype = essence.rsplit('/').next().unwrap_or_default();
    let known = mime_guess::get_mime_extensions_str(&essence).filter(|_| !essence.contains('*'));
    let known = known.unwrap_or_default();
    let usual = [subtype, "txt", "bin", "mp3"].into_iter();
    let mut usual = usual.filter_map(|name| known.iter().find(|extension| **extension == name));
    usual.next().or(known.first()).unwrap_or(&"bin")
}
