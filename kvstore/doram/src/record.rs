//! A record's bytes, and lists of records.
//!
//! | bytes | hold |
//! |---|---|
//! | 16 | the address, little-endian. Its top bit flags a dummy |
//! | 2 | an alibi bit for each level |
//! | 1 | the present bit, lowest |
//! | the rest | the value |

use crate::shared::Shared;

/// The bytes of an address.
pub(crate) const ADDRESS_BYTES: usize = 16;
/// The byte with the dummy flag, the flag within it, and the flag's number among the bits.
pub(crate) const FLAG_BYTE: usize = ADDRESS_BYTES - 1;
pub(crate) const FLAG: u8 = 0x80;
pub(crate) const FLAG_BIT: usize = 8 * ADDRESS_BYTES - 1;
/// Where the alibis start. All from here on is the record's payload.
pub(crate) const ALIBIS: usize = ADDRESS_BYTES;
pub(crate) const ALIBI_BYTES: usize = 2;
/// Where the present bit is.
pub(crate) const PRESENT: usize = ALIBIS + ALIBI_BYTES;

/// A present record in the clear, for loading in bulk. The address is below 2¹²⁷.
pub fn record(address: u128, value: &[u8]) -> Vec<u8> {
    [&address.to_le_bytes()[..], &[0; ALIBI_BYTES], &[1], value].concat()
}

/// Records, with a public mark on those that have been used up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marked {
    /// The records, one after the other.
    pub records: Shared,
    /// A bit for each record, from the lowest of the first byte on.
    pub used: Vec<u8>,
}

impl Marked {
    pub(crate) fn new(records: Shared, width: usize) -> Self {
        let used = vec![0; (records.len() / width).div_ceil(8)];
        Self { records, used }
    }

    fn is_used(&self, position: usize) -> bool {
        self.used[position / 8] >> (position % 8) & 1 == 1
    }

    /// Marks a record and returns it, unless there is no unused one at `position`.
    pub(crate) fn take(&mut self, position: usize, width: usize) -> Option<Shared> {
        let range = position * width..(position + 1) * width;
        (range.end <= self.records.len() && !self.is_used(position)).then(|| {
            self.used[position / 8] |= 1 << (position % 8);
            self.records.slice(range)
        })
    }

    /// Appends the unused records, of `width` bytes each, to `list`.
    pub fn extract_into(&self, list: &mut Shared, width: usize) {
        for position in (0..self.records.len() / width).filter(|it| !self.is_used(*it)) {
            list.extend_from(&self.records, position * width..(position + 1) * width);
        }
    }
}
