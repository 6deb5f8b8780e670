//! Values as text, for people and for spreadsheets.

use serde_json::{Map, Value};
use sumac_primitives::Type;

/// What sets values apart in a line for people.
const SEPARATORS: [char; 10] = [' ', '"', '=', ',', ':', ';', '[', ']', '{', '}'];

/// A value without JSON's quotes. Text keeps them if it could pass for no value, or for several.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text)
            if !(text.is_empty() || text == "null" || text.contains(SEPARATORS)) =>
        {
            text.clone()
        }
        Value::Array(values) => format!(
            "[{}]",
            values.iter().map(plain).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(members) => {
            let members = members
                .iter()
                .map(|(name, value)| format!("{name}: {}", plain(value)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// Each value as `NAME=VALUE`, with spaces between them.
pub fn assignments(values: &Map<String, Value>) -> String {
    let each = values.iter();
    let each = each.map(|(name, value)| format!("{name}={}", plain(value)));
    each.collect::<Vec<_>>().join(" ")
}

/// A value of type `ty` for a cell of a spreadsheet. One with several parts is JSON.
pub fn cell(ty: &Type, value: &Value) -> String {
    match (ty, value) {
        (_, Value::Null) => String::new(),
        (Type::Option(inner), _) => cell(inner, value),
        (Type::Code | Type::Text(_) | Type::Enum(_), Value::String(text)) => inert(text),
        (_, Value::String(text)) => text.clone(),
        _ => value.to_string(),
    }
}

/// Marks text that a spreadsheet would run as a formula, or turn into a number or a date.
pub fn inert(text: &str) -> String {
    match text.chars().next() {
        Some(first) if !first.is_ascii_alphabetic() && first != '_' => format!("'{text}"),
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_a_spreadsheet_would_interpret_is_marked() {
        for text in ["=A1", "+1", "-A", "@SUM", "\t=1", " =1", "1E5", "007", ".5"] {
            assert_eq!(inert(text), format!("'{text}"));
        }
        assert_eq!([inert("USD"), inert("")], ["USD", ""]);
    }
}
