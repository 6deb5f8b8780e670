//! Request files in JSON Lines.

use std::fmt;

use serde::Deserializer as _;
use serde::de::{self, SeqAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;
use sumac_client::internal::{Fault, Numeral, json_members, json_text, sign, trimmed};

use super::checker::Checker;
use super::columns::Column;
use super::limits::{self, MAX_ROW_BYTES};

/// Whether `text` starts with a JSON object, or with an array of them.
pub(super) fn recognises(text: &str) -> bool {
    let text = trimmed(text);
    text.strip_prefix('[')
        .unwrap_or(text)
        .trim_start()
        .starts_with('{')
}

/// Hands each object to `checker`. Objects may also span lines, or be the elements of one array.
pub(super) fn read(text: &str, checker: &mut Checker<'_>) -> Result<(), String> {
    // Files that were joined may start with a second byte order mark.
    let text = text.trim_start_matches('\u{feff}');
    let mut objects = Objects {
        text,
        row: 1,
        counted: 0,
        checker,
        stopped: None,
    };
    let mut json = Deserializer::from_str(text);
    let read = match text.trim_start().starts_with('[') {
        true => (json.deserialize_seq(&mut objects)).and_then(|()| json.end()),
        false => (json.into_iter()).try_for_each(|object| objects.take(object?)),
    };
    if let Some(stopped) = objects.stopped {
        return stopped;
    }
    read.map_err(|error| {
        format!(
            "row {} is not JSON: {error}; mend it, or delete it if it is no request",
            error.line()
        )
    })?;
    checker.columns.check_renames()
}

/// Takes objects one at a time, since a list of them all could outgrow the file.
struct Objects<'t, 'c, 'a> {
    text: &'t str,
    /// The row at the byte `counted`.
    row: usize,
    counted: usize,
    checker: &'c mut Checker<'a>,
    /// The outcome, if reading ended before the text did.
    stopped: Option<Result<(), String>>,
}

impl Objects<'_, '_, '_> {
    /// `object` is a slice of the text.
    fn take<E: de::Error>(&mut self, object: &RawValue) -> Result<(), E> {
        let offset = object.get().as_ptr().addr() - self.text.as_ptr().addr();
        self.row += self.text[self.counted..offset].matches('\n').count();
        self.counted = offset;
        let checked = self.check(object.get());
        if checked.is_ok() && !self.checker.problems.are_too_many() {
            return Ok(());
        }
        self.stopped = Some(checked);
        Err(E::custom("stopped"))
    }

    fn check(&mut self, object: &str) -> Result<(), String> {
        let Self { row, checker, .. } = self;
        let refuse = |cause| format!("row {row}: {cause}");
        if object.len() > MAX_ROW_BYTES {
            return Err(refuse(limits::long_row()));
        }
        let cells = json_members(object).and_then(|members| {
            let each = members
                .iter()
                .map(|(name, value)| cell(name, value, checker));
            each.collect::<Result<Vec<_>, _>>()
        });
        let Ok(cells) = cells else {
            checker.problems.in_row(*row, "this is not a JSON object");
            return Ok(());
        };
        limits::check_row(cells.iter().map(|(_, text)| text.len())).map_err(refuse)?;
        (cells.iter()).for_each(|(column, _)| checker.columns.meet(column));
        checker.row(
            *row,
            cells.iter().map(|(column, text)| (column, trimmed(text))),
        )
    }
}

fn cell<'a>(
    name: &str,
    value: &RawValue,
    checker: &Checker<'a>,
) -> serde_json::Result<(Column<'a>, String)> {
    let (column, mut text) = (checker.columns.named(name), json_text(value)?);
    // In a number of JSON's own, as in no text, `1.234` has decimals. A fourth one says so.
    if checker.is_integer(&column)
        && text == value.get()
        && matches!(Numeral::parse(sign(&text).1, None), Err(Fault::Ambiguous))
    {
        text.push('0');
    }
    Ok((column, text))
}

impl<'t> Visitor<'t> for &mut Objects<'t, '_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of objects")
    }

    fn visit_seq<A: SeqAccess<'t>>(self, mut elements: A) -> Result<(), A::Error> {
        while let Some(object) = elements.next_element()? {
            self.take(object)?;
        }
        Ok(())
    }
}
