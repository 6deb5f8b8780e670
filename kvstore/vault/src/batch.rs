//! A batch of requests on shares, and how each request runs (clause O15).

use sumac_client::vault::layout::{
    ACCESSES, ADDRESS_BYTES, IF_ABSENT, RECORDS, REQUEST_BYTES, VALUE_BYTES,
};
use sumac_doram::{Doram, Party, Result, Shared};

use crate::fault::{Fault, planted};

/// The most requests of a batch, which share one sync of the journal.
pub(crate) const MAX_REQUESTS: usize = 8;

/// All that the outcome of some requests depends on, apart from the memory.
pub(crate) struct Batch {
    /// Whether the vault was full. A replay cleanses at other times, and must still decide alike.
    pub(crate) is_full: bool,
    pub(crate) requests: Shared,
}

impl Batch {
    /// The accesses of requests with so many bytes.
    pub(crate) fn accesses(bytes: usize) -> usize {
        bytes / REQUEST_BYTES * ACCESSES
    }

    /// Whether requests can have so many bytes.
    pub(crate) fn can_have(bytes: usize) -> bool {
        bytes.is_multiple_of(REQUEST_BYTES) && (1..=MAX_REQUESTS).contains(&(bytes / REQUEST_BYTES))
    }

    /// The flag, and then one share after the other.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let [first, second] = &self.requests.0;
        [&[self.is_full.into()][..], first, second].concat()
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let (&flag, shares) = bytes.split_first()?;
        let (first, second) = shares.split_at(shares.len() / 2);
        (flag <= 1 && first.len() == second.len() && Self::can_have(first.len())).then(|| Self {
            is_full: flag == 1,
            requests: Shared([first.to_vec(), second.to_vec()]),
        })
    }

    /// Runs the requests in order, and returns their replies.
    pub(crate) fn run(&self, memory: &mut Doram) -> Result<Vec<Shared>> {
        let starts = (0..self.requests.len()).step_by(REQUEST_BYTES);
        let requests = starts.map(|start| self.requests.slice(start..start + REQUEST_BYTES));
        (requests.map(|request| run(memory, &request, self.is_full))).collect()
    }
}

fn run(memory: &mut Doram, request: &Shared, is_full: bool) -> Result<Shared> {
    let record = |number: usize| {
        let start = 1 + number * (ADDRESS_BYTES + VALUE_BYTES);
        let value = start + ADDRESS_BYTES;
        (
            request.slice(start..value),
            request.slice(value..value + VALUE_BYTES),
        )
    };
    let records: Vec<_> = (0..RECORDS).map(record).collect();
    let (first_address, first_value) = &records[0];
    let first = memory.access(first_address, first_value, &Shared::zeros(1))?;

    let party = memory.party();
    let is_taken = party.and(&bit(request, IF_ABSENT.ilog2()), &bit(&first, 0))?;
    let mut conditions = bit(request, 0);
    conditions.extend(&party.not(is_taken));
    if is_full && !planted(Fault::FullIgnored) {
        (records.iter()).for_each(|(_, value)| conditions.extend(&party.not(bit(value, 0))));
    }
    let write = all(party, conditions)?;

    let mut reply = write.clone();
    for (address, value) in &records {
        reply.extend(&memory.access(address, value, &write)?);
    }
    Ok(reply)
}

/// A byte with one bit of a secret's first byte, lowest.
fn bit(secret: &Shared, place: u32) -> Shared {
    secret.map(|share| vec![share[0] >> place & 1])
}

/// The AND of all bytes.
fn all(party: &mut Party, mut bytes: Shared) -> Result<Shared> {
    while bytes.len() > 1 {
        // Of an odd number, the halves share the middle one.
        let (half, end) = (bytes.len().div_ceil(2), bytes.len());
        bytes = party.and(&bytes.slice(0..half), &bytes.slice(end - half..end))?;
    }
    Ok(bytes)
}
