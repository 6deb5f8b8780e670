//! Requests in the clear, and the plain map that says what their replies must be.

use std::collections::HashMap;

use rand::Rng;
use sumac_client::vault::layout::{
    ADDRESS_BYTES, CHUNK_BYTES, IF_ABSENT, READ, RECORDS, VALUE_BYTES, WRITE,
};

/// The bytes of a request.
pub(super) type Request = Vec<u8>;

/// A request to the records of `label`. The first `present` of them get bytes that are all `fill`.
pub(super) fn request(mode: u8, label: u8, present: usize, fill: u8) -> Request {
    let mut request = vec![mode];
    for record in 0..RECORDS {
        let address = u128::from(label) << 8 | record as u128;
        request.extend(address.to_le_bytes());
        request.push((record < present).into());
        request.extend([fill; CHUNK_BYTES]);
    }
    request
}

pub(super) fn put(label: u8, fill: u8) -> Request {
    request(WRITE, label, RECORDS, fill)
}

pub(super) fn get(label: u8) -> Request {
    request(READ, label, 0, 0)
}

/// Mostly a write, to one of so many labels.
pub(super) fn any_request(rng: &mut impl Rng, labels: u8) -> Request {
    let mode = [READ, WRITE | IF_ABSENT, WRITE, WRITE, WRITE][rng.gen_range(0..5)];
    let (label, present) = (rng.gen_range(0..labels), rng.gen_range(0..=RECORDS));
    request(mode, label, present, rng.r#gen())
}

/// What a reply says. The bytes of an absent record mean nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Reply {
    pub(super) has_written: bool,
    pub(super) old: Vec<Option<Vec<u8>>>,
}

impl Reply {
    pub(super) fn decode(bytes: &[u8]) -> Self {
        Self {
            has_written: bytes[0] == 1,
            old: bytes[1..].chunks(VALUE_BYTES).map(if_present).collect(),
        }
    }

    /// The reply to a read of what [`put`] wrote.
    pub(super) fn of_get(fill: u8) -> Self {
        Self {
            has_written: false,
            old: vec![Some(vec![fill; CHUNK_BYTES]); RECORDS],
        }
    }

    /// How many records were present.
    pub(super) fn present(&self) -> usize {
        self.old.iter().flatten().count()
    }
}

/// The present records of a vault that is never full.
#[derive(Clone, Default)]
pub(super) struct Map(HashMap<u128, Vec<u8>>);

impl Map {
    pub(super) fn run(&mut self, request: &[u8]) -> Reply {
        let records = request[1..].chunks(ADDRESS_BYTES + VALUE_BYTES);
        let records = Vec::from_iter(records.map(|record| {
            let (address, value) = record.split_first_chunk().unwrap();
            (u128::from_le_bytes(*address) << 1 >> 1, if_present(value))
        }));
        let is_held_back = request[0] & IF_ABSENT != 0 && self.0.contains_key(&records[0].0);
        let has_written = request[0] & WRITE != 0 && !is_held_back;
        let access = |(address, value)| match value {
            _ if !has_written => self.0.get(&address).cloned(),
            Some(value) => self.0.insert(address, value),
            None => self.0.remove(&address),
        };
        let old = records.into_iter().map(access).collect();
        Reply { has_written, old }
    }
}

fn if_present(value: &[u8]) -> Option<Vec<u8>> {
    (value[0] & 1 == 1).then(|| value[1..].to_vec())
}
