//! A Sumac program's records, as a dictionary's keys and values.

use sumac_primitives::{Fr, Layout, TableSchema, Value};

use crate::slot::Key;

/// The key of the record of `table` with these leaves, which must fit its type.
pub fn record_key(layout: &Layout, table: &TableSchema, leaves: &[Fr]) -> Key {
    layout
        .key(table.tag, &table.key.widths(), leaves)
        .to_bytes()
}

/// The blocks from the last to the first, without leading zero bytes. So a small number takes few.
pub fn value_to_bytes(value: &Value) -> Vec<u8> {
    let bytes = value.to_bytes();
    let bytes = bytes.rchunks(32).flatten().copied();
    bytes.skip_while(|byte| *byte == 0).collect()
}

/// Reads what [`value_to_bytes`] wrote for a value of `layout`, and nothing else.
pub fn value_from_bytes(layout: &Layout, bytes: &[u8]) -> Option<Value> {
    if bytes.first() == Some(&0) {
        return None;
    }
    let zeros = vec![0; (32 * layout.value_blocks).checked_sub(bytes.len())?];
    let padded = [&zeros, bytes].concat();
    Value::from_bytes(&Vec::from_iter(padded.rchunks(32).flatten().copied()))
}
