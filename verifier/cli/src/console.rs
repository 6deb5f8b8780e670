//! Results to standard output, everything else to standard error, and the exit status.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use serde_json::Value;

/// The outcome of a command that could do its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Valid = 0,
    Invalid = 1,
    /// Valid so far, but short of what was asked.
    Short = 3,
}

impl Status {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Valid => "valid",
            Self::Invalid => "invalid",
            Self::Short => "short",
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        (status as u8).into()
    }
}

/// A result that ends a command before its own work, as a registry that breaks a rule does. It
/// travels as an error.
#[derive(Debug, thiserror::Error)]
#[error("{text}")]
pub(crate) struct Halt {
    pub(crate) status: Status,
    pub(crate) json: Value,
    pub(crate) text: String,
}

#[derive(Clone, Copy)]
pub(crate) struct Console {
    pub(crate) json: bool,
}

impl Console {
    /// Prints one of the two forms of a result. JSON takes one line.
    pub(crate) fn print(self, json: &Value, text: &str) -> anyhow::Result<()> {
        let shown = if self.json {
            json.to_string()
        } else {
            defused(text.trim_end())
        };
        unless_unread(writeln!(io::stdout(), "{shown}"))
    }

    pub(crate) fn note(self, text: &str) {
        // With standard error gone, there is nowhere to say so.
        let _ = writeln!(io::stderr(), "{}", defused(text.trim_end()));
    }
}

/// A reader that has left, such as `head`, is no error.
pub(crate) fn unless_unread(written: io::Result<()>) -> anyhow::Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Spells out the characters with which text could command a terminal or reorder a line.
fn defused(text: &str) -> String {
    let is_command = |c: char| {
        (c.is_control() && c != '\n')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let spell = |c: char| {
        if is_command(c) {
            c.escape_default().to_string()
        } else {
            c.into()
        }
    };
    text.chars().map(spell).collect()
}

/// `1234567` as `1,234,567`.
pub(crate) fn grouped(number: impl ToString) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// `1 request`, `2 requests`, `2 entries`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    let count_text = grouped(count);
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count_text} {stem}ies"),
        _ => format!("{count_text} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_command_the_terminal() {
        assert_eq!(
            defused("a\u{1b}[2J\r\u{202e}é\n"),
            "a\\u{1b}[2J\\r\\u{202e}é\n"
        );
    }

    #[test]
    fn nouns_agree_with_their_counts() {
        let shown = [(1, "entry"), (2, "entry"), (0, "epoch")].map(|(n, noun)| counted(n, noun));
        assert_eq!(shown, ["1 entry", "2 entries", "0 epochs"]);
    }

    #[test]
    fn numbers_are_grouped_in_threes() {
        let shown = [0, 999, 1000, 123_456, 1_234_567].map(grouped);
        assert_eq!(shown, ["0", "999", "1,000", "123,456", "1,234,567"]);
    }
}
