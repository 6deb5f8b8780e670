//! Request files: CSV or JSON Lines, checked whole before anything is sent.
//!
//! `text` decodes a file, `table` or `json_lines` cuts it into rows of cells, and `checker` makes
//! requests of those.

mod checker;
mod columns;
mod header;
mod json_lines;
mod limits;
mod problems;
mod records;
mod row;
mod split;
mod table;
mod text;
mod totals;

use std::collections::HashMap;
use std::path::Path;

use sha2::{Digest, Sha256};
use sumac_client::internal::read_file;
use sumac_client::{Error, Wallet};
use sumac_primitives::Schema;

use self::checker::Checker;
use self::header::Header;
use self::limits::MAX_FILE_BYTES;
pub use self::row::Row;
use crate::ReadOptions;
use crate::values::Amounts;

/// A request file in which every row is a valid request.
#[derive(Debug)]
pub struct RequestFile {
    rows: Vec<Row>,
    warnings: Vec<String>,
    fingerprint: [u8; 32],
    places: HashMap<String, usize>,
}

impl RequestFile {
    /// Reads and checks a file. The error lists its problems by row and column.
    pub fn read(
        path: &Path,
        schema: &Schema,
        wallet: &Wallet,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let bytes = read_file(path, MAX_FILE_BYTES as u64)?;
        Self::parse(bytes, schema, wallet, options).map_err(|problem| Error::file(path, problem))
    }

    pub(crate) fn parse(
        bytes: Vec<u8>,
        schema: &Schema,
        wallet: &Wallet,
        options: &ReadOptions,
    ) -> Result<Self, String> {
        let text = text::decode(bytes, options.encoding)?;
        let check = |amounts| {
            let mut checker = Checker::new(schema, wallet, options, amounts)?;
            read_rows(&text, &mut checker).map(|()| checker)
        };
        let mut checker = check(Amounts::new(&schema.methods, &options.units)?)?;
        if checker.values.amounts.settle() {
            checker = check(checker.into_amounts())?;
        }
        drop(text);
        let places = checker.values.amounts.scaled_columns().collect();
        let (rows, warnings) = checker.finish()?;
        let mut hash = Sha256::new();
        rows.iter().for_each(|row| row.hash_into(&mut hash));
        Ok(Self {
            rows,
            warnings,
            fingerprint: hash.finalize().into(),
            places,
        })
    }

    /// The requests, in order.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// What may be a mistake in it.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The decimals by which `argument` was scaled.
    pub(crate) fn places(&self, argument: &str) -> usize {
        self.places.get(argument).copied().unwrap_or(0)
    }

    /// A hash of what the file asks for, and of who asks. Saving it in another form keeps it.
    pub fn fingerprint(&self) -> [u8; 32] {
        self.fingerprint
    }
}

fn read_rows(text: &str, checker: &mut Checker<'_>) -> Result<(), String> {
    if json_lines::recognises(text) {
        return json_lines::read(text, checker);
    }
    match Header::find(text, &checker.columns) {
        Ok(header) => table::read(text, header, checker),
        // The JSON reader says what stands in its way.
        Err(_) if header::first_lines(text).any(|(.., line)| json_lines::recognises(line)) => {
            json_lines::read(text, checker)
        }
        Err(cause) => Err(cause),
    }
}
