//! The index as it is read: from its rows and the trace to a proof.

use std::sync::Arc;

use sumac_trace::internal::{Entry, Executed, Inclusion, SignedEpochEnd, StoredTree};
use sumac_trace::{Hash, ServiceId};

use super::column::Column;
use crate::trace::Trace;
use crate::{Error, Result};

/// Enough for nearly every request, and the most that a request or a close can take.
const ENTRY_BYTES: [usize; 2] = [1 << 10, 10 << 10];

#[derive(Clone)]
pub(super) struct Index {
    pub(super) service: ServiceId,
    pub(super) trace: Arc<Trace>,
    /// By `seq`. The peaks start afresh with each epoch.
    pub(super) requests: Column,
    /// By epoch.
    pub(super) closes: Column,
}

impl Index {
    fn entry(&self, column: &Column, index: u64) -> Result<Option<Entry>> {
        let offset = column.get(index)?.offset;
        for length in ENTRY_BYTES {
            if let Ok(Some((entry, _))) = Entry::parse(&self.trace.read(offset, length)?) {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    fn request(&self, seq: u64) -> Result<Executed> {
        match self.entry(&self.requests, seq - 1)? {
            Some(Entry::Request(executed)) if executed.seq.get() == seq => Ok(executed),
            _ => Err(self.requests.wrong(seq - 1)),
        }
    }

    pub(super) fn close(&self, epoch: u64) -> Result<SignedEpochEnd> {
        match self.entry(&self.closes, epoch - 1)? {
            Some(Entry::Close(close)) if close.signed.end.epoch == epoch => Ok(close.signed),
            _ => Err(self.closes.wrong(epoch - 1)),
        }
    }

    /// The last `seq` of the first `epochs`.
    pub(super) fn last_seq(&self, epochs: u64) -> Result<u64> {
        match epochs {
            0 => Ok(0),
            epoch => Ok(self.close(epoch)?.end.last_seq),
        }
    }

    /// How many of the first `epochs` end before `seq`.
    pub(super) fn epochs_before(&self, seq: u64, epochs: u64) -> Result<u64> {
        let (mut low, mut high) = (0, epochs);
        while low < high {
            let middle = low.midpoint(high);
            match self.last_seq(middle + 1)? < seq {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        Ok(low)
    }

    /// Proves request `seq`, from 1, unless it lies beyond the first `epochs`.
    pub(super) fn prove(&self, seq: u64, epochs: u64) -> Result<Option<Inclusion>> {
        let before = self.epochs_before(seq, epochs)?;
        if before == epochs {
            return Ok(None);
        }
        let (after, close) = (self.last_seq(before)?, self.close(before + 1)?);
        let (request, requests) = (self.request(seq)?, Epoch { index: self, after });
        let proof = Inclusion::new(
            self.service,
            &request,
            (after, &requests),
            close,
            (epochs, self),
        )?;
        match proof.reaches_close() {
            true => Ok(Some(proof)),
            false => Err(self.requests.wrong(seq - 1)),
        }
    }
}

/// The tree of closes.
impl StoredTree for Index {
    type Error = Error;

    fn leaf(&self, index: u64) -> Result<Hash> {
        Ok(self.close(index + 1)?.merkle_leaf(self.service))
    }

    fn peak(&self, index: u64) -> Result<Hash> {
        Ok(self.closes.get(index)?.peak)
    }
}

/// The tree of the epoch that starts just after a `seq`.
struct Epoch<'a> {
    index: &'a Index,
    after: u64,
}

impl StoredTree for Epoch<'_> {
    type Error = Error;

    fn leaf(&self, index: u64) -> Result<Hash> {
        let request = self.index.request(self.after + index + 1)?;
        Ok(request.merkle_leaf(self.index.service))
    }

    fn peak(&self, index: u64) -> Result<Hash> {
        Ok(self.index.requests.get(self.after + index)?.peak)
    }
}
