//! From text to leaves and back, by a schema.

pub(crate) mod json;
pub(crate) mod names;
pub(crate) mod number;
mod reader;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub(crate) mod time;

use std::fmt;

use serde_json::{Map, Value};
use sumac_primitives::{Address, Code, Fr, Member, TableSchema};

pub use self::json::value_to_json;
use self::names::Names;
use crate::error::quoted;
use crate::name::is_invisible;
use crate::{Error, Wallet};

/// A method's arguments, or a program's parameters, read from text.
#[derive(Clone, Default)]
pub struct Arguments {
    leaves: Vec<Fr>,
    /// The blindings that were left out: each one's name, and its position among the leaves.
    drawn: Vec<(String, usize)>,
}

impl Arguments {
    /// Reads a value for each of `members` from pairs of a name and its text, as `sumac call` does.
    ///
    /// An address may be a name in `wallet`. A struct, tuple or array is written as JSON. A
    /// blinding that is left out is drawn at random, and an option is none. A number that is
    /// ambiguous or too large for its type is refused, never rounded or reduced.
    pub fn parse<'a>(
        members: &[Member],
        values: impl IntoIterator<Item = (&'a str, &'a str)>,
        wallet: Option<&Wallet>,
    ) -> Result<Self, Error> {
        let values: Vec<_> = values.into_iter().collect();
        Ok(Self::read(members, &values, &mut Names::new(wallet))?)
    }

    #[doc(hidden)]
    pub fn read(
        members: &[Member],
        values: &[(&str, &str)],
        lookup: &mut dyn Lookup,
    ) -> Result<Self, Problem> {
        let mut read = reader::read(members, values, lookup)?;
        // A file holds a million of these.
        read.leaves.shrink_to_fit();
        read.drawn.shrink_to_fit();
        Ok(read)
    }

    /// The leaves, in the schema's order.
    pub fn leaves(&self) -> &[Fr] {
        &self.leaves
    }

    /// The blindings that were drawn at random, by name. Keep them: nothing else opens what they
    /// hide.
    pub fn drawn(&self) -> Map<String, Value> {
        self.drawn_in(&self.leaves)
    }

    /// As [`Self::drawn`], for the `leaves` of an earlier reading of the same text.
    #[doc(hidden)]
    pub fn drawn_in(&self, leaves: &[Fr]) -> Map<String, Value> {
        let text = |at: usize| leaves.get(at).map(|leaf| json::field_to_text(*leaf));
        self.drawn
            .iter()
            .map(|(name, at)| (name.clone(), text(*at).into()))
            .collect()
    }

    /// The leaves that the text gave, and `None` for each that was drawn.
    #[doc(hidden)]
    pub fn given(&self) -> impl Iterator<Item = Option<Fr>> {
        let is_given = |at| self.drawn.iter().all(|(_, drawn)| *drawn != at);
        self.leaves
            .iter()
            .enumerate()
            .map(move |(at, leaf)| is_given(at).then_some(*leaf))
    }
}

impl fmt::Debug for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Arguments(private)")
    }
}

/// What is wrong with one named value.
#[derive(Debug)]
pub struct Problem {
    /// The value's name.
    pub name: String,
    /// What is wrong.
    pub cause: String,
}

impl Problem {
    /// A problem with the value `name`.
    pub fn new(name: &str, cause: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            cause: cause.into(),
        }
    }
}

#[doc(hidden)]
impl From<Problem> for Error {
    fn from(Problem { name, cause }: Problem) -> Self {
        Self::Input(format!("{}: {cause}", quoted(&name)))
    }
}

/// Reads the values whose meaning may hang on others of their command or file.
pub trait Lookup {
    /// The digits of the integer at `path`, whose `text` has no sign. The error completes a
    /// sentence that starts with the text.
    fn digits(&mut self, path: &str, text: &str) -> Result<String, String>;

    /// The address of a name.
    fn address(&mut self, name: &str) -> Result<Address, String>;

    /// A code.
    fn code(&mut self, text: &str) -> Result<Code, String>;
}

impl Lookup for Names<'_> {
    fn digits(&mut self, _: &str, text: &str) -> Result<String, String> {
        number::digits(text).map_err(|fault| fault.to_string())
    }

    fn address(&mut self, name: &str) -> Result<Address, String> {
        Ok(self.holder(name)?.public_key().address())
    }

    fn code(&mut self, text: &str) -> Result<Code, String> {
        Names::code(self, text)
    }
}

/// A name without what people vary: `May rest` is `may_rest`.
pub fn loosely(name: &str) -> String {
    let kept = name
        .chars()
        .filter(|c| !is_blank(*c) && !matches!(c, '_' | '-'));
    kept.flat_map(char::to_lowercase).collect()
}

/// The position of `name` among `names`: its exact spelling, or else its only loose match.
pub fn position<'a>(names: impl Iterator<Item = &'a str> + Clone, name: &str) -> Option<usize> {
    names.clone().position(|known| known == name).or_else(|| {
        let name = loosely(name);
        let mut alike = names
            .enumerate()
            .filter(|(_, known)| loosely(known) == name);
        alike
            .next()
            .filter(|_| alike.next().is_none())
            .map(|(at, _)| at)
    })
}

/// The position of the table that goes by `wanted`: one of `names`, or else a tag.
pub fn table_position(tables: &[TableSchema], names: &[String], wanted: &str) -> Option<usize> {
    let by_tag = || tables.iter().position(|it| wanted.parse() == Ok(it.tag));
    position(names.iter().map(String::as_str), wanted).or_else(by_tag)
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || is_invisible(c)
}

/// Text without the blanks around it, or the `="…"` that keeps a spreadsheet from changing it.
pub fn trimmed(text: &str) -> &str {
    let text = text.trim_matches(is_blank);
    text.strip_prefix("=\"")
        .and_then(|text| text.strip_suffix('"'))
        .unwrap_or(text)
}
