//! The real snarkjs, and the script that drives it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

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

/// A PATH on which `snarkjs` runs these shell commands. They find the real one under its name.
pub(crate) fn stand_in(folder: &Path, commands: &str) -> String {
    let (bin, path) = (folder.join("bin"), env::var("PATH").unwrap());
    fs::create_dir_all(&bin).unwrap();
    let program = bin.join("snarkjs");
    fs::write(
        &program,
        format!("#!/bin/sh\nPATH=${{PATH#*:}}\n{commands}\n"),
    )
    .unwrap();
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    format!("{}:{path}", bin.display())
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
