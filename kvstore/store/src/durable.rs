//! What is durable, what is failing, and waiting for either.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::{Condvar, Mutex};

use crate::entry::{Position, Progress};
use crate::error::{Error, Result};

/// Where the writer thread posts its news. No lock is taken while this one is held.
pub(crate) struct Board {
    news: Mutex<News>,
    changed: Condvar,
}

struct News {
    durable: Progress,
    /// Why the journal does not advance.
    failure: Option<Error>,
    wakers: BTreeMap<(Position, u64), Waker>,
    waiters_so_far: u64,
}

impl News {
    fn outcome(&self, position: Position) -> Option<Result<()>> {
        if position <= self.durable.position {
            return Some(Ok(()));
        }
        self.failure.clone().map(Err)
    }
}

impl Board {
    pub(crate) fn new(durable: Progress) -> Self {
        let news = News {
            durable,
            failure: None,
            wakers: BTreeMap::new(),
            waiters_so_far: 0,
        };
        Self {
            news: Mutex::new(news),
            changed: Condvar::new(),
        }
    }

    pub(crate) fn progress(&self) -> Progress {
        self.news.lock().durable
    }

    pub(crate) fn health(&self) -> Result<()> {
        self.news.lock().failure.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn advance(&self, durable: Progress) {
        let mut news = self.news.lock();
        (news.durable, news.failure) = (durable, None);
        let later = news.wakers.split_off(&(durable.position.next(), 0));
        let ready = std::mem::replace(&mut news.wakers, later);
        drop(news);
        self.wake(ready);
    }

    pub(crate) fn fail(&self, error: Error) {
        let mut news = self.news.lock();
        news.failure = Some(error);
        let all = std::mem::take(&mut news.wakers);
        drop(news);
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
    board: Arc<Board>,
    position: Position,
    /// Tells this waiter's waker from the others, once it has left one.
    waiter: Option<u64>,
}

impl Durable {
    pub(crate) fn new(board: Arc<Board>, position: Position) -> Self {
        Self {
            board,
            position,
            waiter: None,
        }
    }

    /// Blocks the thread.
    pub fn wait(self) -> Result<()> {
        let mut news = self.board.news.lock();
        loop {
            match news.outcome(self.position) {
                Some(outcome) => return outcome,
                None => self.board.changed.wait(&mut news),
            }
        }
    }
}

impl Future for Durable {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let this = self.get_mut();
        let mut news = this.board.news.lock();
        if let Some(outcome) = news.outcome(this.position) {
            return Poll::Ready(outcome);
        }
        news.waiters_so_far += 1;
        let waiter = *this.waiter.get_or_insert(news.waiters_so_far);
        let waker = context.waker().clone();
        news.wakers.insert((this.position, waiter), waker);
        Poll::Pending
    }
}

impl Drop for Durable {
    fn drop(&mut self) {
        if let Some(waiter) = self.waiter {
            let mut news = self.board.news.lock();
            news.wakers.remove(&(self.position, waiter));
        }
    }
}
