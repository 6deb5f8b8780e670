//! Every blinding of the operator's, and their sums. Each is a PRF of the operator's secret, the
//! service id, the epoch, its role, its position and what it hides. So a restart finds the same ones,
//! no two things share one, and no worker chooses one.
//!
//! A batch's blinding is the sum of one term for each of its requests. An epoch's net blinding
//! then follows from the journal alone, however the requests were divided into batches.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use sumac_primitives::groth16::{Boundary, DigestBlinding, MapperJob};
use sumac_primitives::{Blinding, ExecutedRequest, Key, Record, Seq, Value};
use sumac_trace::ServiceId;
use sumac_trace::internal::NetBlinding;

use crate::Result;
use crate::closed::ClosedEpoch;
use crate::prf::{Prf, Role};

pub(super) struct Blindings {
    prf: Prf,
    sums: Mutex<Sums>,
}

/// One request's term of its batch's blinding.
pub(super) struct Term(DigestBlinding);

impl Term {
    /// What hides the digest of the batch whose requests have these terms.
    pub(super) fn sum<'a>(terms: impl Iterator<Item = &'a Self>) -> DigestBlinding {
        terms.map(|term| term.0).sum()
    }
}

#[derive(Default)]
struct Sums {
    /// Of what the last closed epoch's mappers kept.
    carried: DigestBlinding,
    /// Of the requests of each epoch that is not closed.
    requests: BTreeMap<u64, DigestBlinding>,
    /// Of what the open audit's mappers have kept and dropped so far.
    kept: DigestBlinding,
    dropped: DigestBlinding,
}

impl Blindings {
    pub(super) fn new(secret: &[u8; 32], service: ServiceId, closed: &ClosedEpoch) -> Result<Self> {
        let mut sums = Sums::default();
        if closed.epoch > 0 {
            let carried = DigestBlinding::from_bytes(&closed.carried);
            sums.carried = carried.ok_or_else(|| closed.unreadable())?;
        }
        Ok(Self {
            prf: Prf::new(secret, service),
            sums: Mutex::new(sums),
        })
    }

    /// Counts a request towards its epoch's close. Call it once for each, proven already or not.
    pub(super) fn count(&self, epoch: u64, request: &ExecutedRequest) -> Term {
        let term = self.prf.request(epoch, request);
        *self.sums.lock().requests.entry(epoch).or_default() += term;
        Term(term)
    }

    /// Blinds mapper number `index`, whose `records` follow the key `lo`, and counts it towards the
    /// close. Call it once for each, proven already or not.
    pub(super) fn mapper(
        &self,
        epoch: u64,
        index: u64,
        lo: Key,
        records: Vec<Record>,
    ) -> MapperJob {
        let hi = records.last().map_or(lo, |record| record.key);
        let [kept_blinding, dropped_blinding] = self.prf.mapper(epoch, index, &records);
        let job = MapperJob {
            lo: Boundary {
                key: lo,
                blinding: self.prf.boundary(epoch, index, lo),
            },
            records,
            hi_blinding: self.prf.boundary(epoch, index + 1, hi),
            kept_blinding,
            dropped_blinding,
        };
        let mut sums = self.sums.lock();
        sums.kept += kept_blinding;
        sums.dropped += dropped_blinding;
        job
    }

    /// Ends an epoch whose requests and mappers are all counted.
    pub(super) fn close(&self, epoch: u64) -> NetBlinding {
        let mut sums = self.sums.lock();
        let requests = sums.requests.remove(&epoch).unwrap_or_default();
        let net = sums.carried + requests - sums.kept - sums.dropped;
        sums.carried = sums.kept;
        (sums.kept, sums.dropped) = Default::default();
        net.into()
    }

    /// The blinding of what the last closed epoch kept.
    pub(super) fn carried(&self) -> Vec<u8> {
        self.sums.lock().carried.to_bytes().into()
    }
}

impl Prf {
    /// One request's term of its batch's blinding.
    fn request(&self, epoch: u64, request: &ExecutedRequest) -> DigestBlinding {
        let mut prf = self.start(epoch, Role::Batch, request.seq.get());
        for access in &request.accesses {
            prf = prf.absorb(&[access.old.is_some().into()]);
            if let Some(old) = &access.old {
                prf = prf.record(access.key, old.value.as_ref(), old.seq);
            }
            prf = prf.record(access.key, access.new.as_ref(), request.seq);
        }
        DigestBlinding::from_uniform_bytes(&prf.finish())
    }

    /// The blindings of what mapper number `index` keeps and drops.
    fn mapper(&self, epoch: u64, index: u64, records: &[Record]) -> [DigestBlinding; 2] {
        [(Role::Kept, true), (Role::Dropped, false)].map(|(role, present)| {
            let hidden = records
                .iter()
                .filter(|record| record.value.is_some() == present);
            let prf = hidden.fold(self.start(epoch, role, index), |prf, record| {
                prf.record(record.key, record.value.as_ref(), record.seq)
            });
            DigestBlinding::from_uniform_bytes(&prf.finish())
        })
    }

    /// The blinding of the key just before mapper number `index`.
    fn boundary(&self, epoch: u64, index: u64, key: Key) -> Blinding {
        let prf = self
            .start(epoch, Role::Boundary, index)
            .absorb(&key.to_bytes());
        Blinding::from_uniform_bytes(&prf.finish())
    }

    fn record(self, key: Key, value: Option<&Value>, seq: Seq) -> Self {
        // A value is never empty, so its length also says whether it is present.
        let value = value.map(Value::to_bytes).unwrap_or_default();
        let prf = self
            .absorb(&key.to_bytes())
            .absorb(&seq.get().to_be_bytes());
        prf.absorb(&(value.len() as u32).to_be_bytes())
            .absorb(&value)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use sumac_primitives::Fr;

    use super::*;

    fn record(value: Option<u8>) -> Record {
        let value = value.map(|value| Value::from_blocks(vec![Fr::from(value)]));
        Record {
            key: Key::ZERO,
            value,
            seq: Seq::FIRST,
        }
    }

    #[test]
    fn a_change_of_any_input_gives_other_blindings() {
        let prf = |secret, service| Prf::new(&[secret; 32], ServiceId::from_bytes([service; 32]));
        let records = [record(Some(1)), record(None)];
        let pairs = [
            prf(0, 0).mapper(1, 0, &records),
            prf(1, 0).mapper(1, 0, &records),
            prf(0, 1).mapper(1, 0, &records),
            prf(0, 0).mapper(2, 0, &records),
            prf(0, 0).mapper(1, 1, &records),
            prf(0, 0).mapper(1, 0, &[record(Some(2))]),
            prf(0, 0).mapper(3, 0, &[]),
        ];
        let distinct: HashSet<_> = pairs
            .as_flattened()
            .iter()
            .map(|rho| rho.to_bytes())
            .collect();
        assert_eq!(distinct.len(), 2 * pairs.len());
        assert_eq!(prf(0, 0).mapper(1, 0, &records), pairs[0]);
    }
}
