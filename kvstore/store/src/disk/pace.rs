//! Reading slowly, beside a running service.

use std::io;
use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// A reader sleeps only once it is this far ahead, so that small reads share a sleep.
const SLACK: Duration = Duration::from_millis(50);

/// The rate of a [`Disk::paced`](super::Disk::paced). Clones share it.
#[derive(Clone, Debug)]
pub struct Pace(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    bytes_per_second: NonZero<u64>,
    /// When all that was read is paid for. `None` once stopped.
    paid_at: Mutex<Option<Instant>>,
    stopped: Condvar,
}

impl Pace {
    /// At most so many bytes a second.
    pub fn new(bytes_per_second: NonZero<u64>) -> Self {
        Self(Arc::new(Inner {
            bytes_per_second,
            paid_at: Mutex::new(Some(Instant::now())),
            stopped: Condvar::new(),
        }))
    }

    /// Makes every read fail from now on, those that wait too.
    pub fn stop(&self) {
        *self.0.paid_at.lock() = None;
        self.0.stopped.notify_all();
    }

    pub(super) fn pay(&self, bytes: usize) -> io::Result<()> {
        let (mut paid_at, now) = (self.0.paid_at.lock(), Instant::now());
        let cost = Duration::from_secs_f64(bytes as f64 / self.0.bytes_per_second.get() as f64);
        *paid_at = paid_at.map(|at| at.max(now) + cost);
        if let Some(at) = paid_at.filter(|at| *at > now + SLACK) {
            self.0.stopped.wait_until(&mut paid_at, at);
        }
        paid_at
            .map(drop)
            .ok_or_else(|| io::Error::other("the reading was stopped"))
    }
}
