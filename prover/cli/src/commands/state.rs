//! `sumac state`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use serde_json::json;
use sumac_circuits::Program;
use sumac_circuits::internal::Machine;
use sumac_client::internal::{cell, quoted, table_position};
use sumac_client::{Fr, TableSchema, Type, value_to_json};
use sumac_kvstore::Disk;
use sumac_operator::{Folder, Records, Row};
use sumac_trace::Release;

use crate::context::Context;
use crate::output;

/// Print a service's records as CSV, all from one moment, whether or not it runs
///
/// One table gets a column for each scalar. Without TABLE the columns are table, key and value, and
/// a key or value with several parts is JSON. With --json, each record is a line of JSON.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac state service balances > balances.csv")]
pub(crate) struct Args {
    /// The service's folder, or a backup or a mirror
    dir: PathBuf,

    /// Only this table, by its name or its tag
    table: Option<String>,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    super::refuse_other_folders(&args.dir)?;
    let records = Records::of(&Folder::open(&Disk::real(), &args.dir)?)?;
    let release = records.charter.release();
    let (tables, names) = (&release.schema().tables, names(release, context.programs()));
    let chosen = args.table.map(|name| find(tables, &names, &name));
    let chosen = chosen.transpose()?;
    context.note(format!("as of seq {}", records.as_of));

    // Rows come table by table. An error passes both tests.
    let (first, last) = (chosen.unwrap_or(0), chosen.unwrap_or(usize::MAX));
    let rows = (records.rows)
        .skip_while(|row| row.as_ref().is_ok_and(|row| row.table < first))
        .take_while(|row| !row.as_ref().is_ok_and(|row| row.table > last));
    let rows = rows.map(|row| row.map(|row| (&names[row.table], &tables[row.table], row)));
    let out = BufWriter::new(io::stdout().lock());
    output::unless_unread(match context.json() {
        true => write_json(rows, out),
        false => write_csv(rows, chosen.map(|table| &tables[table]), out),
    })
}

/// What each table is called: its name in this binary's program, or else its tag.
fn names(release: &Release, programs: &[Program]) -> Vec<String> {
    let programs = programs.iter().filter(|it| it.name() == release.name());
    let mut machines = programs.filter_map(|program| Machine::new(program, release.suite()).ok());
    let machine = machines.rfind(|machine| machine.schema() == release.schema());
    let name = |table: &TableSchema| {
        let name = machine.as_ref().and_then(|it| it.table_name(table.tag));
        name.map_or_else(|| table.tag.to_string(), str::to_owned)
    };
    release.schema().tables.iter().map(name).collect()
}

fn find(tables: &[TableSchema], names: &[String], wanted: &str) -> Result<usize> {
    table_position(tables, names, wanted).with_context(|| {
        let (wanted, names) = (quoted(wanted), names.join(", "));
        format!("the service has no table {wanted}, only {names}")
    })
}

type Named<'a> = sumac_operator::Result<(&'a String, &'a TableSchema, Row)>;

fn write_json<'a>(rows: impl Iterator<Item = Named<'a>>, mut out: impl Write) -> Result<()> {
    for row in rows {
        let (name, table, row) = row?;
        let key = value_to_json(&table.key, &row.key)?;
        let value = value_to_json(&table.value, &row.value)?;
        writeln!(
            out,
            "{}",
            json!({ "table": name, "key": key, "value": value })
        )?;
    }
    Ok(out.flush()?)
}

fn write_csv<'a>(
    rows: impl Iterator<Item = Named<'a>>,
    only: Option<&TableSchema>,
    out: impl Write,
) -> Result<()> {
    let columns = only.map(|table| [scalars("key", &table.key), scalars("value", &table.value)]);
    let (columns, mut out) = (
        columns.map(|both| both.concat()),
        csv::Writer::from_writer(out),
    );
    let mut write = |cells: Vec<String>| {
        out.write_record(cells)
            .map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })
    };
    write(match &columns {
        Some(columns) => columns.iter().map(|(name, _)| name.clone()).collect(),
        None => ["table", "key", "value"].map(String::from).into(),
    })?;
    for row in rows {
        let (name, table, Row { key, value, .. }) = row?;
        write(match &columns {
            Some(columns) => {
                let mut leaves = key.into_iter().chain(value);
                let mut next = |ty: &Type| Vec::from_iter(leaves.by_ref().take(ty.widths().len()));
                let cells = columns.iter().map(|(_, ty)| text(ty, &next(ty)));
                cells.collect::<Result<_>>()?
            }
            None => vec![
                name.clone(),
                text(&table.key, &key)?,
                text(&table.value, &value)?,
            ],
        })?;
    }
    Ok(out.flush()?)
}

/// The path and the type of each scalar. An option counts as one.
fn scalars<'a>(path: &str, ty: &'a Type) -> Vec<(String, &'a Type)> {
    let inside = |name: &dyn std::fmt::Display, ty| scalars(&format!("{path}.{name}"), ty);
    match ty {
        Type::Struct(members) => (members.iter())
            .flat_map(|member| inside(&member.name, &member.ty))
            .collect(),
        Type::Array(element, length) => (0..*length).flat_map(|at| inside(&at, element)).collect(),
        _ => vec![(path.to_owned(), ty)],
    }
}

fn text(ty: &Type, leaves: &[Fr]) -> Result<String> {
    Ok(cell(ty, &value_to_json(ty, leaves)?))
}
