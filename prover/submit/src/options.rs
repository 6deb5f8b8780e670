//! What the user knows about a file, and the file cannot say.

use encoding_rs::Encoding;

/// How to read a request file.
#[derive(Debug, Default)]
pub struct ReadOptions {
    /// Its encoding, unless it has a byte order mark.
    pub encoding: Option<&'static Encoding>,
    /// Columns that are no part of the requests.
    pub ignore: Vec<String>,
    /// Columns, each with the name that a request has for it.
    pub rename: Vec<(String, String)>,
    /// Columns that the file lacks, each with its value.
    pub set: Vec<(String, String)>,
    /// How its numbers are written.
    pub units: Units,
    /// Long numbers are right even if they look rounded.
    pub not_rounded: bool,
    /// Two numbers with a comma between them are two cells, even if they could be one.
    pub not_split: bool,
}

/// How numbers are written.
#[derive(Clone, Debug, Default)]
pub struct Units {
    /// Arguments, each with the decimals of its smallest unit.
    pub decimals: Vec<(String, usize)>,
    /// The mark that sets off decimals.
    pub point: Option<char>,
}
