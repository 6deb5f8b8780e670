//! What bounds and pauses the execution of requests.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sumac_primitives::Address;
use sumac_server::RateLimit;
use sumac_server::limits::MAX_TRACKED_CALLERS;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::refused::Refused;
use crate::Limits;

pub(crate) struct Gate {
    /// One permit for each thread that may execute.
    executors: Arc<Semaphore>,
    executor_count: u32,
    paused: AtomicBool,
    backlog: u64,
    rate: Mutex<RateLimit<Address>>,
}

impl Gate {
    pub(crate) fn new(limits: &Limits) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        // One more, so that no core idles while one waits for the disk or hands its permit on.
        let executor_count = (cores + 1).min(256);
        let rate = RateLimit::new(
            limits.caller_rate,
            limits.caller_burst,
            MAX_TRACKED_CALLERS,
            Instant::now(),
        );
        Self {
            executors: Arc::new(Semaphore::new(executor_count)),
            executor_count: executor_count as u32,
            paused: AtomicBool::new(false),
            backlog: limits.backlog,
            rate: Mutex::new(rate),
        }
    }

    pub(super) async fn enter(&self) -> OwnedSemaphorePermit {
        self.executors
            .clone()
            .acquire_owned()
            .await
            .expect("the semaphore is never closed")
    }

    /// Waits for the executions under way. Later ones see a pause or a stop that came before.
    pub(crate) async fn drain(&self) {
        _ = self.executors.acquire_many(self.executor_count).await;
    }

    /// Returns whether admission was open.
    pub(crate) fn pause(&self) -> bool {
        !self.paused.swap(true, Ordering::SeqCst)
    }

    pub(crate) fn resume(&self) {
        self.paused.store(false, Ordering::SeqCst);
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.paused.load(Ordering::SeqCst)
    }

    pub(crate) fn backlog_limit(&self) -> u64 {
        self.backlog
    }

    /// Whether a request may be committed that makes so many unproven.
    pub(super) fn check_room(&self, backlog: u64) -> Result<(), Refused> {
        if self.is_paused() {
            Err(Refused::Paused)
        } else if backlog > self.backlog {
            Err(Refused::Backlog)
        } else {
            Ok(())
        }
    }

    /// Counts a request against its caller's rate, or says how long the caller must wait.
    pub(super) fn charge(&self, caller: Address) -> Result<(), Duration> {
        self.rate.lock().take(caller, Instant::now())
    }
}
