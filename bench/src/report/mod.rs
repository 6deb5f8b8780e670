//! Findings: saved as JSON, and shown as Markdown tables and SVG plots.

mod page;
mod plot;
mod text;

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sumac_primitives::{Backend, Suite};

pub(crate) use self::page::fill_page;
pub(crate) use self::text::{cores, markdown, number};
use crate::{Settings, measure};

const VERSION: u64 = 1;

/// What one experiment found.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub(crate) tables: Vec<Table>,
    pub(crate) targets: Vec<Target>,
}

/// Rows that have a few labels and then a few figures.
#[derive(Serialize, Deserialize)]
pub(crate) struct Table {
    title: String,
    labels: Vec<String>,
    figures: Vec<String>,
    rows: Vec<Row>,
    /// The figures that are drawn as bars. They share a unit, which the title names.
    plotted: Option<Range<usize>>,
}

#[derive(Serialize, Deserialize)]
struct Row {
    labels: Vec<String>,
    figures: Vec<Option<f64>>,
}

fn strings(items: impl IntoIterator<Item: ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

impl Table {
    /// A table with these headings.
    pub(crate) fn new(
        title: &str,
        labels: &[&str],
        figures: impl IntoIterator<Item: ToString>,
    ) -> Self {
        Self {
            title: title.into(),
            labels: strings(labels),
            figures: strings(figures),
            rows: Vec::new(),
            plotted: None,
        }
    }

    pub(crate) fn plotting(self, figures: Range<usize>) -> Self {
        Self {
            plotted: Some(figures),
            ..self
        }
    }

    pub(crate) fn row(
        &mut self,
        labels: &[&str],
        figures: impl IntoIterator<Item: Into<Option<f64>>>,
    ) {
        let figures = figures.into_iter().map(Into::into).collect();
        self.rows.push(Row {
            labels: strings(labels),
            figures,
        });
    }
}

/// A figure that Sumac promises to keep within a bound.
#[derive(Serialize, Deserialize)]
pub(crate) struct Target {
    what: String,
    measured: f64,
    bound: Bound,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

impl Target {
    pub(crate) fn at_least(bound: f64, measured: f64, what: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            measured,
            bound: Bound::AtLeast(bound),
        }
    }

    pub(crate) fn at_most(bound: f64, measured: f64, what: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            measured,
            bound: Bound::AtMost(bound),
        }
    }

    fn is_met(&self) -> bool {
        match self.bound {
            Bound::AtLeast(bound) => self.measured >= bound,
            Bound::AtMost(bound) => self.measured <= bound,
        }
    }
}

/// Findings, with how they were come by.
#[derive(Serialize, Deserialize)]
pub(crate) struct Saved {
    version: u64,
    experiment: String,
    #[serde(default)]
    backend: Backend,
    hash: Suite,
    quick: bool,
    release_build: bool,
    processor: String,
    cores: usize,
    findings: Findings,
}

impl Saved {
    pub(crate) fn new(experiment: &str, settings: &Settings, findings: Findings) -> Self {
        let processor = measure::proc_field("/proc/cpuinfo", "model name");
        Self {
            version: VERSION,
            experiment: experiment.into(),
            backend: settings.backend,
            hash: settings.hash,
            quick: settings.quick,
            release_build: !cfg!(debug_assertions),
            processor: processor.unwrap_or_else(|_| std::env::consts::ARCH.into()),
            cores: measure::cores(),
            findings,
        }
    }

    /// Differs between runs that must not replace each other.
    fn name(&self) -> String {
        let quick = if self.quick { "-quick" } else { "" };
        let backend = self.other_backend().map(|backend| format!("-{backend}"));
        format!(
            "{}-{}{}{quick}",
            self.experiment,
            self.hash,
            backend.unwrap_or_default()
        )
    }

    /// Its backend, unless that is the default.
    fn other_backend(&self) -> Option<Backend> {
        Some(self.backend).filter(|backend| *backend != Backend::default())
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(format!("{}.json", self.name()));
        let json = serde_json::to_string_pretty(self)? + "\n";
        fs::write(&path, json).with_context(|| format!("cannot write {path:?}"))
    }

    /// The results in a folder, of quick runs or of full ones, by name.
    pub(crate) fn read_all(folder: &Path, quick: bool) -> Result<Vec<Self>> {
        let none = || format!("{folder:?} holds no such results; run an experiment first");
        let mut all = Vec::new();
        for entry in fs::read_dir(folder).with_context(none)? {
            let path = entry?.path();
            if path
                .extension()
                .is_some_and(|extension| extension == "json")
            {
                all.push(
                    Self::read(&path)
                        .with_context(|| format!("cannot read {path:?}; delete it"))?,
                );
            }
        }
        all.retain(|saved| saved.quick == quick);
        ensure!(!all.is_empty(), none());
        all.sort_by_key(Self::name);
        Ok(all)
    }

    fn read(path: &Path) -> Result<Self> {
        let json: serde_json::Value = serde_json::from_slice(&fs::read(path)?)?;
        ensure!(
            json["version"] == VERSION,
            "its version is {}, not {VERSION}",
            json["version"]
        );
        let saved: Self = serde_json::from_value(json)?;
        // The name goes into the paths of plots.
        let is_word = saved
            .experiment
            .chars()
            .all(|c| c.is_ascii_lowercase() || c == '-');
        ensure!(is_word, "it names no experiment");
        Ok(saved)
    }
}

#[cfg(test)]
mod tests;
