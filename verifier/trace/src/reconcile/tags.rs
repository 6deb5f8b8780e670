//! The tags and sums that one trace publishes.

use std::collections::BTreeMap;

use ark_ff::Zero;
use sumac_primitives::{Fr, OutputRole};

use super::Member;
use crate::chain::Chain;
use crate::layout::entry::Entry;
use crate::reader::Step;
use crate::verify::verdict::Verdict;

/// One tag of one request.
#[derive(Clone, Copy, Debug)]
pub(super) struct Event {
    pub(super) seq: u64,
    pub(super) is_emit: bool,
    pub(super) tag: Fr,
}

type Sums = BTreeMap<String, Fr>;

#[derive(Debug, Default)]
pub(super) struct Books {
    events: Vec<Event>,
    running: Sums,
    at_cut: Sums,
    audited: Sums,
}

impl Books {
    pub(super) fn see(&mut self, chain: &Chain, step: &Step) {
        match &step.entry {
            Entry::Request(executed) => {
                for (output, leaves) in executed.published(chain.charter().release().schema()) {
                    if let [leaf] = leaves {
                        self.book(executed.seq.get(), &output.name, output.role, *leaf);
                    }
                }
            }
            Entry::Cut(_) => self.at_cut = self.running.clone(),
            Entry::Close(_) if step.audited_epochs == chain.epochs() => {
                self.audited = self.at_cut.clone();
            }
            _ => {}
        }
    }

    #[deny(clippy::wildcard_enum_match_arm)]
    fn book(&mut self, seq: u64, name: &str, role: OutputRole, value: Fr) {
        match role {
            // 2^40 values of 128 bits stay far below the modulus.
            OutputRole::Summed => *self.running.entry(name.to_owned()).or_default() += value,
            // A rejected request publishes zeros.
            OutputRole::Emitted | OutputRole::Consumed if !value.is_zero() => {
                self.events.push(Event {
                    seq,
                    is_emit: role == OutputRole::Emitted,
                    tag: value,
                });
            }
            OutputRole::Plain | OutputRole::Emitted | OutputRole::Consumed => {}
            _ => unreachable!("every role has an arm"),
        }
    }

    /// Keeps the events up to `seq`. Within a request it puts consumes first, so that none can
    /// consume what it emits itself.
    pub(super) fn keep_through(&mut self, seq: u64) {
        self.events.retain(|event| event.seq <= seq);
        self.events.sort_by_key(|event| (event.seq, event.is_emit));
    }

    pub(super) fn events(&self) -> &[Event] {
        &self.events
    }

    pub(super) fn into_member(self, verdict: Verdict) -> Member {
        let emitted = self.events.iter().filter(|event| event.is_emit).count() as u64;
        let consumed = self.events.len() as u64 - emitted;
        Member {
            verdict,
            emitted,
            consumed,
            sums: self.audited,
        }
    }
}
