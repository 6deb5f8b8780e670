//! First come, first served.

use std::collections::VecDeque;
use std::thread::{self, Thread};

use parking_lot::Mutex;

/// A fair lock that is not tied to a guard. Protected transactions hold it, one at a time.
#[derive(Default)]
pub(crate) struct TicketLock(Mutex<Tickets>);

#[derive(Default)]
struct Tickets {
    issued: u64,
    /// The first holds the lock.
    waiting: VecDeque<(u64, Thread)>,
}

impl TicketLock {
    pub(crate) fn acquire(&self) {
        let mut tickets = self.0.lock();
        tickets.issued += 1;
        let ticket = tickets.issued;
        tickets.waiting.push_back((ticket, thread::current()));
        while tickets
            .waiting
            .front()
            .is_some_and(|first| first.0 != ticket)
        {
            drop(tickets);
            thread::park();
            tickets = self.0.lock();
        }
    }

    pub(crate) fn release(&self) {
        let mut tickets = self.0.lock();
        tickets.waiting.pop_front();
        if let Some((_, next)) = tickets.waiting.front() {
            next.unpark();
        }
    }
}
