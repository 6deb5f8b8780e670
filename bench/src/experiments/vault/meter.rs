//! Notes what passes over a party's link: its bytes, its order, and now and then its CPU time.

use std::sync::Arc;
use std::{io, mem};

use anyhow::Result;
use parking_lot::Mutex;
use rustix::time::ClockId;
use serde::{Deserialize, Serialize};
use sumac_doram::{Link, Peer, Step};

use super::rounds::{self, Order};
use crate::measure;

/// What a message belongs to.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Part {
    #[default]
    Cipher,
    Cache,
    Queries,
    Merges,
    Cleansing,
    Caller,
}

/// A figure for each [`Part`].
pub(super) type ByPart = [f64; Part::Caller as usize + 1];

impl Part {
    fn then(self, step: Step) -> Self {
        use Step::*;
        match step {
            Seeds | Caller => Self::Caller,
            Encipher => Self::Cipher,
            Search | Write => Self::Cache,
            Tag | Deal | Compare | Matches | Position | Taken => Self::Queries,
            Count | Size | Keep => Self::Cleansing,
            Rename | EncipherAll | Shuffle | Tags | Slots | Stash => match self {
                Self::Cleansing => self,
                _ => Self::Merges,
            },
        }
    }

    fn is_rebuild(self) -> bool {
        matches!(self, Self::Merges | Self::Cleansing)
    }
}

/// Which CPU time of an access is noted. Reading that clock is a system call, too dear for every message.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Timing {
    #[default]
    Nothing,
    Rebuild,
    All,
}

/// What one party has noted.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Notes {
    /// The bytes that it has sent.
    pub(super) bytes: ByPart,
    /// The time from one message to the end of the next counts for the latter.
    pub(super) cpu: ByPart,
    pub(super) order: Order,
}

/// A handle on the notes, for whoever has given the link away.
#[derive(Clone, Default)]
pub(super) struct Meter(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    notes: Notes,
    part: Part,
    timing: Timing,
    clock: f64,
}

impl Meter {
    pub(super) fn on(&self, link: impl Link + 'static) -> Box<dyn Link> {
        Box::new(Metered(link, self.clone()))
    }

    /// Runs an access, or a batch.
    pub(super) fn during<T>(&self, timing: Timing, work: impl FnOnce() -> T) -> T {
        if timing != Timing::Nothing {
            let mut state = self.0.lock();
            (state.timing, state.clock) = (timing, measure::clock(ClockId::ThreadCPUTime));
        }
        let outcome = work();
        let mut state = self.0.lock();
        state.book_time();
        state.timing = Timing::Nothing;
        state.notes.order.fold();
        outcome
    }

    /// The notes since the last call.
    pub(super) fn take(&self) -> Notes {
        mem::take(&mut self.0.lock().notes)
    }
}

impl State {
    fn note(&mut self, step: Step) {
        self.part = self.part.then(step);
        self.book_time();
    }

    fn book_time(&mut self) {
        if self.timing != Timing::Nothing {
            let before = mem::replace(&mut self.clock, measure::clock(ClockId::ThreadCPUTime));
            if self.timing == Timing::All || self.part.is_rebuild() {
                self.notes.cpu[self.part as usize] += self.clock - before;
            }
        }
    }
}

struct Metered<L>(L, Meter);

impl<L: Link> Link for Metered<L> {
    fn send(&mut self, to: Peer, step: Step, bytes: &[u8]) -> io::Result<()> {
        self.0.send(to, step, bytes)?;
        let state = &mut *self.1.0.lock();
        state.note(step);
        state.notes.bytes[state.part as usize] += bytes.len() as f64;
        state.notes.order.sent(to);
        Ok(())
    }

    fn receive(&mut self, from: Peer, step: Step, bytes: &mut [u8]) -> io::Result<()> {
        self.0.receive(from, step, bytes)?;
        let mut state = self.1.0.lock();
        state.note(step);
        state.notes.order.received(from);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// What three parties have sent, for an access.
pub(super) struct Traffic {
    pub(super) rounds: f64,
    pub(super) bytes: ByPart,
}

impl Traffic {
    pub(super) fn of(notes: [&Notes; 3], accesses: usize) -> Result<Self> {
        Ok(Self {
            rounds: rounds::count(notes.map(|it| &it.order))? as f64 / accesses as f64,
            bytes: sum(notes.map(|it| it.bytes)).map(|bytes| bytes / accesses as f64),
        })
    }

    pub(super) fn kilobytes(&self) -> f64 {
        self.bytes.iter().sum::<f64>() / 1e3
    }
}

/// Adds up the figures of three parties.
pub(super) fn sum(parties: [ByPart; 3]) -> ByPart {
    std::array::from_fn(|part| parties.iter().map(|it| it[part]).sum())
}
