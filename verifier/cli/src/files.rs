//! Small files: read within a bound, and written whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use sumac_client::internal::{self, folder_of};
use sumac_trace::{Evidence, Verifier};

use crate::console::Console;

/// Far above any checkpoint, evidence or network file.
const MAX_SMALL_FILE: u64 = 4 << 20;

pub(crate) fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let bytes = start_of(path, MAX_SMALL_FILE + 1)
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MAX_SMALL_FILE,
        "{} is over {MAX_SMALL_FILE} bytes long; check the name, and the order of the arguments",
        path.display()
    );
    Ok(bytes)
}

fn start_of(path: &Path, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Refuses, before any long work, a path that cannot be written, or that holds a file which does
/// not start with `own`. A slip of the hand must not cost a trace or a receipt.
pub(crate) fn check_replaceable(path: &Path, own: &[u8]) -> anyhow::Result<()> {
    let cannot = || format!("cannot write {}", path.display());
    if let Ok(found) = fs::metadata(path) {
        let is_own = || start_of(path, own.len() as u64).is_ok_and(|start| start == own);
        ensure!(
            found.is_file() && (found.len() == 0 || is_own()),
            "{} exists and holds something else; choose another name",
            path.display()
        );
    }
    tempfile::tempfile_in(folder_of(path))
        .map(drop)
        .with_context(cannot)
}

/// Replaces the file at `path` atomically and durably.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let write = || {
        let mut builder = tempfile::Builder::new();
        // Nothing here is secret, so the user's umask decides.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut draft = builder.tempfile_in(folder_of(path))?;
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        sync_name(path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Makes the name of a new file durable, wherever that can be done: a folder that may only be
/// written to cannot be synced, and nor can those of some file systems.
pub(crate) fn sync_name(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    internal::sync_name(path).or_else(|error| match error.kind() {
        InvalidInput | PermissionDenied | Unsupported => Ok(()),
        _ => Err(error),
    })
}

/// Makes a folder and those above it that are missing, durably.
pub(crate) fn create_folder(path: &Path) -> anyhow::Result<()> {
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
    let missing: Vec<&Path> = path.ancestors().take_while(is_missing).collect();
    fs::create_dir_all(path)
        .and_then(|()| missing.into_iter().try_for_each(sync_name))
        .with_context(|| format!("cannot create {}", path.display()))
}

/// Writes evidence if a file was asked for, and returns a line that says so, or how to ask.
pub(crate) fn keep_evidence(evidence: &Evidence, path: Option<&Path>) -> anyhow::Result<String> {
    keep(
        &evidence.to_bytes(),
        path,
        "sumac-verify evidence FILE --service ID",
    )
}

/// The same for evidence of any kind, which the command `check` takes.
pub(crate) fn keep(bytes: &[u8], path: Option<&Path>, check: &str) -> anyhow::Result<String> {
    let Some(path) = path else {
        return Ok("Add --evidence FILE to write evidence that anyone can check.".into());
    };
    // Other evidence is never replaced: it may be the only copy.
    check_replaceable(path, bytes)?;
    replace(path, bytes)?;
    let check = check.replace("FILE", &path.display().to_string());
    Ok(format!("Wrote the evidence. Anyone can check it: {check}"))
}

/// Writes the evidence of a fork that `verifier` has met, if any, and says so.
pub(crate) fn keep_fork(
    verifier: &Verifier<impl Read>,
    path: Option<&Path>,
    console: Console,
) -> anyhow::Result<()> {
    if let Some(evidence) = verifier.fork() {
        let next = keep_evidence(evidence, path)?;
        console.note(&format!("The operator signed both histories. {next}"));
    }
    Ok(())
}
