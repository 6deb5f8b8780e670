//! Request files: CSV or JSON Lines, checked whole before anything is sent.

mod json_lines;
mod rounding;
mod table;
#[cfg(test)]
mod tests;
mod text;

use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use sumac_client::internal::{Names, Problem, find_method, loosely, position, quoted, read_file};
use sumac_client::{Arguments, Error, Wallet};
use sumac_primitives::{Schema, Type, field_to_bytes};
use sumac_trace::SigningKey;

use self::rounding::Rounding;

const CALLER: &str = "caller";
const METHOD: &str = "method";
/// Columns that are for people, in the singular, unless a method has such an argument.
const NOTES: [&str; 5] = ["comment", "description", "memo", "note", "remark"];
const MAX_FILE_BYTES: u64 = 256 << 20;
/// As many as a spreadsheet holds.
const MAX_REQUESTS: usize = 1 << 20;
const MAX_PROBLEMS_SHOWN: usize = 20;

/// What the user knows about a file, and the file cannot say.
#[derive(Debug, Default)]
pub struct ReadOptions {
    /// Columns that are no part of the requests.
    pub ignore: Vec<String>,
    /// Long numbers are right even if they look rounded.
    pub not_rounded: bool,
}

/// One request of a file.
#[derive(Debug)]
pub struct Row {
    /// The line on which it starts, from 1.
    pub number: usize,
    /// The method, as the schema spells it.
    pub method: String,
    pub(crate) caller: Arc<SigningKey>,
    pub(crate) arguments: Arguments,
}

/// A request file in which every row is a valid request.
#[derive(Debug)]
pub struct RequestFile {
    rows: Vec<Row>,
}

impl RequestFile {
    /// Reads and checks a file. The error lists its problems by row and column.
    pub fn read(
        path: &Path,
        schema: &Schema,
        wallet: &Wallet,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        Self::parse(&read_file(path, MAX_FILE_BYTES)?, schema, wallet, options)
            .map_err(|problem| Error::file(path, problem))
    }

    pub(crate) fn parse(
        bytes: &[u8],
        schema: &Schema,
        wallet: &Wallet,
        options: &ReadOptions,
    ) -> Result<Self, String> {
        let text = text::decode(bytes)?;
        let mut checker = Checker::new(schema, wallet, options);
        match json_lines::recognises(&text) {
            true => json_lines::read(&text, &mut checker)?,
            false => table::read(&text, &mut checker)?,
        }
        checker.finish().map(|rows| Self { rows })
    }

    /// The requests, in order.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// A hash of what the file asks for, and of who asks. Saving it in another form keeps it.
    pub fn fingerprint(&self) -> [u8; 32] {
        let mut hash = Sha256::new();
        for row in &self.rows {
            hash.update(row.caller.public_key().to_bytes());
            hash.update(&row.method);
            hash.update([0]);
            hash.update((row.arguments.leaves().len() as u64).to_be_bytes());
            // No leaf is all ones.
            row.arguments
                .given()
                .for_each(|leaf| hash.update(leaf.map_or([0xff; 32], field_to_bytes)));
        }
        hash.finalize().into()
    }
}

/// Turns rows of named cells into requests, and collects what is wrong with them.
struct Checker<'a> {
    schema: &'a Schema,
    options: &'a ReadOptions,
    names: Names<'a>,
    rounding: Rounding,
    rows: Vec<Row>,
    shown: Vec<String>,
    problems: usize,
}

impl<'a> Checker<'a> {
    fn new(schema: &'a Schema, wallet: &'a Wallet, options: &'a ReadOptions) -> Self {
        let (names, rounding) = (Names::new(Some(wallet)), Rounding::default());
        Self {
            schema,
            options,
            names,
            rounding,
            rows: Vec::new(),
            shown: Vec::new(),
            problems: 0,
        }
    }

    fn is_method(&self, name: &str) -> bool {
        find_method(self.schema, name).is_ok()
    }

    fn is_argument(&self, column: &str) -> bool {
        let mut args = self.schema.methods.iter().flat_map(|method| &method.args);
        let column = loosely(column);
        args.any(|arg| loosely(&arg.name) == column)
    }

    /// Whether `column` may be left empty or hold any text, so that a stray number would pass in it.
    fn is_lenient(&self, column: &str) -> bool {
        let args = self.schema.methods.iter().flat_map(|method| &method.args);
        let mut lenient = args.filter(|arg| matches!(arg.ty, Type::Option(_) | Type::Text(_)));
        lenient.any(|arg| loosely(&arg.name) == loosely(column))
    }

    /// Whether the user said that `column` is no part of the requests.
    fn is_ignored(&self, column: &str) -> bool {
        position(self.options.ignore.iter().map(String::as_str), column).is_some()
    }

    /// Whether the name of `column` says so.
    fn is_note(&self, column: &str) -> bool {
        NOTES.contains(&loosely(column).trim_end_matches('s')) && !self.is_argument(column)
    }

    /// Takes a row's cells, as pairs of a column's name and trimmed text.
    fn row<'c>(&mut self, number: usize, cells: impl Iterator<Item = (&'c str, &'c str)>) {
        let cells: Vec<_> = cells
            .filter(|(column, text)| {
                !(text.is_empty() || self.is_ignored(column) || self.is_note(column))
            })
            .collect();
        if cells.is_empty() {
            return;
        }
        match self.request(number, cells) {
            Ok(row) if self.rows.len() < MAX_REQUESTS => self.rows.push(row),
            Ok(_) => self.refuse_row(
                number,
                &format!("a file holds at most {MAX_REQUESTS} requests"),
            ),
            Err(Problem { name, cause }) => self.refuse_cell(number, &name, &cause),
        }
    }

    fn request(&mut self, number: usize, mut cells: Vec<(&str, &str)>) -> Result<Row, Problem> {
        let method = find_method(self.schema, take(&mut cells, METHOD)?)
            .map_err(|cause| Problem::new(METHOD, cause))?;
        let caller = self.names.key(take(&mut cells, CALLER)?);
        let caller = caller.map_err(|cause| Problem::new(CALLER, cause))?;
        for (column, text) in &cells {
            match position(method.args.iter().map(|arg| arg.name.as_str()), column) {
                Some(at) if is_integer(&method.args[at].ty) => {
                    self.rounding.see(number, column, text);
                }
                Some(_) => {}
                None => return Err(Problem::new(column, self.stray(&method.name, column))),
            }
        }
        let arguments = Arguments::read(&method.args, &cells, &mut self.names)?;
        Ok(Row {
            number,
            method: method.name.clone(),
            caller,
            arguments,
        })
    }

    /// Why a value in `column` has no place in a call of `method`.
    fn stray(&self, method: &str, column: &str) -> String {
        if self.is_argument(column) {
            format!("{method} has no such argument; leave the cell empty")
        } else {
            "no method has such an argument; rename the column, or name it in --ignore".to_owned()
        }
    }

    fn refuse_row(&mut self, row: usize, cause: &str) {
        self.refuse(format!("row {row}: {cause}"));
    }

    fn refuse_cell(&mut self, row: usize, column: &str, cause: &str) {
        self.refuse(format!("row {row}, column {}: {cause}", quoted(column)));
    }

    fn refuse(&mut self, problem: String) {
        self.problems += 1;
        if self.shown.len() < MAX_PROBLEMS_SHOWN {
            self.shown.push(problem);
        }
    }

    fn finish(mut self) -> Result<Vec<Row>, String> {
        let rounded = std::mem::take(&mut self.rounding).verdict();
        if let Some((row, column, cause)) = rounded.filter(|_| !self.options.not_rounded) {
            self.refuse_cell(row, &column, &cause);
        }
        if self.problems > self.shown.len() {
            self.shown
                .push(format!("and {} more", self.problems - self.shown.len()));
        }
        match self.problems {
            0 => Ok(self.rows),
            _ => Err(format!(
                "nothing was sent, because of\n  {}",
                self.shown.join("\n  ")
            )),
        }
    }
}

fn is_integer(ty: &Type) -> bool {
    match ty {
        Type::Option(inner) => is_integer(inner),
        _ => matches!(ty, Type::Uint(_) | Type::Int(_)),
    }
}

/// Removes the one cell of the column `name`.
fn take<'c>(cells: &mut Vec<(&str, &'c str)>, name: &str) -> Result<&'c str, Problem> {
    let found: Vec<_> = cells
        .extract_if(.., |(column, _)| loosely(column) == name)
        .collect();
    match found[..] {
        [(_, text)] => Ok(text),
        [] => Err(Problem::new(name, format!("every row needs a {name}"))),
        _ => Err(Problem::new(name, "this is given twice")),
    }
}
