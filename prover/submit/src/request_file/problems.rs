//! What is wrong with a file, by row and column.

use std::collections::HashSet;

use super::limits::MAX_PROBLEMS;

const MAX_SHOWN: usize = 20;

#[derive(Default)]
pub(super) struct Problems {
    shown: Vec<String>,
    count: usize,
    /// The labels of the columns that are refused as a whole.
    columns: HashSet<String>,
    /// The problems in those after each one's first.
    repeats: usize,
}

impl Problems {
    pub(super) fn in_row(&mut self, row: usize, cause: &str) {
        self.add(format!("row {row}: {cause}"));
    }

    pub(super) fn in_cell(&mut self, row: usize, label: &str, cause: &str) {
        self.add(in_cell(row, label, cause));
    }

    /// As [`Self::in_cell`], for what is wrong in every row, and is said once.
    pub(super) fn in_column(&mut self, row: usize, label: &str, cause: impl FnOnce() -> String) {
        if self.columns.insert(label.to_owned()) {
            self.in_cell(row, label, &cause());
        } else {
            self.repeats += 1;
        }
    }

    /// As [`Self::in_cell`], but before the others, which it may explain.
    pub(super) fn first(&mut self, row: usize, label: &str, cause: &str) {
        self.count += 1;
        self.shown.insert(0, in_cell(row, label, cause));
    }

    fn add(&mut self, problem: String) {
        self.count += 1;
        if self.shown.len() < MAX_SHOWN {
            self.shown.push(problem);
        }
    }

    /// Whether reading on would only keep the user waiting.
    pub(super) fn are_too_many(&self) -> bool {
        self.count + self.repeats >= MAX_PROBLEMS
    }

    pub(super) fn verdict(mut self) -> Result<(), String> {
        let least = if self.are_too_many() { "at least " } else { "" };
        match self.count - self.shown.len() {
            0 if self.shown.is_empty() => return Ok(()),
            0 => {}
            more => self.shown.push(format!("and {least}{more} more")),
        }
        Err(format!(
            "nothing was sent, because of\n  {}",
            self.shown.join("\n  ")
        ))
    }
}

fn in_cell(row: usize, label: &str, cause: &str) -> String {
    format!("row {row}, column {label}: {cause}")
}
