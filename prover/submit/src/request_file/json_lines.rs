//! Request files in JSON Lines.

use serde_json::value::RawValue;
use sumac_client::internal::{json_object, trimmed};

use super::Checker;

/// Whether `text` starts with a JSON object, or with an array of them.
pub(super) fn recognises(text: &str) -> bool {
    let text = text.trim_start();
    text.strip_prefix('[')
        .unwrap_or(text)
        .trim_start()
        .starts_with('{')
}

/// Hands each object to `checker`. Objects may also span lines, or be the elements of one array.
pub(super) fn read(text: &str, checker: &mut Checker<'_>) -> Result<(), String> {
    let objects: serde_json::Result<Vec<&RawValue>> = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(text),
        false => serde_json::Deserializer::from_str(text)
            .into_iter()
            .collect(),
    };
    let objects = objects.map_err(|error| format!("row {} is not JSON: {error}", error.line()))?;
    let (mut row, mut counted) = (1, 0);
    for object in objects.into_iter().map(RawValue::get) {
        // A raw value is a slice of `text`.
        let offset = object.as_ptr().addr() - text.as_ptr().addr();
        row += text[counted..offset].matches('\n').count();
        counted = offset;
        match json_object(object) {
            Ok(cells) => checker.row(
                row,
                cells.iter().map(|(name, text)| (&**name, trimmed(text))),
            ),
            Err(_) => checker.refuse_row(row, "this is not a JSON object"),
        }
    }
    Ok(())
}
