//! The queue of a pool: first in, first out within a kind, and the kinds take turns.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

use crate::job::Kind;

/// Its length is bounded by the caller's backlog.
pub(super) struct FairQueue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    waiting: [VecDeque<T>; 2],
    turn: usize,
    closed: bool,
}

impl<T> FairQueue<T> {
    pub(super) fn new() -> Self {
        Self {
            state: Mutex::new(State {
                waiting: Default::default(),
                turn: 0,
                closed: false,
            }),
            changed: Condvar::new(),
        }
    }

    /// A closed queue drops the item.
    pub(super) fn push(&self, kind: Kind, item: T) {
        let mut state = self.state.lock();
        if !state.closed {
            state.waiting[kind as usize].push_back(item);
            self.changed.notify_one();
        }
    }

    /// Waits for an item, or for the queue to close.
    pub(super) fn pop(&self) -> Option<T> {
        let mut state = self.state.lock();
        while !state.closed {
            for kind in [state.turn, 1 - state.turn] {
                if let Some(item) = state.waiting[kind].pop_front() {
                    state.turn = 1 - kind;
                    return Some(item);
                }
            }
            self.changed.wait(&mut state);
        }
        None
    }

    /// Drops what is waiting and wakes everyone.
    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        state.waiting = Default::default();
        self.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_and_mappers_take_turns_however_they_arrive() {
        let queue = FairQueue::new();
        for mapper in ["m1", "m2", "m3", "m4"] {
            queue.push(Kind::Mapper, mapper);
        }
        for batch in ["b1", "b2"] {
            queue.push(Kind::Batch, batch);
        }
        let order: Vec<_> = (0..6).map(|_| queue.pop().unwrap()).collect();
        assert_eq!(order, ["b1", "m1", "b2", "m2", "m3", "m4"]);
    }

    #[test]
    fn closing_wakes_a_waiting_thread() {
        let queue = FairQueue::<()>::new();
        std::thread::scope(|scope| {
            let waiting = scope.spawn(|| queue.pop());
            queue.close();
            assert_eq!(waiting.join().unwrap(), None);
        });
    }
}
