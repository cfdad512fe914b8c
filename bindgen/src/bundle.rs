//! Makes one document of a schema and the local files that it refers to. Nothing is fetched.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use jsonschema::{Retrieve, Uri};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::{Error, input};

/// The directory of a schema with no `$id`. It stands for the real one, which would put a path of
/// this machine into the output, and it is deep enough for references that begin with `../`.
const BASE_URI: &str = "local:///_/_/_/_/_/_/";

type FilesById = HashMap<String, PathBuf>;

#[derive(Clone)]
pub(crate) struct Bundler(Arc<Directories>);

struct Directories {
    paths: Vec<PathBuf>,
    files_by_id: LazyLock<FilesById, Box<dyn FnOnce() -> FilesById + Send>>,
    read_paths: Mutex<Vec<PathBuf>>,
}

impl Bundler {
    pub fn new(directories: &[PathBuf]) -> Result<Self, Error> {
        for path in directories {
            path.read_dir().map_err(|error| Error::Io(error).in_file(path))?;
        }
        let (paths, indexed) = (directories.to_vec(), directories.to_vec());
        Ok(Self(Arc::new(Directories {
            read_paths: Mutex::new(paths.clone()),
            files_by_id: LazyLock::new(Box::new(move || index_by_id(&indexed))),
            paths,
        })))
    }

    /// The directories, and every file that a bundle was made from.
    pub fn take_read_paths(&self) -> Vec<PathBuf> {
        std::mem::take(&mut self.0.read_paths.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Bundles a schema from a card, which can refer only to files in the directories.
    pub fn bundle_inline(&self, schema: Value) -> Result<Value, String> {
        if self.0.paths.is_empty() {
            return Ok(schema);
        }
        self.bundle(&schema, BASE_URI, None)
    }

    /// Bundles the schema at `path`, which may end in a JSON pointer.
    pub fn bundle_file(&self, path: &Path) -> Result<Value, Error> {
        let split = path.to_str().and_then(|text| text.rsplit_once("#/"));
        let file = split.map_or(path, |(file, _)| Path::new(file));
        let document = self.read_document(file)?;
        let file_name = file.file_name().unwrap_or_default().to_string_lossy();
        let file_uri = format!("{BASE_URI}{}", encode_segment(&file_name));
        let uri = resolve_id(&document, &file_uri).unwrap_or_else(|| file_uri.clone());
        let root = Some(RootFile { uri: uri.clone(), path: file.to_owned() });
        let bundled = match split {
            Some((_, pointer)) => {
                let pointer: Vec<_> = pointer.split('/').map(encode_segment).collect();
                self.bundle(
                    &json!({"$ref": format!("{uri}#/{}", pointer.join("/"))}),
                    BASE_URI,
                    root,
                )
            }
            None => self.bundle(&document, &file_uri, root),
        };
        bundled.map_err(|reason| Error::Schema(reason).in_file(path))
    }

    fn bundle(&self, schema: &Value, uri: &str, root: Option<RootFile>) -> Result<Value, String> {
        let retriever = Retriever { bundler: self.clone(), root };
        let options = jsonschema::options().with_base_uri(uri).with_retriever(retriever);
        options.bundle(schema).map_err(|error| error.to_string().replace(BASE_URI, ""))
    }

    fn read_document(&self, path: &Path) -> Result<Value, Error> {
        self.0.read_paths.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
        input::read_schema(path)
    }

    /// The file in the directories with this `$id`, or else with the longest part of its path.
    fn find_in_directories(&self, uri: &Uri<String>) -> Option<PathBuf> {
        if let Some(path) = self.0.files_by_id.get(uri.as_str()) {
            return Some(path.clone());
        }
        let segments = decode_segments(uri.path().as_str())?;
        let suffixes = (0..segments.len()).map(|start| PathBuf::from_iter(&segments[start..]));
        let mut paths =
            suffixes.flat_map(|suffix| self.0.paths.iter().map(move |path| path.join(&suffix)));
        paths.find(|path| path.is_file())
    }
}

/// The local file that a bundle starts from.
struct RootFile {
    uri: String,
    path: PathBuf,
}

impl RootFile {
    /// The file that is to this one as `uri` is to this one's.
    fn find_relative(&self, uri: &Uri<String>) -> Option<PathBuf> {
        let base = Uri::parse(self.uri.as_str()).ok()?;
        if *uri == base {
            return Some(self.path.clone());
        }
        let [host, base_host] =
            [uri.authority(), base.authority()].map(|host| Some(host?.as_str()));
        if (uri.scheme(), host) != (base.scheme(), base_host) {
            return None;
        }
        let [from, to] = [base.path(), uri.path()].map(|path| decode_segments(path.as_str()));
        let (from, to) = (from?, to?);
        let from = from.split_last()?.1;
        let shared = from.iter().zip(&to).take_while(|(left, right)| left == right).count();
        let mut path = self.path.parent()?.to_owned();
        path.extend(from[shared..].iter().map(|_| ".."));
        path.extend(&to[shared..]);
        path.is_file().then_some(path)
    }
}

struct Retriever {
    bundler: Bundler,
    root: Option<RootFile>,
}

impl Retrieve for Retriever {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        let path = self.root.as_ref().and_then(|root| root.find_relative(uri));
        let path = path.or_else(|| self.bundler.find_in_directories(uri));
        let path =
            path.ok_or("no local file has it: add the directory that does as a schema directory")?;
        Ok(self.bundler.read_document(&path)?)
    }
}

/// The first file under `directories` for each `$id`. A file that is not JSON has none.
fn index_by_id(directories: &[PathBuf]) -> FilesById {
    let mut files = FilesById::new();
    let entries = directories.iter().flat_map(|path| WalkDir::new(path).sort_by_file_name());
    for path in entries.flatten().map(walkdir::DirEntry::into_path) {
        if path.extension().is_some_and(|extension| extension == "json")
            && let Some(id) =
                input::read_schema(&path).ok().and_then(|schema| resolve_id(&schema, BASE_URI))
        {
            files.entry(id).or_insert(path);
        }
    }
    files
}

fn resolve_id(schema: &Value, base: &str) -> Option<String> {
    let id = schema["$id"].as_str().or(schema["id"].as_str())?.trim_end_matches('#');
    let uri = jsonschema::uri::resolve_against(&Uri::parse(base).ok()?, id).ok()?;
    Some(uri.into_string())
}

fn encode_segment(segment: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b'$');
    utf8_percent_encode(segment, RESERVED).to_string()
}

/// The segments of a URI's path, unless one could lead out of a directory.
fn decode_segments(path: &str) -> Option<Vec<String>> {
    let decode = |segment| {
        let name = percent_decode_str(segment).decode_utf8().ok()?.into_owned();
        let components: Vec<_> = Path::new(&name).components().collect();
        matches!(components[..], [Component::Normal(_)]).then(|| name.clone())
    };
    path.split('/').filter(|segment| !segment.is_empty()).map(decode).collect()
}
