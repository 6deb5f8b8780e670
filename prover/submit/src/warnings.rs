//! What may be a mistake, and may be meant.

use std::fmt;

use sumac_client::internal::quoted;

/// The most examples that one warning gives.
const MAX_EXAMPLES: usize = 20;

/// A value, and where it stands.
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
}

impl fmt::Display for Example {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.quoted)?;
        self.row.map_or(Ok(()), |row| write!(f, " (row {row})"))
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
    pub(crate) fn add(&mut self, example: impl fmt::Display, cause: &str) {
        match self.0.iter_mut().find(|warning| warning.cause == cause) {
            Some(warning) => {
                warning.count += 1;
                let is_shown = warning.count <= MAX_EXAMPLES;
                (warning.examples).extend(is_shown.then(|| example.to_string()));
            }
            None => self.0.push(Warning {
                cause: cause.to_owned(),
                examples: vec![example.to_string()],
                count: 1,
            }),
        }
    }

    /// Warns of a whole row.
    pub(crate) fn add_row(&mut self, row: usize, cause: &str) {
        self.add(format_args!("row {row}"), cause);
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
