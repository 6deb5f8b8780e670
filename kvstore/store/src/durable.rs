//! What is durable, what is failing, and waiting for either.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::{Condvar, Mutex};

use crate::entry::{Position, Progress};
use crate::error::{Error, Result};

/// How far the journal is durable, as the writer thread reports it. No lock is taken while this one
/// is held.
pub(crate) struct Watermark {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    durable: Progress,
    /// Why the journal does not advance.
    failure: Option<Error>,
    wakers: BTreeMap<(Position, u64), Waker>,
    waiters_so_far: u64,
}

impl State {
    fn outcome(&self, position: Position) -> Option<Result<()>> {
        if position <= self.durable.position {
            return Some(Ok(()));
        }
        self.failure.clone().map(Err)
    }
}

impl Watermark {
    pub(crate) fn new(durable: Progress) -> Self {
        let state = State {
            durable,
            failure: None,
            wakers: BTreeMap::new(),
            waiters_so_far: 0,
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    pub(crate) fn progress(&self) -> Progress {
        self.state.lock().durable
    }

    pub(crate) fn health(&self) -> Result<()> {
        self.state.lock().failure.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn advance(&self, durable: Progress) {
        let mut state = self.state.lock();
        (state.durable, state.failure) = (durable, None);
        let later = state.wakers.split_off(&(durable.position.next(), 0));
        let ready = std::mem::replace(&mut state.wakers, later);
        drop(state);
        self.wake(ready);
    }

    pub(crate) fn fail(&self, error: Error) {
        let mut state = self.state.lock();
        state.failure = Some(error);
        let all = std::mem::take(&mut state.wakers);
        drop(state);
        self.wake(all);
    }

    fn wake(&self, wakers: BTreeMap<(Position, u64), Waker>) {
        self.changed.notify_all();
        wakers.into_values().for_each(Waker::wake);
    }
}

/// Ends when a position of the journal is durable. Await it, or call [`wait`](Self::wait).
#[must_use = "nothing may be revealed before it is durable"]
pub struct Durable {
    watermark: Arc<Watermark>,
    position: Position,
    /// Tells this waiter's waker from the others, once it has left one.
    waiter: Option<u64>,
}

impl Durable {
    pub(crate) fn new(watermark: Arc<Watermark>, position: Position) -> Self {
        Self {
            watermark,
            position,
            waiter: None,
        }
    }

    /// Blocks the thread.
    pub fn wait(self) -> Result<()> {
        let mut state = self.watermark.state.lock();
        loop {
            match state.outcome(self.position) {
                Some(outcome) => return outcome,
                None => self.watermark.changed.wait(&mut state),
            }
        }
    }
}

impl Future for Durable {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let this = self.get_mut();
        let mut state = this.watermark.state.lock();
        if let Some(outcome) = state.outcome(this.position) {
            return Poll::Ready(outcome);
        }
        state.waiters_so_far += 1;
        let waiter = *this.waiter.get_or_insert(state.waiters_so_far);
        let waker = context.waker().clone();
        state.wakers.insert((this.position, waiter), waker);
        Poll::Pending
    }
}

impl Drop for Durable {
    fn drop(&mut self) {
        if let Some(waiter) = self.waiter {
            let mut state = self.watermark.state.lock();
            state.wakers.remove(&(self.position, waiter));
        }
    }
}
