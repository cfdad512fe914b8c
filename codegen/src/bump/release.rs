use std::path::{Path, PathBuf};

use crate::pins::{download, sha256};
use crate::{Error, Pin, Project, Source};

/// A proto to bump to, with what is known of where it comes from.
#[derive(Debug)]
pub struct Release {
    proto: Source,
    file: Option<PathBuf>,
    /// The tag's version and URL.
    upstream: Option<(String, String)>,
    /// The version for the pin, in place of the tag's or one made from the hash.
    pub version: Option<String>,
    /// The URL for the pin, in place of the tag's.
    pub url: Option<String>,
}

impl Release {
    /// Where the A2A project serves its files, each below a tag or commit.
    pub const UPSTREAM: &str = "https://raw.githubusercontent.com/a2aproject/A2A";

    /// Reads the proto from a file.
    pub fn read(file: &Path) -> Result<Self, Error> {
        let (proto, file) = (Source::read(file)?, file.canonicalize().ok());
        Ok(Self { proto, file, upstream: None, version: None, url: None })
    }

    /// Downloads the proto of a tag or commit from a server laid out like [`Self::UPSTREAM`].
    pub fn download(upstream: &str, tag: &str) -> Result<Self, Error> {
        let url = format!("{}/{tag}/specification/a2a.proto", upstream.trim_end_matches('/'));
        let failed = |cause: String| Error::Download { url: url.clone(), cause };
        let bytes = download(&url).map_err(|error| failed(error.to_string()))?;
        let text = String::from_utf8(bytes).map_err(|error| failed(error.to_string()))?;
        let number = tag.strip_prefix('v').filter(|rest| rest.starts_with(char::is_numeric));
        let version = number.unwrap_or(tag).replace('/', "-");
        let proto = Source::new(&file_name(&version), &text);
        Ok(Self { proto, file: None, upstream: Some((version, url)), version: None, url: None })
    }

    /// The proto's text.
    pub fn proto(&self) -> &Source {
        &self.proto
    }

    /// A proto that the project has pinned already keeps its sources. Any other gets none of the
    /// old pin's, which hold another file.
    pub(super) fn pin(&self, project: &Project) -> Result<Pin, Error> {
        let hash = sha256(&self.proto);
        let mut pins = [project.pin(Project::PROTO)?].into_iter().chain(project.pins());
        let known = pins.find(|pin| pin.sha256.eq_ignore_ascii_case(&hash));
        let mut pin = known.cloned().unwrap_or_else(|| {
            let version = format!("draft-{}", &hash[..8]);
            Pin { file: file_name(&version), version, sha256: hash, ..Pin::default() }
        });
        let (tag_version, tag_url) = self.upstream.clone().filter(|_| pin.url.is_none()).unzip();
        if let Some(version) = self.version.clone().or(tag_version) {
            (pin.file, pin.version) = (file_name(&version), version);
        }
        pin.url = self.url.clone().or(tag_url).or(pin.url);
        pin.path = pin.path.or_else(|| self.path_within(&project.root).filter(|_| known.is_none()));
        Ok(pin)
    }

    /// A path outside the checkout means nothing on another machine.
    fn path_within(&self, root: &Path) -> Option<String> {
        let relative = self.file.as_ref()?.strip_prefix(root.canonicalize().ok()?).ok()?;
        let names: Option<Vec<_>> = relative.iter().map(|name| name.to_str()).collect();
        Some(names?.join("/"))
    }
}

fn file_name(version: &str) -> String {
    format!("a2a-{version}.proto")
}
