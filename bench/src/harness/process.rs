//! Another run of this program, which takes lines of JSON and answers with such lines.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::measure;

const STOPPED: &str = "a child process has stopped";

/// Dropping it ends the process.
pub(crate) struct Process {
    child: RefCell<Child>,
    answers: RefCell<BufReader<ChildStdout>>,
}

impl Process {
    /// Runs a hidden subcommand on at most so many cores.
    pub(crate) fn start(cores: usize, subcommand: &str) -> Result<Self> {
        let mut command = measure::pinned(cores, std::env::current_exe()?)?;
        command
            .arg(subcommand)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command
            .spawn()
            .context("cannot run taskset; install util-linux")?;
        let answers = BufReader::new(child.stdout.take().context("the child has no output")?);
        Ok(Self {
            child: child.into(),
            answers: answers.into(),
        })
    }

    pub(crate) fn send(&self, message: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(message)?;
        let mut child = self.child.borrow_mut();
        let input = child.stdin.as_mut().context("the child has no input")?;
        writeln!(input, "{line}").context(STOPPED)
    }

    /// Waits for its next [`answer`].
    pub(crate) fn receive<T: DeserializeOwned>(&self) -> Result<T> {
        let mut line = String::new();
        ensure!(self.answers.borrow_mut().read_line(&mut line)? > 0, STOPPED);
        serde_json::from_str::<Result<T, String>>(&line)?.map_err(|error| anyhow!(error))
    }

    /// Ends it at once, as a crash would.
    pub(crate) fn kill(&mut self) {
        _ = self.child.get_mut().kill();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        _ = self.child.get_mut().wait();
    }
}

/// Answers the process that started this one.
pub(crate) fn answer(outcome: Result<impl Serialize>) {
    println!("{}", json!(outcome.map_err(|error| format!("{error:#}"))));
}
