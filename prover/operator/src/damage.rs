//! Files that are not as they were written, and what mends each.

use std::fmt;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sumac_kvstore::Error::{Damaged, Invalid, Io, UnknownVersion};

use crate::{Error, Result};

/// A file that is changed, cut short, missing, or from somewhere else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Damage {
    /// The file.
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    /// Where and how.
    pub detail: String,
    /// What mends it.
    pub remedy: Remedy,
}

fn as_text<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&path.display())
}

/// What mends a damaged file, from the least to the most trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Remedy {
    /// The service makes it again when it starts.
    Restart,
    /// A good copy of that one file does. No request is lost with it.
    Replace,
    /// The service cannot go on from this folder.
    Restore,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let advice = match self.remedy {
            Remedy::Restart => "the service's next start mends it",
            Remedy::Replace => "put a good copy of it in its place",
            Remedy::Restore => "go on from a copy of the service in which it is whole",
        };
        write!(f, "{:?} is damaged: {}; {advice}", self.path, self.detail)
    }
}

impl From<Damage> for Error {
    fn from(Damage { path, detail, .. }: Damage) -> Self {
        Self::damaged(&path, detail)
    }
}

/// The damage that `look` finds twice in the folder `root` of some other server.
pub fn damage_in(root: &Path, look: impl Fn() -> sumac_kvstore::Findings) -> Result<Vec<Damage>> {
    Ok(Findings::confirmed(|found| found.note_store(root, look()))?.0)
}

/// The damage found so far, once for each file.
#[derive(Default)]
pub(crate) struct Findings(pub(crate) Vec<Damage>);

impl Findings {
    /// Takes the outcome of reading the file at `path`. A failing disk is an error here,
    /// unless the service can do without the file.
    pub(crate) fn note<T>(
        &mut self,
        path: &Path,
        remedy: Remedy,
        outcome: Result<T>,
    ) -> Result<Option<T>> {
        let (path, detail) = match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(Error::Store(Damaged { path, detail })) => (path, detail),
            Err(Error::Store(UnknownVersion { path, version })) => {
                let detail = format!("it claims format version {version}, as a later Sumac might");
                (path, detail)
            }
            Err(Error::Stale { path, detail }) => {
                (path, format!("it is ahead of the journal ({detail})"))
            }
            Err(Error::Store(Io(error))) if error.kind() == NotFound => {
                (path.to_owned(), "it is missing".into())
            }
            Err(Error::Store(Io(error))) if remedy == Remedy::Replace => {
                (path.to_owned(), error.to_string())
            }
            Err(Error::Invalid(_) | Error::Store(Invalid(_))) => {
                (path.to_owned(), "it is not such a file".into())
            }
            Err(error) => return Err(error),
        };
        self.add(Damage {
            path,
            detail,
            remedy,
        });
        Ok(None)
    }

    /// As [`Self::note`], for errors that name their own files, under `folder`.
    pub(crate) fn note_all(
        &mut self,
        folder: &Path,
        remedy: Remedy,
        errors: impl IntoIterator<Item = impl Into<Error>>,
    ) -> Result<()> {
        let note = |error: Error| self.note::<()>(folder, remedy, Err(error)).map(drop);
        errors.into_iter().map(Into::into).try_for_each(note)
    }

    /// As [`Self::note_all`], for what a store has found under `folder`.
    pub(crate) fn note_store(
        &mut self,
        folder: &Path,
        found: sumac_kvstore::Findings,
    ) -> Result<()> {
        self.note_all(folder, Remedy::Restore, found.vital)?;
        self.note_all(folder, Remedy::Restart, found.spare)
    }

    fn add(&mut self, damage: Damage) {
        match self.0.iter_mut().find(|known| known.path == damage.path) {
            Some(known) if known.remedy < damage.remedy => *known = damage,
            Some(_) => {}
            None => self.0.push(damage),
        }
    }

    /// Whether `path` is damaged, or lies in a folder that is.
    pub(crate) fn cover(&self, path: &Path) -> bool {
        self.0.iter().any(|damage| path.starts_with(&damage.path))
    }

    /// What `look` finds twice. Beside a running service, one look may meet a write half done.
    pub(crate) fn confirmed(look: impl Fn(&mut Self) -> Result<()>) -> Result<Self> {
        let (mut first, mut second) = (Self::default(), Self::default());
        look(&mut first)?;
        if !first.0.is_empty() {
            look(&mut second)?;
            second.0.retain(|damage| first.cover(&damage.path));
        }
        Ok(second)
    }
}
