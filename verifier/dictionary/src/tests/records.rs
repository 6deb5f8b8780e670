//! A program's records as keys and values.

use sumac_primitives::{Fr, Layout, TableSchema, Type, Value};

use super::stand_in::program;
use crate::{MAX_VALUE_BYTES, record_key, value_from_bytes, value_to_bytes};

fn layout(blocks: usize) -> Layout {
    program().schema.layout.with_room(64, blocks).unwrap()
}

#[test]
fn a_value_survives_its_bytes_and_a_small_one_takes_few() {
    let cases: [(&[i128], usize); 6] = [
        (&[0], 0),
        (&[1], 1),
        (&[u64::MAX as i128], 8),
        (&[256, 0, 0], 2),
        (&[0, 1, 0], 33),
        (&[-1; 6], 192),
    ];
    for (blocks, length) in cases {
        let value = Value::from_blocks(blocks.iter().copied().map(Fr::from).collect());
        let bytes = value_to_bytes(&value);
        assert!(bytes.len() == length && length <= MAX_VALUE_BYTES);
        assert_eq!(value_from_bytes(&layout(blocks.len()), &bytes), Some(value));
    }
}

#[test]
fn bytes_that_are_too_many_padded_or_outside_the_field_are_no_value() {
    for bytes in [&[1; 33][..], &[0, 1], &[0], &[0xff; 32]] {
        assert_eq!(value_from_bytes(&layout(1), bytes), None);
    }
}

#[test]
fn keys_are_above_zero_and_rise_with_the_table_and_then_the_leaves() {
    let tables = [1, 2].map(|tag| TableSchema::new(tag, Type::Uint(64), Type::Bool));
    let (layout, mut keys) = (Layout::of(&tables).unwrap(), vec![[0; 32]]);
    for table in &tables {
        keys.extend([0, 1, 256, u64::MAX].map(|it| record_key(&layout, table, &[it.into()])));
    }
    assert!(keys.is_sorted_by(|lower, higher| lower < higher));
}
