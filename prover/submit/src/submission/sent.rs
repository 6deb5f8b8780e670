//! Knowing a file by its requests, under whatever name it comes back.

use std::fs::DirBuilder;
use std::path::{self, Path, PathBuf};

use serde_json::{Value, json};
use sumac_client::Error;
use sumac_client::internal::{NewFile, decode_versioned, folder_of, read_file};
use sumac_trace::ServiceId;

use super::Repeat;
use super::log;
use super::reached::Reached;
use crate::RequestFile;

const FORMAT: &str = "sumac-sent";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 10;

/// A small file that says that some requests have gone to a service. It only gives a warning: what
/// keeps a row from running twice is the progress file.
pub struct SentMark {
    fingerprint: [u8; 32],
    progress: Option<PathBuf>,
    /// Beside the wallet, and for a wallet whose folder cannot be written, beside the progress.
    places: Vec<PathBuf>,
}

impl SentMark {
    /// The mark for the requests of `file` at `service`, which need not exist.
    pub fn of(
        file: &RequestFile,
        service: ServiceId,
        wallet: &Path,
        progress: Option<&Path>,
    ) -> Self {
        let name = format!("{service:.16}-{:.32}", hex::encode(file.fingerprint()));
        let wallet = wallet.canonicalize().ok();
        let folders = [
            wallet.map(|wallet| wallet.with_added_extension("sent")),
            progress.map(|progress| folder_of(progress).join(".sumac-sent")),
        ];
        let places = folders.into_iter().flatten();
        Self {
            fingerprint: file.fingerprint(),
            progress: progress.and_then(|progress| path::absolute(progress).ok()),
            places: places.map(|folder| folder.join(&name)).collect(),
        }
    }

    /// Warns if the requests were sent before, and the file's own progress does not know of it.
    pub fn warning(&self, repeat: Repeat) -> Option<String> {
        let place = self.found()?;
        let own = self
            .progress
            .as_deref()
            .filter(|progress| progress.exists());
        // Where the progress is of other requests, `--again` only says that the file has changed.
        let is_meant = own.is_none() && repeat != Repeat::Nothing;
        if is_meant || own.and_then(|own| self.run_in(own)).is_some() {
            return None;
        }
        let bytes = read_file(place, MAX_BYTES).unwrap_or_default();
        let mark: Value = decode_versioned(&bytes, FORMAT, VERSION).unwrap_or_default();
        let (file, progress) = (mark["file"].as_str(), mark["progress"].as_str());
        let is_unfinished = |progress: &&str| {
            self.run_in(progress.as_ref())
                .is_some_and(|run| !run.finished)
        };
        let advice = match progress.filter(is_unfinished) {
            Some(progress) => {
                format!("; that run is not finished, and --progress {progress} goes on with it")
            }
            None if own.is_none() => "; --again says that this is meant".to_owned(),
            None => String::new(),
        };
        Some(format!(
            "the same requests were sent before, from {}, and every row would run again{advice}",
            file.unwrap_or("another file")
        ))
    }

    /// Says how far the file's own progress has come with it, if it has begun.
    pub fn progress_note(&self) -> Option<String> {
        let run = self.run_in(self.progress.as_ref()?)?;
        let answered = run.run.rows - run.rows().saturating_sub(run.answered);
        Some(format!(
            "This file has been submitted: {answered} of its rows have their reply, and {} of those \
             were rejected.",
            run.rejected.len()
        ))
    }

    fn found(&self) -> Option<&PathBuf> {
        self.places.iter().find(|place| place.exists())
    }

    /// The last run in `progress`, if it is of these requests and has signed any.
    fn run_in(&self, progress: &Path) -> Option<Reached> {
        let mut last = None;
        log::peek(progress, Reached::following(&mut last)).ok()?;
        last.filter(|last| last.run.fingerprint == self.fingerprint && !last.gives_way(false))
    }

    /// Notes that they are being sent from `file`, unless an earlier one is noted.
    pub fn leave(&self, file: &Path) -> Result<(), Error> {
        if self.found().is_some() {
            return Ok(());
        }
        let file = path::absolute(file).map_err(Error::io("find", file))?;
        let mark = json!({
            "format": FORMAT,
            "version": VERSION,
            "file": file.to_string_lossy(),
            "progress": self.progress.as_deref().map(Path::to_string_lossy),
        });
        let write = |place: &PathBuf| {
            let mut folder = DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            let made = folder.recursive(true).create(folder_of(place));
            made.map_err(Error::io("create", folder_of(place)))?;
            NewFile::create(place, "a mark")?.write(&mark)
        };
        let mut written = Ok(());
        for place in &self.places {
            written = write(place);
            if written.is_ok() {
                break;
            }
        }
        written
    }
}
