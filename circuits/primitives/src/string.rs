//! Strings of bytes as leaves (clause P8).
//!
//! A string is one big-endian number, cut into leaves of ten bytes from its end. Three fill a block.
//! Longer leaves would leave more of a block empty beside other values, as no leaf spans two.

use ark_ff::PrimeField;

use crate::{Fr, field_to_bytes};

/// The bytes of a full leaf.
const LEAF_BYTES: usize = 10;
/// The most leaves of a string.
pub const MAX_LEAVES: usize = 24;
/// The most bytes of a string.
pub const MAX_BYTES: usize = MAX_LEAVES * LEAF_BYTES;

/// The widths of the leaves of a string of `length` bytes.
pub(crate) fn widths(length: usize) -> Vec<u32> {
    let bits = |leaf: usize| 8 * (length - leaf * LEAF_BYTES).min(LEAF_BYTES) as u32;
    (0..length.div_ceil(LEAF_BYTES)).rev().map(bits).collect()
}

/// The leaves of a string.
pub fn to_leaves(bytes: &[u8]) -> impl Iterator<Item = Fr> {
    let chunks = bytes.rchunks(LEAF_BYTES).rev();
    chunks.map(Fr::from_be_bytes_mod_order)
}

/// Takes a string of `length` bytes from `leaves`, which must fit. Missing ones count as zero.
pub fn from_leaves(length: usize, leaves: &mut dyn Iterator<Item = Fr>) -> Vec<u8> {
    let bytes = |bits: u32| {
        let all = field_to_bytes(leaves.next().unwrap_or_default());
        all.into_iter().skip(all.len() - bits as usize / 8)
    };
    widths(length).into_iter().flat_map(bytes).collect()
}

/// Whether a text may hold this byte: printable ASCII, the space included.
pub const fn is_printable(byte: u8) -> bool {
    matches!(byte, b' '..=b'~')
}

/// The text that `bytes` spell: printable characters, and then nothing but zeros.
pub fn text(bytes: &[u8]) -> Option<&str> {
    let length = bytes.iter().take_while(|byte| is_printable(**byte)).count();
    let (text, rest) = bytes.split_at(length);
    let text = str::from_utf8(text).ok();
    text.filter(|_| rest.iter().all(|byte| *byte == 0))
}

/// The `length` bytes that stand for `text`. The error completes a sentence that starts with it.
pub fn parse_text(text: &str, length: usize) -> Result<Vec<u8>, String> {
    if let Some(odd) = text
        .chars()
        .find(|c| !u8::try_from(*c).is_ok_and(is_printable))
    {
        let code = u32::from(odd);
        return Err(format!("holds U+{code:04X}, and a text is printable ASCII"));
    }
    let (found, mut bytes) = (text.len(), text.as_bytes().to_vec());
    if found > length {
        return Err(format!("has {found} characters, and at most {length} fit"));
    }
    bytes.resize(length, 0);
    Ok(bytes)
}

/// The `length` bytes that hexadecimal digits stand for, in either case, after `0x` or not. The
/// error completes a sentence that starts with the text.
pub fn parse_hex(text: &str, length: usize) -> Result<Vec<u8>, String> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    let bytes = hex::decode(digits.unwrap_or(text)).ok();
    (bytes.filter(|bytes| bytes.len() == length))
        .ok_or_else(|| format!("is not {} hexadecimal digits", 2 * length))
}

/// `0x`, and two hexadecimal digits for each byte.
pub fn to_hex(bytes: &[u8]) -> String {
    format!("0x{}", hex::encode(bytes))
}
