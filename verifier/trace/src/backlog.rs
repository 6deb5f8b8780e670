//! The requests that await their batch.

use std::collections::VecDeque;

use sumac_primitives::Slot;

use crate::layout::wire::{Reader, Wire, Writer};
use crate::rule::{Rule, Violation};

/// The most requests that may be unproven at any point of a trace. It bounds a verifier's memory.
pub const MAX_UNPROVEN: usize = if cfg!(test) { 1 << 7 } else { 1 << 18 };

/// A queue for each method's number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Backlog {
    queues: Vec<VecDeque<Slot>>,
    len: usize,
}

impl Default for Backlog {
    fn default() -> Self {
        Self {
            queues: (0..=u8::MAX).map(|_| VecDeque::new()).collect(),
            len: 0,
        }
    }
}

impl Backlog {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn of(&self, method: u8) -> impl Iterator<Item = &Slot> {
        self.queues[usize::from(method)].iter()
    }

    /// The lowest `seq` in it.
    pub(crate) fn oldest(&self) -> Option<u64> {
        self.queues
            .iter()
            .filter_map(VecDeque::front)
            .map(|slot| slot.seq.get())
            .min()
    }

    pub(crate) fn push(&mut self, method: u8, slot: Slot) -> Result<(), Violation> {
        Rule::Backlog.require(self.len < MAX_UNPROVEN, || {
            format!(
                "request {} comes while {MAX_UNPROVEN} others are unproven",
                slot.seq
            )
        })?;
        self.queues[usize::from(method)].push_back(slot);
        self.len += 1;
        Ok(())
    }

    /// Takes the next `count` requests of `method`, which must lie on one side of the last cut.
    pub(crate) fn take(
        &mut self,
        method: u8,
        count: usize,
        cut: u64,
    ) -> Result<Vec<Slot>, Violation> {
        let queue = &self.queues[usize::from(method)];
        Rule::BatchRequests.require(count <= queue.len(), || {
            format!(
                "the batch claims {count} requests, and {} await a proof",
                queue.len()
            )
        })?;
        let count = count.min(queue.len());
        let before_cut = queue
            .range(..count)
            .filter(|slot| slot.seq.get() <= cut)
            .count();
        Rule::Straddle.require(before_cut == 0 || before_cut == count, || {
            format!("the batch covers requests on both sides of the cut at seq {cut}")
        })?;
        Ok(self.remove(method, count))
    }

    /// Takes the next `count` requests of `method`, which are there.
    pub(crate) fn remove(&mut self, method: u8, count: usize) -> Vec<Slot> {
        let queue = &mut self.queues[usize::from(method)];
        let slots = queue.drain(..count).collect();
        // Or each method in turn could leave a queue of the largest size behind.
        if queue.len() < queue.capacity() / 4 {
            queue.shrink_to(2 * queue.len());
        }
        self.len -= count;
        slots
    }
}

impl Wire for Backlog {
    fn write(&self, out: Writer) -> Writer {
        self.queues.iter().fold(out, Writer::list)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let mut backlog = Self::default();
        for queue in &mut backlog.queues {
            *queue = input.list(MAX_UNPROVEN - backlog.len)?.into();
            backlog.len += queue.len();
        }
        Ok(backlog)
    }
}
