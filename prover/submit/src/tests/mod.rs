//! Request files as people have them, and submissions against a server that fails on cue.

mod amounts;
mod columns;
mod forms;
mod fuzz;
#[path = "../../../../verifier/client/src/tests/mock.rs"]
#[allow(dead_code, reason = "the client's own tests use the rest")]
mod mock;
mod names;
#[path = "../../../../verifier/client/src/tests/samples.rs"]
mod samples;
mod splits;
mod submissions;
mod summaries;

use sumac_primitives::{Member, Schema, Type, low_u128};

use self::samples::{schema, wallet};
use crate::{ReadOptions, RequestFile};

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<RequestFile, String> {
    RequestFile::parse(bytes.as_ref().into(), &schema(), &wallet(), options)
}

fn read(bytes: impl AsRef<[u8]>) -> Result<RequestFile, String> {
    read_with(bytes, &ReadOptions::default())
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, message: &str) {
    assert_fails(read(bytes), message);
}

#[track_caller]
fn assert_fails(read: Result<RequestFile, String>, message: &str) {
    let error = read.unwrap_err();
    assert!(error.contains(message), "{error}");
}

#[track_caller]
fn assert_warns(file: &RequestFile, message: &str) {
    let warnings = file.warnings();
    assert!(
        matches!(warnings, [only] if only.contains(message)),
        "{warnings:?}"
    );
}

fn ignoring(columns: &[&str]) -> ReadOptions {
    ReadOptions {
        ignore: columns.iter().map(|name| (*name).to_owned()).collect(),
        ..Default::default()
    }
}

/// As with `--decimals amount=PLACES`.
fn scaling(places: usize) -> ReadOptions {
    let mut options = ReadOptions::default();
    options.units.decimals.push(("amount".into(), places));
    options
}

/// Transfers from the bank, each of an amount to a payee.
fn transfers<'a>(rows: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let rows = rows
        .into_iter()
        .map(|(to, amount)| format!("bank\ttransfer\tUSD\t{to}\t{amount}\n"));
    "caller\tmethod\tasset\tto\tamount\n".to_owned() + &rows.collect::<String>()
}

/// The last leaf of each row.
fn amounts(file: &RequestFile) -> Vec<u128> {
    let leaves = file.rows().iter().map(|row| row.arguments.leaves());
    leaves
        .map(|leaves| low_u128(leaves[leaves.len() - 1]))
        .collect()
}

/// The schema, with these arguments for `create`.
fn schema_with(args: &[(&str, Type)]) -> Schema {
    let mut schema = schema();
    schema.methods[0].args = args
        .iter()
        .map(|(name, ty)| Member::new(name, ty.clone()))
        .collect();
    schema
}
