//! The real snarkjs, and the script that drives it.

use std::path::Path;
use std::process::{Command, Stdio};

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub(crate) fn output(command: &mut Command) -> String {
    let ran = command.stdin(Stdio::null()).output();
    let ran = ran.unwrap_or_else(|error| panic!("{command:?} is not installed: {error}"));
    let (said, errors) = (
        String::from_utf8_lossy(&ran.stdout),
        String::from_utf8_lossy(&ran.stderr),
    );
    assert!(ran.status.success(), "{command:?}: {said}{errors}");
    said.into_owned()
}

pub(crate) fn snarkjs(folder: &Path) -> Command {
    let mut command = Command::new("snarkjs");
    command.current_dir(folder);
    command
}

/// `scripts/ceremony.sh`
pub(crate) fn script(folder: &Path) -> Command {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut command = Command::new(root.join("scripts/ceremony.sh"));
    command
        .current_dir(folder)
        .env("SUMAC", env!("CARGO_BIN_EXE_sumac"));
    command
}
