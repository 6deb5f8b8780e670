//! The files of `clients/vectors`. The tests of `sumac-client` use this too.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sumac_primitives::{Fr, Response, field_to_bytes};

const REWRITE: &str = "SUMAC_REWRITE_VECTORS";

pub(super) fn path(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../clients/vectors");
    folder.join(name)
}

pub(super) fn leaves(leaves: &[Fr]) -> Value {
    let each = leaves.iter().map(|leaf| hex::encode(field_to_bytes(*leaf)));
    each.collect()
}

/// The members `status` and `result`.
pub(super) fn response(response: &Response) -> Value {
    match response {
        Response::Accepted(result) => json!({"status": 0, "result": leaves(result)}),
        Response::Rejected(reason) => json!({"status": reason + 1, "result": []}),
    }
}

/// One object with the members of all these.
pub(super) fn joined(objects: impl IntoIterator<Item = Value>) -> Value {
    let members = |object: Value| object.as_object().unwrap().clone();
    objects.into_iter().flat_map(members).collect()
}

/// Fails unless the file holds just `contents`, or else rewrites it if the environment says so.
pub(super) fn pin(name: &str, contents: &Value) {
    let (path, text) = (path(name), ascii(&lines(contents, 2)) + "\n");
    if std::env::var_os(REWRITE).is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(
        committed.lines().eq(text.lines()),
        "clients/vectors/{name} is not what the code gives; if that is meant, set {REWRITE}=1"
    );
}

/// JSON with a line for each item, down to this `depth`.
fn lines(value: &Value, depth: usize) -> String {
    let list = |items: Vec<String>| items.join(",\n");
    let item = |item: &Value| lines(item, depth - 1);
    match value {
        Value::Array(items) if depth > 0 => {
            format!("[\n{}\n]", list(items.iter().map(item).collect()))
        }
        Value::Object(members) if depth > 0 => {
            let members = members.iter();
            let members = members.map(|(name, value)| format!("{}: {}", json!(name), item(value)));
            format!("{{\n{}\n}}", list(members.collect()))
        }
        _ => value.to_string(),
    }
}

/// Escapes all that an editor might hide or normalise.
fn ascii(json: &str) -> String {
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escaped).collect()
}
