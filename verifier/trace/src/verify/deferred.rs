//! Signatures and proofs that wait to be checked together. When a batch of them fails, they are
//! checked one at a time to name the first bad entry.

use rayon::prelude::*;

use crate::backend::Claim;
use crate::chain::Chain;
use crate::layout::entry::Entry;
use crate::layout::hash::ServiceId;
use crate::layout::key::all_signed;
use crate::layout::request::SignedRequest;
use crate::reader::Step;
use crate::rule::{Position, Violation};

const MAX_SIGNATURES: usize = 4096;
const MAX_PROOFS: usize = 512;
const MAX_INPUTS: usize = 1 << 18;
const SIGNATURES_PER_TASK: usize = 512;

/// A point between two entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mark {
    pub(super) at: Position,
    /// The last `seq` before it.
    pub(super) executed: u64,
}

impl Mark {
    pub(super) fn of(chain: &Chain) -> Self {
        Self {
            at: chain.end(),
            executed: chain.executed(),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Deferred {
    requests: Vec<(Mark, SignedRequest)>,
    claims: Vec<Claim>,
    claimed_at: Vec<Mark>,
    inputs: usize,
}

impl Deferred {
    pub(super) fn push(&mut self, mark: Mark, step: &Step) {
        if let Entry::Request(executed) = &step.entry {
            self.requests.push((mark, executed.request.clone()));
        }
        if let Some(claim) = &step.claim {
            self.claimed_at.push(mark);
            self.inputs += claim.size();
            self.claims.push(claim.clone());
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.requests.len() >= MAX_SIGNATURES
            || self.claims.len() >= MAX_PROOFS
            || self.inputs >= MAX_INPUTS
    }

    /// Checks and forgets all that waits. Returns the first entry that fails.
    pub(super) fn settle(&mut self, service: ServiceId) -> Option<(Mark, Violation)> {
        let waiting = std::mem::take(self);
        let failures = [
            waiting.first_bad_signature(service),
            waiting.first_bad_proof(),
        ];
        failures.into_iter().flatten().min_by_key(|(mark, _)| *mark)
    }

    fn first_bad_signature(&self, service: ServiceId) -> Option<(Mark, Violation)> {
        let failed = self
            .requests
            .par_chunks(SIGNATURES_PER_TASK)
            .filter(|chunk| {
                !all_signed(
                    chunk
                        .iter()
                        .map(|(_, request)| request.signature_parts(service)),
                )
            });
        let mut suspects = failed.collect::<Vec<_>>().into_iter().flatten();
        suspects.find_map(|(mark, request)| Some((*mark, request.verify(service).err()?)))
    }

    fn first_bad_proof(&self) -> Option<(Mark, Violation)> {
        let (index, violation) = Claim::first_false(&self.claims)?;
        Some((self.claimed_at[index], violation))
    }
}
