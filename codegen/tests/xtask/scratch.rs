//! A checkout in a temporary folder, and the outcome of a command run on it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const PINS: &str = "schema/pins.toml";
pub const MESSAGES: &str = "schema/mapping/messages.toml";
pub const LEGACY: &str =
    r#"{"definitions": {"Old": {"type": "object", "properties": {"id": {"type": "string"}}}}}"#;

/// The real checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The proto that a scratch checkout pins.
pub fn proto() -> String {
    let table = fs::read_to_string(repository().join("schema/mapping/states.toml")).unwrap();
    let table: toml_edit::DocumentMut = table.parse().unwrap();
    let states = table["state"].as_table().unwrap().iter().enumerate();
    let states: String =
        states.map(|(number, (name, _))| format!("\n  {name} = {number};")).collect();
    replaced(
        include_str!("fixture/a2a.proto"),
        "own table here.",
        &format!("own table here.{states}"),
    )
}

/// That proto, with each text replaced wherever it stands.
pub fn proto_with(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(proto(), |text, (from, to)| replaced(&text, from, to))
}

#[track_caller]
pub fn replaced(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "there is no {from:?} to replace");
    text.replace(from, to)
}

/// As Notepad saves it.
pub fn windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

pub fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A pin of `text`, whose file is `NAME.txt`.
pub fn pin(name: &str, text: &str, sources: &str) -> String {
    format!(
        "[{name}]\nversion = \"1\"\nfile = \"{name}.txt\"\nsha256 = \"{}\"\n{sources}\n",
        sha256(text)
    )
}

pub struct Scratch(TempDir);

impl Scratch {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A checkout of the small protocol, whose pinned files are in `upstream/`. No pin has a URL.
    pub fn new() -> Self {
        let scratch = Self::empty();
        scratch.copy("schema");
        scratch.write(MESSAGES, include_str!("fixture/messages.toml"));
        scratch.write("schema/mapping/operations.toml", include_str!("fixture/operations.toml"));
        scratch.write("schema/wire.toml", include_str!("fixture/wire.toml"));
        scratch.write("upstream/a2a-legacy.txt", LEGACY);
        scratch.pin_proto(&proto());
        scratch
    }

    /// The same, after `codegen`.
    pub fn generated() -> Self {
        let scratch = Self::new();
        scratch.xtask(&["codegen"]).exits(0);
        scratch
    }

    pub fn pin_proto(&self, proto: &str) {
        self.write("upstream/a2a.txt", proto);
        self.pin_from(proto, "path = \"upstream/a2a.txt\"");
    }

    pub fn pin_from(&self, proto: &str, sources: &str) {
        let legacy = pin("a2a-legacy", LEGACY, "path = \"upstream/a2a-legacy.txt\"");
        self.write(
            PINS,
            &format!("# The protocol.\n{}\n# Its past.\n{legacy}", pin("a2a", proto, sources)),
        );
    }

    /// Copies a file or folder of the real checkout, without build output or history.
    pub fn copy(&self, path: &str) {
        let from = repository().join(path);
        if from.is_file() {
            fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
            fs::write(self.path(path), fs::read(from).unwrap()).unwrap();
            return;
        }
        for entry in fs::read_dir(from).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            if name != "target" && !name.starts_with('.') {
                self.copy(&format!("{path}/{name}"));
            }
        }
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Returns the absolute path.
    pub fn write(&self, path: &str, text: &str) -> String {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path.into_os_string().into_string().unwrap()
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        self.write(path, &replaced(&self.read(path), from, to));
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, &(self.read(path) + text));
    }

    pub fn remove(&self, path: &str) {
        let path = self.path(path);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }

    /// The text of every file below a folder, by its path from the root.
    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(self.path(folder)).unwrap() {
            let path = format!("{folder}/{}", entry.unwrap().file_name().to_str().unwrap());
            if self.path(&path).is_dir() {
                files.extend(self.files(&path));
            } else {
                files.insert(path.clone(), self.read(&path));
            }
        }
        files
    }

    /// `xtask` on this checkout, without the caller's mirror or proxy.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = xtask(self.root(), arguments);
        command.current_dir(self.root()).env_remove("A2A_FORGE_MIRROR");
        command.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
        command
    }

    pub fn xtask(&self, arguments: &[&str]) -> Run {
        run(&mut self.command(arguments))
    }
}

pub fn xtask(root: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    command.args(arguments).arg("--root").arg(root).env("NO_COLOR", "1");
    command
}

pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { code: output.status.code(), stdout, stderr }
}

pub struct Run {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.has(text), "no {text:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.has(text), "{text:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    fn has(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

/// The number of the first line that holds `needle`.
#[track_caller]
pub fn line_of(text: &str, needle: &str) -> usize {
    1 + text.lines().position(|line| line.contains(needle)).expect(needle)
}
