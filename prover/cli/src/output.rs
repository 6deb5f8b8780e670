//! Text on its way to a terminal.

use std::io::{self, Write};
use std::process::ExitCode;

/// Escapes what a terminal would obey rather than show. Names and messages come from files and
/// from servers. The escapes are JSON's, so that a line of JSON keeps its meaning.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && c != '\n') {
            shown.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A number with its noun.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn to_stderr(text: &str) {
    // If standard error is closed there is nobody left to tell.
    let _ = write_to_stderr(text);
}

fn write_to_stderr(text: &str) -> io::Result<()> {
    writeln!(io::stderr(), "{}", printable(text))
}

/// Prints the error that ended a command, with its causes. Returns whether that could be done.
pub(crate) fn report(error: &anyhow::Error, json: bool) -> bool {
    let message = describe(error);
    let line = match json {
        true => serde_json::json!({ "error": message }).to_string(),
        false => format!("error: {message}"),
    };
    write_to_stderr(&line).is_ok()
}

/// Whether printing failed only because the reader has left, as `head` does.
pub(crate) fn is_unread(error: &anyhow::Error) -> bool {
    error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe)
}

/// The status of a command that prints a list, and may stop once nobody reads on.
pub(crate) fn unless_unread(listed: anyhow::Result<()>) -> anyhow::Result<ExitCode> {
    match listed {
        Err(error) if !is_unread(&error) => Err(error),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Joins the chain of causes, without those that an outer message already quotes.
fn describe(error: &anyhow::Error) -> String {
    let mut message = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_shown_and_not_obeyed() {
        assert_eq!(
            printable("a\x1b[2J\r\u{202e}é\n"),
            "a\\u001b[2J\\u000d\\u202eé\n"
        );
    }

    #[test]
    fn a_cause_is_named_once() {
        let error = anyhow::anyhow!("disk full")
            .context("write: disk full")
            .context("no backup");
        assert_eq!(describe(&error), "no backup: write: disk full");
    }
}
