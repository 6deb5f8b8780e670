//! Knowing a file by its requests, under whatever name it comes back.

use std::fs::DirBuilder;
use std::path::{self, Path, PathBuf};

use serde_json::{Value, json};
use sumac_client::Error;
use sumac_client::internal::{NewFile, decode_versioned, folder_of, read_file};
use sumac_trace::ServiceId;

use crate::RequestFile;

const FORMAT: &str = "sumac-sent";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 10;

/// A small file that says that some requests have gone to a service. It only gives a warning: what
/// keeps a row from running twice is the progress file.
pub struct SentMark {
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
            places: places.map(|folder| folder.join(&name)).collect(),
        }
    }

    /// The file from which the same requests were sent, if they were.
    pub fn earlier(&self) -> Option<String> {
        let place = self.places.iter().find(|place| place.exists())?;
        let bytes = read_file(place, MAX_BYTES).unwrap_or_default();
        let mark: Value = decode_versioned(&bytes, FORMAT, VERSION).unwrap_or_default();
        Some(mark["file"].as_str().unwrap_or("another file").to_owned())
    }

    /// Notes that they are being sent from `file`, unless an earlier one is noted.
    pub fn leave(&self, file: &Path) -> Result<(), Error> {
        if self.earlier().is_some() {
            return Ok(());
        }
        let file = path::absolute(file).map_err(Error::io("find", file))?;
        let mark = json!({ "format": FORMAT, "version": VERSION, "file": file.to_string_lossy() });
        let write = |place: &PathBuf| {
            let mut folder = DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            let made = folder.recursive(true).create(folder_of(place));
            made.map_err(Error::io("create", folder_of(place)))?;
            NewFile::create(place, "a mark")?.write(&mark)
        };
        (self.places.iter()).fold(Err(Error::file(&file, "no place for it")), |left, place| {
            left.or_else(|_| write(place))
        })
    }
}
