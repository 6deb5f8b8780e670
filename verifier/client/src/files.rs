//! Reading files of bounded size, and making files that appear whole or not at all.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::Error;

/// Reads a file that may hold at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(Error::io("read", path))?;
    if bytes.len() as u64 > limit {
        return Err(Error::file(
            path,
            format!("this kind of file holds at most {limit} bytes"),
        ));
    }
    Ok(bytes)
}

/// Decodes JSON whose `format` and `version` must be these. Errors quote nothing of it.
pub fn decode_versioned<T: DeserializeOwned>(
    bytes: &[u8],
    format: &str,
    version: u32,
) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Label {
        format: String,
        version: u32,
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let label = serde_json::from_slice::<Label>(bytes)
        .ok()
        .filter(|label| label.format == format);
    let found = label.ok_or_else(|| format!("this is not a {format} file, or it is damaged"))?;
    if found.version != version {
        return Err(unknown_version(found.version, version));
    }
    serde_json::from_slice(bytes).map_err(|_| format!("this {format} file is damaged"))
}

/// The message for a file of a later release.
pub fn unknown_version(found: impl std::fmt::Display, known: u32) -> String {
    format!("the file has version {found}, and this build reads version {known}; use a newer Sumac")
}

/// A file that only its owner can read, and that gets its name once it is durable.
#[derive(Debug)]
pub struct Draft(NamedTempFile);

impl Draft {
    /// An empty draft in the folder of `path`.
    pub fn beside(path: &Path) -> io::Result<Self> {
        // `tempfile` creates with mode 0600. Its errors name the draft, which means nothing to users.
        let draft = tempfile::Builder::new()
            .prefix(".sumac-")
            .tempfile_in(folder_of(path));
        draft.map(Self).map_err(|error| error.kind().into())
    }

    /// Writes the file, unless `path` exists.
    pub fn publish(mut self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)?;
        self.0.as_file().sync_all()?;
        self.0
            .persist_noclobber(path)
            .map_err(|failure| failure.error)?;
        sync_name(path)
    }
}

/// A path that is free and can be written, for a file that appears once it is whole.
#[derive(Debug)]
pub struct NewFile {
    path: PathBuf,
    draft: Draft,
}

impl NewFile {
    /// `what` is to go into it, as in "a receipt".
    pub fn create(path: &Path, what: &str) -> Result<Self, Error> {
        if path.symlink_metadata().is_ok() {
            let problem =
                format!("this file exists, and {what} never replaces one; choose another name");
            return Err(Error::file(path, problem));
        }
        Ok(Self {
            draft: Draft::beside(path).map_err(Error::io("create", path))?,
            path: path.to_owned(),
        })
    }

    /// Writes the file, unless its path has been taken meanwhile.
    pub fn write(self, json: &serde_json::Value) -> Result<(), Error> {
        self.write_text(&format!("{json:#}\n"))
    }

    /// As [`Self::write`], for a file that is no JSON.
    pub fn write_text(self, text: &str) -> Result<(), Error> {
        (self.draft.publish(&self.path, text.as_bytes())).map_err(Error::io("write", &self.path))
    }
}

/// Makes the name of a new file or folder durable, which a sync of its contents does not.
pub fn sync_name(path: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder_of(path))?.sync_all()?;
    }
    Ok(())
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
