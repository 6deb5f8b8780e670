//! From rows of cells to requests.

use std::collections::HashMap;
use std::sync::Arc;

use sumac_client::internal::{Lookup, Problem, find_method, position, quoted, trimmed};
use sumac_client::{Arguments, Wallet};
use sumac_primitives::{Address, Code, MethodSchema, Schema, Type};

use super::columns::{CALLER, Column, Columns, METHOD, Role};
use super::limits::{MAX_MEMORY_BYTES, MAX_REQUESTS};
use super::problems::Problems;
use super::row::Row;
use super::totals::Totals;
use crate::ReadOptions;
use crate::values::{Amounts, Values, is_number, is_total, mentions_total};

const TOTAL: &str = "this row looks like a total; delete it";
const MAYBE_TOTAL: &str = "this may be a total, and is sent like any other row";

/// A field of a request, and its text.
pub(super) type Field<'c> = (&'c str, &'c str);

/// Turns rows of cells into requests, and collects what is wrong with them.
pub(super) struct Checker<'a> {
    schema: &'a Schema,
    methods: HashMap<&'a str, Arc<MethodSchema>>,
    pub(super) options: &'a ReadOptions,
    pub(super) columns: Columns<'a>,
    pub(super) values: Values<'a>,
    pub(super) problems: Problems,
    rows: Vec<Row>,
    bytes: usize,
    totals: Totals,
}

/// A request whose values are still text.
struct Call<'c> {
    method: Arc<MethodSchema>,
    caller: &'c str,
    arguments: Vec<Field<'c>>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(
        schema: &'a Schema,
        wallet: &'a Wallet,
        options: &'a ReadOptions,
        amounts: Amounts,
    ) -> Result<Self, String> {
        Ok(Self {
            schema,
            methods: (schema.methods.iter())
                .map(|method| (&*method.name, Arc::new(method.clone())))
                .collect(),
            options,
            columns: Columns::new(schema, options)?,
            values: Values::new(wallet, amounts, !options.not_rounded),
            problems: Problems::default(),
            rows: Vec::new(),
            bytes: 0,
            totals: Totals::default(),
        })
    }

    pub(super) fn is_method(&self, name: &str) -> bool {
        find_method(self.schema, name).is_ok()
    }

    /// Whether `column` is an integer argument.
    pub(super) fn is_integer(&self, column: &Column<'_>) -> bool {
        (column.field()).is_some_and(|field| self.values.amounts.has(field))
    }

    /// Whether `column` may hold a name.
    pub(super) fn is_name(&self, column: &Column<'_>) -> bool {
        let mut args = self.schema.methods.iter().flat_map(|method| &method.args);
        column.field().is_some_and(|field| {
            field == CALLER || args.any(|arg| arg.name == field && arg.ty == Type::Address)
        })
    }

    /// Takes a row's trimmed cells. It fails if the file is past a limit.
    pub(super) fn row<'c>(
        &mut self,
        number: usize,
        cells: impl Iterator<Item = (&'c Column<'a>, &'c str)>,
    ) -> Result<(), String>
    where
        'a: 'c,
    {
        let cells: Vec<_> = cells.filter(|(_, text)| !text.is_empty()).collect();
        let (mut fields, mut has_stray) = (Vec::new(), false);
        for (column, text) in cells.iter().filter(|(column, _)| !column.is_skipped()) {
            match column.field() {
                Some(field) => fields.push((field, *text)),
                None => {
                    has_stray = true;
                    (self.problems).in_column(number, &column.label, || stray(column, text));
                }
            }
        }
        if cells.is_empty() || has_stray {
            return Ok(());
        } else if fields.is_empty() {
            let cause = "only columns that are skipped have text here, so nothing is sent for it";
            self.values.warnings.add_row(number, cause);
            return Ok(());
        }
        self.values.row = Some(number);
        match self.request(number, fields) {
            Ok(row) => {
                if self.columns.is_set(METHOD) {
                    self.look_for_total(&row, &cells);
                }
                return self.push(row);
            }
            Err(problem) => self.refuse(number, problem, &cells),
        }
        Ok(())
    }

    fn look_for_total(&mut self, row: &Row, cells: &[(&Column<'_>, &str)]) {
        self.totals.add(row);
        let labelled = cells.iter().find(|(_, text)| mentions_total(text));
        match labelled.map(|(column, text)| (column.is_skipped(), is_total(text))) {
            Some((false, true)) => {
                let cause = format!("{TOTAL}, or give the address of a payee who is called so");
                self.problems.in_row(row.number, &cause);
            }
            Some(_) if self.totals.last.is_some() => self.problems.in_row(row.number, TOTAL),
            Some((false, _) | (_, true)) => self.values.warnings.add_row(row.number, MAYBE_TOTAL),
            _ => {}
        }
    }

    /// Puts `problem` in the words of the file, whose row has these filled `cells`.
    fn refuse(&mut self, row: usize, problem: Problem, cells: &[(&Column<'_>, &str)]) {
        let Problem { name, cause } = problem;
        let column = cells.iter().rfind(|cell| cell.0.field() == Some(&name));
        let is_missing = column.is_none() && !self.columns.is_set(&name) && !name.contains('.');
        let looks_like_total = cells.iter().any(|(_, text)| mentions_total(text))
            || cells.iter().all(|(_, text)| is_number(text));
        match column {
            _ if looks_like_total && (is_missing || name == METHOD) => {
                self.problems.in_row(row, TOTAL)
            }
            Some((column, _)) => self.problems.in_cell(row, &column.label, &cause),
            None if is_missing => {
                let cause = format!("{cause}; fill it in, pass --set, or delete the row");
                self.problems.in_cell(row, &quoted(&name), &cause);
            }
            None => self.problems.in_cell(row, &quoted(&name), &cause),
        }
    }

    fn push(&mut self, row: Row) -> Result<(), String> {
        self.bytes += row.bytes();
        let limit = if self.rows.len() == MAX_REQUESTS {
            format!("a file holds at most {MAX_REQUESTS} requests")
        } else if self.bytes + self.values.bytes() > MAX_MEMORY_BYTES {
            format!("a file's requests and names take at most {MAX_MEMORY_BYTES} bytes of memory")
        } else {
            self.rows.push(row);
            return Ok(());
        };
        Err(format!("row {}: {limit}; split it", row.number))
    }

    fn request(&mut self, number: usize, fields: Vec<Field<'_>>) -> Result<Row, Problem> {
        let call = self.call(fields)?;
        let caller = self.values.holder(call.caller);
        Ok(Row {
            number,
            caller: caller.map_err(|cause| Problem::new(CALLER, cause))?,
            arguments: Arguments::read(&call.method.args, &call.arguments, &mut self.values)?,
            method: call.method,
        })
    }

    /// Whether `fields` have the shape of a request. Nothing of them is remembered.
    pub(super) fn could_be_request(&self, fields: Vec<Field<'_>>) -> bool {
        (self.call(fields)).is_ok_and(|call| {
            Arguments::read(&call.method.args, &call.arguments, &mut Shapes).is_ok()
        })
    }

    fn call<'c>(&self, mut fields: Vec<Field<'c>>) -> Result<Call<'c>, Problem>
    where
        'a: 'c,
    {
        let method = find_method(self.schema, self.take(&mut fields, METHOD)?);
        let method = method.map_err(|cause| Problem::new(METHOD, cause))?;
        let method = self.methods[&*method.name].clone();
        let caller = self.take(&mut fields, CALLER)?;
        let takes = |field| position(method.args.iter().map(|arg| &*arg.name), field).is_some();
        if let Some((field, _)) = fields.iter().find(|(field, _)| !takes(field)) {
            let cause = format!("{} has no such argument; leave the cell empty", method.name);
            return Err(Problem::new(field, cause));
        }
        for (field, _) in self.columns.set.iter().filter(|(field, _)| takes(field)) {
            let text = self.take(&mut fields, field)?;
            fields.push((field, text));
        }
        Ok(Call {
            method,
            caller,
            arguments: fields,
        })
    }

    /// Removes the one value of `field`, which the row or `--set` gives.
    fn take<'c>(&self, fields: &mut Vec<Field<'c>>, field: &str) -> Result<&'c str, Problem>
    where
        'a: 'c,
    {
        let own: Vec<_> = fields.extract_if(.., |(name, _)| *name == field).collect();
        let set = self.columns.set.iter().find(|(name, _)| *name == field);
        let cause = match (&own[..], set.map(|(_, text)| trimmed(text))) {
            ([(_, text)], Some(set)) if *text != set => {
                format!(
                    "the row has {}, and --set has {}",
                    quoted(text),
                    quoted(set)
                )
            }
            (&[(_, text)], _) | (&[], Some(text)) => return Ok(text),
            ([], None) => format!("every row needs a {field}"),
            _ => "this is given twice".to_owned(),
        };
        Err(Problem::new(field, cause))
    }

    /// Forgets all but what the integers have shown.
    pub(super) fn into_amounts(self) -> Amounts {
        self.values.amounts
    }

    /// The requests and the warnings, unless there is a problem.
    pub(super) fn finish(mut self) -> Result<(Vec<Row>, Vec<String>), String> {
        let (faults, mut warnings) = self.values.finish();
        if let Some(row) = self.totals.last {
            warnings.add_row(row, MAYBE_TOTAL);
        }
        for (row, Problem { name, cause }) in faults.into_iter().rev() {
            (self.problems).first(row.unwrap_or_default(), &quoted(&name), &cause);
        }
        self.problems.verdict()?;
        Ok((self.rows, warnings.into_lines()))
    }
}

/// Why `text` has no place in a column that is neither a field nor skipped.
fn stray(column: &Column<'_>, text: &str) -> String {
    match column.role {
        Role::Nameless => format!(
            "{} is in a column without a name in the header; pass --ignore {number}, or --rename \
             {number}=ARGUMENT",
            quoted(text),
            number = column.label
        ),
        _ => "no method has such an argument; name the column in --rename or in --ignore".into(),
    }
}

/// Takes any number, name and code, and gives nothing for it.
struct Shapes;

impl Lookup for Shapes {
    fn digits(&mut self, _: &str, text: &str) -> Result<String, String> {
        is_number(text).then(|| "0".into()).ok_or_else(String::new)
    }

    fn address(&mut self, _: &str) -> Result<Address, String> {
        Ok(Address::default())
    }

    fn code(&mut self, text: &str) -> Result<Code, String> {
        text.parse().map_err(|_| String::new())
    }
}
