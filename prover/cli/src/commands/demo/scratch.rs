//! The demo's folder, when the user keeps none.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, process, thread};

use anyhow::{Context as _, Result};
use parking_lot::{Mutex, MutexGuard};
use tokio::runtime::Builder;

use crate::serving::stop_signal;

/// What a shell reports for a command that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;
/// Other threads may add a file while the folder is being removed.
const MAX_REMOVALS: usize = 16;

/// A temporary folder. It goes away when dropped, and at Ctrl-C or SIGTERM, which end the process.
pub(super) struct Scratch {
    path: PathBuf,
    removing: Arc<Mutex<()>>,
}

impl Scratch {
    pub(super) fn new() -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_io().build()?;
        // The signals are caught before there is anything to leave behind.
        let stop = {
            let _inside = runtime.enter();
            stop_signal()?
        };
        let folder = tempfile::Builder::new().prefix("sumac-demo-").tempdir();
        let scratch = Self {
            path: folder.context("cannot make a scratch folder")?.keep(),
            removing: Arc::default(),
        };
        let (path, removing) = (scratch.path.clone(), scratch.removing.clone());
        thread::Builder::new().spawn(move || {
            runtime.block_on(stop);
            // A demo that fails for want of its files waits for this lock, and reports nothing.
            let _until_exit = remove(&path, &removing);
            process::exit(INTERRUPTED);
        })?;
        Ok(scratch)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        drop(remove(&self.path, &self.removing));
    }
}

fn remove<'a>(path: &Path, removing: &'a Mutex<()>) -> MutexGuard<'a, ()> {
    let held = removing.lock();
    for _ in (0..MAX_REMOVALS).take_while(|_| path.exists()) {
        let _ = fs::remove_dir_all(path);
    }
    held
}
