//! The flags that say how to read values and request files.

use sumac_submit::{Encoding, ReadOptions, Units};

/// The digits of the largest integer, less one.
const MAX_DECIMALS: usize = 38;

/// How amounts are written.
#[derive(clap::Args)]
pub(crate) struct UnitArgs {
    /// Scale this column or argument by N decimals, exactly: with amount=2, 12.50 is sent as 1250.
    /// May be repeated
    #[arg(long, value_name = "COLUMN=N", value_parser = decimals)]
    decimals: Vec<(String, usize)>,

    /// The mark that sets off decimals, for numbers such as 1,234 that could mean two things
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    decimal_mark: Option<String>,
}

impl UnitArgs {
    pub(crate) fn units(&self) -> Units {
        Units {
            decimals: self.decimals.clone(),
            point: (self.decimal_mark.as_ref()).and_then(|mark| mark.chars().next()),
        }
    }
}

/// What the user knows about a request file.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading the file")]
pub(crate) struct FileArgs {
    #[command(flatten)]
    units: UnitArgs,

    /// The encoding of a file with no byte order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "LABEL", value_parser = encoding)]
    encoding: Option<&'static Encoding>,

    /// Give a column this value in every row that lacks it. May be repeated
    #[arg(long, value_name = "COLUMN=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,

    /// Read the column FROM as TO. One without a name goes by its number, from 1. May be repeated
    #[arg(long, value_name = "FROM=TO", value_parser = renaming)]
    rename: Vec<(String, String)>,

    /// A column that is no part of the requests, such as a note. May be repeated
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,

    /// Take long numbers as they are, though they look rounded by a spreadsheet
    #[arg(long)]
    not_rounded: bool,

    /// Take 1,234 without quotes as two cells, though it could be one number
    #[arg(long)]
    not_split: bool,
}

impl FileArgs {
    pub(crate) fn options(&self) -> ReadOptions {
        ReadOptions {
            encoding: self.encoding,
            ignore: self.ignore.clone(),
            rename: self.rename.clone(),
            set: self.set.clone(),
            units: self.units.units(),
            not_rounded: self.not_rounded,
            not_split: self.not_split,
        }
    }
}

/// Splits `NAME=VALUE`.
pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("write it as NAME=VALUE, with no spaces")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// A file's column may have `=` in its name, and an argument may not.
fn renaming(text: &str) -> Result<(String, String), &'static str> {
    let (from, to) = text.rsplit_once('=').ok_or("write it as FROM=TO")?;
    Ok((from.to_owned(), to.to_owned()))
}

fn decimals(text: &str) -> Result<(String, usize), String> {
    let read =
        (assignment(text).ok()).and_then(|(name, places)| Some((name, places.parse().ok()?)));
    read.filter(|(_, places)| *places <= MAX_DECIMALS)
        .ok_or_else(|| {
            format!("write it as COLUMN=N, such as amount=2; N is at most {MAX_DECIMALS}")
        })
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or(
        "the WHATWG Encoding Standard has no such label; it has windows-1252, windows-1250, \
         iso-8859-2, shift_jis, gbk, utf-16le and more",
    )
}
