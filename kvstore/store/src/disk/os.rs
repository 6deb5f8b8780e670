//! What the real disk and the simulated one both ask of the operating system.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};

const FILE_MODE: u32 = 0o600;

/// Options to read and write a file that only its owner may open.
pub(super) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).mode(FILE_MODE);
    options
}

/// Fills `buffer` unless the file ends first, and returns the count.
pub(super) fn read_fully(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read_at(&mut buffer[filled..], offset + filled as u64) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// Asks that the next reads come from the medium, whose decay a cached page would hide.
pub(super) fn forget_cached(_file: &File) {
    #[cfg(target_os = "linux")]
    let _only_advice = rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::DontNeed);
}
