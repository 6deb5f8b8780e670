//! What an operator needs to find damage in the trace that it stores.

use std::io::Read;

use super::deferred::{Deferred, Mark};
use crate::chain::{Chain, head_after};
use crate::layout::entry::Entry;
use crate::layout::hash::{Hash, ServiceId};
use crate::reader::{Frames, Replay, Step, TraceError};

/// The length and the head of a trace at some entry. The head is a checksum of every byte before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix {
    /// The length.
    pub bytes: u64,
    head: Hash,
}

impl Prefix {
    /// No entry yet, of the trace of `service`.
    pub fn empty(service: ServiceId) -> Self {
        Self {
            bytes: 0,
            head: Hash::from_bytes(service.to_bytes()),
        }
    }

    /// All the entries that `chain` has taken.
    pub fn of(chain: &Chain) -> Self {
        Self {
            bytes: chain.end().offset,
            head: chain.head(),
        }
    }

    /// Hashes `input`, the trace from this prefix on, and says whether it leads to `end`. If not,
    /// the error says how many bytes are known to be whole: all that the last fitting close signs.
    pub fn leads_to(self, input: impl Read, end: Self) -> std::io::Result<Result<(), u64>> {
        let mut frames = Frames::new(input.take(end.bytes.saturating_sub(self.bytes)));
        let (mut at, mut whole) = (self, self.bytes);
        loop {
            let frame = match frames.next_frame() {
                Ok(Some((_, frame))) => frame,
                Err(TraceError::Io(error)) => return Err(error),
                Ok(None) if at == end => return Ok(Ok(())),
                _ => return Ok(Err(whole)),
            };
            let before = at;
            at.bytes += frame.bytes().len() as u64;
            if before.bytes == 0 {
                let service = ServiceId::from_bytes(at.head.to_bytes());
                if frame.genesis(Some(service)).is_err() {
                    return Ok(Err(0));
                }
                whole = at.bytes;
                continue;
            }
            at.head = head_after(at.head, frame.bytes());
            if frame.is_close() {
                match frame.entry() {
                    Ok(Entry::Close(close)) if close.signed.end.head == before.head => {
                        whole = before.bytes;
                    }
                    _ => return Ok(Err(whole)),
                }
            }
        }
    }
}

impl<R: Read> Replay<R> {
    /// As [`Self::finish`], but it also checks the proofs and signatures that no close has signed,
    /// and shows `observer` each entry.
    pub fn finish_checked(
        mut self,
        mut observer: impl FnMut(&Chain, Step),
    ) -> Result<Chain, TraceError> {
        let (service, mut deferred) = (self.chain().service(), Deferred::default());
        let settle = |deferred: &mut Deferred| match deferred.settle(service) {
            Some((mark, violation)) => Err(TraceError::from(mark.at.fault(violation))),
            None => Ok(()),
        };
        loop {
            let mark = Mark::of(self.chain());
            let step = match self.step() {
                Ok(Some(step)) => step,
                end => {
                    settle(&mut deferred)?;
                    return end.map(|_| self.chain().clone());
                }
            };
            deferred.push(mark, &step);
            if matches!(step.entry, Entry::Close(_)) {
                deferred = Deferred::default();
            } else if deferred.is_full() {
                settle(&mut deferred)?;
            }
            observer(self.chain(), step);
        }
    }
}
