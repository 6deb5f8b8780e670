//! What every command is handed.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Context as _, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use sumac_circuits::Program;

use crate::output;

const TICK: Duration = Duration::from_millis(120);

/// The programs of this binary, and the way to the user.
pub(crate) struct Context {
    programs: Vec<Program>,
    json: bool,
}

impl Context {
    pub(crate) fn new(programs: Vec<Program>, json: bool) -> Self {
        Self { programs, json }
    }

    /// Every program of this binary. Several versions may share a name.
    pub(crate) fn programs(&self) -> &[Program] {
        &self.programs
    }

    /// The program with this name; of several versions, the last.
    pub(crate) fn program(&self, name: &str) -> Result<&Program> {
        let found = self.programs.iter().rfind(|program| program.name() == name);
        found.with_context(|| {
            let names: Vec<_> = self.programs.iter().map(Program::name).collect();
            format!(
                "there is no program {name:?}; choose from {}",
                names.join(", ")
            )
        })
    }

    /// Whether the user asked for JSON.
    pub(crate) fn json(&self) -> bool {
        self.json
    }

    /// Prints a result to standard output: `value` as one line under `--json`, otherwise `text`.
    pub(crate) fn print(&self, value: &impl Serialize, text: impl AsRef<str>) -> Result<()> {
        let line = if self.json {
            serde_json::to_string(value)?
        } else {
            text.as_ref().to_owned()
        };
        writeln!(io::stdout(), "{}", output::printable(&line))
            .context("cannot write to standard output")
    }

    /// Tells the user something that is no result, on standard error.
    pub(crate) fn note(&self, text: impl AsRef<str>) {
        output::to_stderr(text.as_ref());
    }

    /// As [`Self::note`], of what may be a mistake.
    pub(crate) fn warn(&self, text: &str) {
        self.note(format!("warning: {text}"));
    }

    /// A bar of `steps` steps. It shows only on a terminal, and goes away when dropped.
    pub(crate) fn bar(&self, message: impl Into<String>, steps: u64) -> ProgressBar {
        let template = "{spinner} {msg} [{bar:30}] {pos}/{len} ({elapsed})";
        styled(ProgressBar::new(steps), template, message.into())
    }

    /// As [`Self::bar`], for work of unknown length.
    pub(crate) fn spinner(&self, message: impl Into<String>) -> ProgressBar {
        styled(
            ProgressBar::new_spinner(),
            "{spinner} {msg} ({elapsed})",
            message.into(),
        )
    }

    /// Runs asynchronous work to its end, on a runtime of its own.
    pub(crate) fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::runtime::Runtime::new()
            .context("cannot start threads")?
            .block_on(work)
    }
}

fn styled(bar: ProgressBar, template: &str, message: String) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = bar
        .with_style(style.progress_chars("=> "))
        .with_message(message)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(TICK);
    }
    bar
}
