//! What may be a mistake, and may be meant.

use sumac_client::internal::quoted;

/// The most examples that one warning gives.
const MAX_EXAMPLES: usize = 20;

/// A value, and where it stands.
#[derive(Clone)]
pub(crate) struct Example {
    /// None on a command line.
    pub(crate) row: Option<usize>,
    pub(crate) quoted: String,
}

impl Example {
    pub(crate) fn new(row: Option<usize>, text: &str) -> Self {
        let quoted = quoted(text);
        Self { row, quoted }
    }

    /// The value with its row.
    pub(crate) fn placed(&self) -> String {
        match self.row {
            Some(row) => format!("{} (row {row})", self.quoted),
            None => self.quoted.clone(),
        }
    }
}

/// One warning for each cause, however many rows have it.
#[derive(Default)]
pub(crate) struct Warnings(Vec<Warning>);

struct Warning {
    cause: String,
    examples: Vec<String>,
    count: usize,
}

impl Warnings {
    pub(crate) fn add(&mut self, example: String, cause: &str) {
        match self.0.iter_mut().find(|warning| warning.cause == cause) {
            Some(warning) => {
                warning.count += 1;
                let shown = warning.count <= MAX_EXAMPLES;
                warning.examples.extend(shown.then_some(example));
            }
            None => self.0.push(Warning {
                cause: cause.to_owned(),
                examples: vec![example],
                count: 1,
            }),
        }
    }

    pub(crate) fn into_lines(self) -> Vec<String> {
        let lines = self.0.into_iter().map(|warning| {
            let more = match warning.count - warning.examples.len() {
                0 => String::new(),
                more => format!(" and {more} more"),
            };
            format!("{}{more}: {}", warning.examples.join(", "), warning.cause)
        });
        lines.collect()
    }
}
