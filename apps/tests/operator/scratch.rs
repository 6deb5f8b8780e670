//! A scratch folder with a wallet, in which commands and servers run.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{json, sumac};

/// Dropping it is a `kill -9`.
pub(crate) struct Process(pub(crate) Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        json(&mut scratch.sumac(&["wallet", "new", "wallet"]), 0);
        scratch
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn sumac(&self, words: &[&str]) -> Command {
        let mut command = sumac();
        command.current_dir(self.path("")).args(words);
        command
    }

    /// Starts a server, which logs to `log`, and returns what it prints first.
    pub(crate) fn start(&self, command: &mut Command) -> (Process, Value) {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.path("log"));
        command
            .arg("--json")
            .stdout(Stdio::piped())
            .stderr(log.unwrap());
        let (mut process, mut line) = (Process(command.spawn().unwrap()), String::new());
        BufReader::new(process.0.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let started = serde_json::from_str(&line).unwrap_or_else(|_| panic!("{}", self.log()));
        (process, started)
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }
}
