//! The calls that take no `seq`: queries, pages of history and inclusion proofs.
//!
//! They have threads and rates of their own, so that no flood of them keeps a request waiting.

mod history;
mod query;

use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sumac_circuits::internal::Machine;
use sumac_kvstore::Store;
use sumac_primitives::Address;
use sumac_proto::Refusal;
use sumac_server::RateLimit;
use sumac_server::limits::MAX_TRACKED_CALLERS;
use sumac_trace::internal::{Challenge, Nonces, Question, SignedRead, system_time};
use sumac_trace::{Charter, Rule, SigningKey, Violation};
use tokio::sync::Semaphore;
use tonic::Status;

use crate::clock::Clock;
use crate::counters::Counters;
use crate::history::History;
use crate::inclusion::{Inclusions, Proven};
use crate::options::{MAX_FOLLOWERS, MAX_QUEUED_READS};
use crate::supervisor::Shutdown;
use crate::task::blocking;
use crate::{Error, Limits};

/// When to come back after a refusal whose end the service cannot foresee.
const RETRY_AFTER: Duration = Duration::from_millis(500);

pub(crate) struct Reads {
    pub(crate) charter: Arc<Charter>,
    pub(crate) machine: Arc<Machine>,
    /// The operator's key in force.
    pub(crate) key: SigningKey,
    pub(crate) store: Arc<Store>,
    /// There is one if a method reads the time.
    pub(crate) clock: Option<Arc<Clock>>,
    pub(crate) history: Option<Arc<History>>,
    pub(crate) inclusions: Arc<Inclusions>,
    pub(crate) counters: Arc<Counters>,
    pub(crate) shutdown: Shutdown,
    pub(crate) room: Room,
}

/// What bounds reads, and lets each through once.
pub(crate) struct Room {
    nonces: Mutex<Nonces>,
    rate: Mutex<RateLimit<Address>>,
    /// One permit for each thread that may work on signed reads.
    threads: Arc<Semaphore>,
    queue: Semaphore,
    followers: Semaphore,
}

impl Room {
    pub(crate) fn new(limits: &Limits) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let (rate, burst) = (limits.caller_rate, limits.caller_burst);
        let rate = RateLimit::new(rate, burst, MAX_TRACKED_CALLERS, Instant::now());
        Self {
            nonces: Mutex::default(),
            rate: Mutex::new(rate),
            threads: Arc::new(Semaphore::new(cores)),
            queue: Semaphore::new(MAX_QUEUED_READS),
            followers: Semaphore::new(MAX_FOLLOWERS),
        }
    }
}

impl Reads {
    /// What a signed read must name at present.
    pub(crate) fn challenge(&self) -> Challenge {
        self.room.nonces.lock().challenge()
    }

    /// The bytes of an inclusion proof.
    pub(crate) async fn prove(&self, seq: u64, epochs: u64) -> Result<Vec<u8>, Status> {
        match self.inclusions.prove(seq, epochs).await {
            Proven::Included(proof) => {
                self.counters.inclusions.inc();
                Ok(proof.to_bytes())
            }
            Proven::Absent => Err(Status::out_of_range(format!(
                "this trace has no request {seq} in {epochs} closed epochs"
            ))),
            Proven::NotYet => Err(self.later("the trace is being indexed")),
        }
    }

    /// Checks a signed read, and uses up its nonce.
    fn admit<Q: Question>(&self, bytes: &[u8]) -> Result<SignedRead<Q>, Status> {
        let refuse = |violation: Violation| match violation.rule() {
            Rule::ReadChallenge => Refusal::Stale.status(violation.detail()),
            _ => self.invalid(violation.detail()),
        };
        let read = SignedRead::from_bytes(bytes).map_err(refuse)?;
        (read.verify(self.charter.service(), system_time())).map_err(refuse)?;
        self.room.nonces.lock().admit(&read).map_err(refuse)?;
        // Only now, or anyone who has seen a read could use up its caller's rate.
        let taken = self.room.rate.lock().take(read.caller(), Instant::now());
        taken.map_err(|wait| {
            self.counters.refuse("rate");
            let retry_after = wait + Duration::from_millis(1);
            Refusal::Overloaded { retry_after }.status("this caller reads too often; ask later")
        })?;
        Ok(read)
    }

    /// Runs `work` on one of the threads for reads.
    async fn on_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Status> + Send + 'static,
    ) -> Result<T, Status> {
        let permit = {
            let place = self.room.queue.try_acquire();
            let _place = place.map_err(|_| self.later("too many reads are waiting"))?;
            self.room.threads.clone().acquire_owned().await
        };
        let this = self.clone();
        let done = blocking(move || {
            let _working = permit;
            Ok(work(&this))
        });
        done.await.map_err(|error| self.failed(error))?
    }

    fn invalid(&self, cause: impl Into<String>) -> Status {
        self.counters.refuse("invalid");
        Status::invalid_argument(cause)
    }

    fn later(&self, cause: &str) -> Status {
        self.counters.refuse("busy");
        let retry_after = RETRY_AFTER;
        Refusal::Overloaded { retry_after }.status(format!("{cause}; ask later"))
    }

    /// No read stops the service: whatever is wrong with its files, others will find.
    fn failed(&self, error: impl Into<Error>) -> Status {
        if self.shutdown.has_begun() {
            return Status::unavailable("the service is stopping; ask later");
        }
        self.counters.refuse("disk");
        tracing::error!(error = %error.into(), "cannot answer a read");
        Status::unavailable("the service cannot read its files; ask later")
    }
}
