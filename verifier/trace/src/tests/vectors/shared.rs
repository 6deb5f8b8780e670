//! Writes each long value of a file once.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

/// The members whose values may be shared.
const LONG: [&str; 6] = [
    "genesis",
    "amendments",
    "disclosure",
    "attestation",
    "proof",
    "read",
];

/// Each string of those members, with the member's name.
fn long_values(cases: &mut [Value]) -> impl Iterator<Item = (&String, &mut Value)> {
    let members = cases.iter_mut().flat_map(|it| it.as_object_mut().unwrap());
    let members = members.filter(|(name, _)| LONG.contains(&name.as_str()));
    members.flat_map(|(name, value)| {
        let values = match value {
            Value::Array(values) => &mut values[..],
            Value::Null => &mut [],
            value => std::slice::from_mut(value),
        };
        values.iter_mut().map(move |value| (name, value))
    })
}

/// A file's contents, with `"@name"` for each value that several `cases` have.
pub(super) fn with_shared(mut cases: Vec<Value>) -> Value {
    let mut uses = HashMap::<Value, usize>::new();
    for (_, value) in long_values(&mut cases) {
        *uses.entry(value.clone()).or_default() += 1;
    }
    let (mut shared, mut names) = (Map::new(), HashMap::new());
    for (member, value) in long_values(&mut cases).filter(|(_, value)| uses[&**value] > 1) {
        let name = names.entry(value.clone()).or_insert_with(|| {
            let earlier = shared.keys().filter(|name| name.starts_with(member));
            let name = format!("{member}-{}", earlier.count() + 1);
            shared.insert(name.clone(), value.clone());
            name
        });
        *value = format!("@{name}").into();
    }
    json!({"shared": shared, "cases": cases})
}
