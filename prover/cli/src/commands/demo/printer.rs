//! How the demo speaks.

use std::cell::Cell;

use anyhow::Result;

use crate::context::Context;

const INDENT: &str = "   ";
const WIDTH: usize = 80;
const CALL_WIDTH: usize = 44;

/// Prints the story: as the result, or beside it when the result is JSON.
pub(super) struct Printer<'a> {
    pub(super) context: &'a Context,
    chapters: Cell<u32>,
    is_silent: bool,
}

impl<'a> Printer<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        Self {
            context,
            chapters: Cell::new(0),
            is_silent: false,
        }
    }

    /// One for what happens behind the scenes.
    pub(super) fn silent(&self) -> Self {
        Self {
            is_silent: true,
            ..Self::new(self.context)
        }
    }

    pub(super) fn chapter(&self, title: &str, about: &str) -> Result<()> {
        let number = self.chapters.get() + 1;
        self.chapters.set(number);
        let gap = if number > 1 { "\n" } else { "" };
        self.line(&format!(
            "{gap}{number}. {title}\n{}",
            wrap(about, INDENT, INDENT)
        ))
    }

    /// A paragraph that says what comes next.
    pub(super) fn say(&self, text: &str) -> Result<()> {
        self.line(&format!("\n{}", wrap(text, INDENT, INDENT)))
    }

    /// Something that has just happened.
    pub(super) fn fact(&self, text: impl AsRef<str>) -> Result<()> {
        self.line(&wrap(text.as_ref(), "   * ", "     "))
    }

    /// A request and its outcome: on one line if they fit.
    pub(super) fn exchange(&self, place: &str, call: &str, outcome: &str) -> Result<()> {
        let line = format!("{INDENT}{place} {call:<CALL_WIDTH$} -> {outcome}");
        if line.len() <= WIDTH {
            return self.line(&line);
        }
        let margin = format!("{INDENT}{}   ", " ".repeat(place.len()));
        self.line(&wrap(call, &format!("{INDENT}{place} "), &margin))?;
        self.line(&wrap(
            outcome,
            &format!("{margin}-> "),
            &format!("{margin}   "),
        ))
    }

    /// A line that keeps its spacing.
    pub(super) fn row(&self, text: &str) -> Result<()> {
        self.line(&format!("{INDENT}{text}"))
    }

    fn line(&self, text: &str) -> Result<()> {
        match (self.is_silent, self.context.json()) {
            (true, _) => {}
            (_, true) => self.context.note(text),
            _ => self.context.print(&(), text)?,
        }
        Ok(())
    }
}

fn wrap(text: &str, first: &str, later: &str) -> String {
    let mut lines = Vec::<String>::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            Some(_) => lines.push(format!("{later}{word}")),
            None => lines.push(format!("{first}{word}")),
        }
    }
    lines.join("\n")
}

/// The start of a hash or an address, which is enough to tell it from others.
pub(super) fn short(text: impl ToString) -> String {
    format!("{:.12}…", text.to_string())
}

/// A name from a story, as part of a file's.
pub(super) fn file_name(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "-")
}
