//! Proving on this machine's threads.
//!
//! All proofs run in one rayon pool, so a lone job spreads over every thread, and with a job for
//! each thread they hardly steal from one another. Jobs are fed in by *lanes*, plain threads that
//! load the key, compute the witness and verify the proof. Those steps stay out of the pool
//! because loading takes a lock, and a rayon thread that waits picks up other work: it could pick
//! up a job that needs the lock it holds.
//!
//! A Spartan job loads nothing, and runs in a pool whole. It forks and joins hundreds of times, so in
//! a shared pool one job soon lies buried under another on the same thread. While every lane is busy,
//! each new job therefore gets one thread to itself.

mod groth16;
mod queue;
mod spartan;

use std::cell::OnceCell;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;
use std::{io, thread};

use futures_util::FutureExt;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sumac_groth16::TableBudget;
use sumac_primitives::groth16::CircuitId;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use self::queue::FairQueue;
use crate::keys::Provers;
use crate::metrics::ProofTimes;
use crate::{Job, Keys, KeysError, Proof, ProveError, Prover, Proving};

/// What a [`Pool`] may use.
#[derive(Clone, Copy, Debug)]
pub struct PoolOptions {
    /// Threads that prove, from 1 to [`Self::MAX_THREADS`].
    pub threads: usize,
    /// Memory for the engine's tables, over all circuits.
    pub table_bytes: usize,
}

impl PoolOptions {
    /// The most threads of one pool.
    pub const MAX_THREADS: usize = 1024;
}

impl Default for PoolOptions {
    /// A thread for each core, and the engine's default budget.
    fn default() -> Self {
        Self {
            threads: thread::available_parallelism().map_or(1, NonZero::get),
            table_bytes: TableBudget::DEFAULT_BYTES,
        }
    }
}

/// Proves on threads of its own. Dropping it shuts it down.
pub struct Pool {
    inner: Arc<Inner>,
}

struct Inner {
    keys: Arc<Keys>,
    provers: Provers,
    threads: ThreadPool,
    queue: FairQueue<Order>,
    stop: CancellationToken,
    times: ProofTimes,
    busy: Gauge,
    failures: Counter,
}

type Order = (Job, oneshot::Sender<Result<Proof, ProveError>>);

impl Pool {
    /// Starts the threads. It loads no key yet.
    pub fn new(keys: Arc<Keys>, options: PoolOptions) -> io::Result<Self> {
        let count = options.threads.clamp(1, PoolOptions::MAX_THREADS);
        let threads = ThreadPoolBuilder::new()
            .num_threads(count)
            .thread_name(|number| format!("prove-{number}"))
            .build()
            .map_err(io::Error::other)?;
        let inner = Arc::new(Inner {
            provers: Provers::new(keys.clone(), TableBudget::new(options.table_bytes)),
            keys,
            threads,
            queue: FairQueue::new(),
            stop: CancellationToken::new(),
            times: ProofTimes::new(),
            busy: Gauge::default(),
            failures: Counter::default(),
        });
        let pool = Self { inner };
        for number in 0..count {
            let inner = pool.inner.clone();
            let lane = thread::Builder::new().name(format!("lane-{number}"));
            lane.spawn(move || inner.run_lane())?;
        }
        Ok(pool)
    }

    /// How many threads prove.
    pub fn threads(&self) -> usize {
        self.inner.threads.current_num_threads()
    }

    /// Loads a circuit and builds its tables now, where they would otherwise come in the
    /// background. Says whether the budget had room for them.
    pub fn build_tables(&self, circuit: CircuitId) -> Result<bool, KeysError> {
        Ok(self.inner.provers.get(circuit)?.build_tables())
    }
}

impl Prover for Pool {
    fn prove(&self, job: Job) -> Proving {
        let (reply, proof) = oneshot::channel();
        self.inner.queue.push(job.kind(), (job, reply));
        let stop = self.inner.stop.clone();
        let outcome = async move {
            tokio::select! {
                biased;
                outcome = proof => outcome.unwrap_or(Err(ProveError::Stopped)),
                () = stop.cancelled() => Err(ProveError::Stopped),
            }
        };
        outcome.boxed()
    }

    /// One job for each lane, and one that is ready for the first lane to finish.
    fn capacity(&self) -> usize {
        self.threads() + 1
    }

    fn register_metrics(&self, registry: &mut Registry) {
        let Inner {
            times,
            busy,
            failures,
            ..
        } = &*self.inner;
        let help = "Time to make and verify a proof in this process";
        times.register(registry, "local_proof_seconds", help);
        registry.register("local_jobs", "Jobs being proven here", busy.clone());
        registry.register("local_failures", "Jobs that failed here", failures.clone());
    }

    /// A proof that is under way cannot be interrupted. Its threads end after it, unwatched.
    fn shutdown(&self) {
        self.inner.queue.close();
        self.inner.stop.cancel();
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shutdown();
    }
}

impl Inner {
    fn run_lane(&self) {
        let own = OnceCell::new();
        while let Some((job, reply)) = self.queue.pop() {
            if reply.is_closed() {
                continue;
            }
            self.busy.inc();
            let threads = self.threads_for(&job, &own);
            // A program's own code runs in here, and its panic must not take a lane with it.
            let outcome = catch_unwind(AssertUnwindSafe(|| self.prove(&job, threads)))
                .unwrap_or_else(|_| Err(self.keys.unprovable(&job, "the prover panicked")));
            self.busy.dec();
            self.failures.inc_by(outcome.is_err().into());
            // Whoever asked may have gone meanwhile.
            let _ = reply.send(outcome);
        }
    }

    /// Where a job runs. `own` is its lane's one thread, which is started when first needed.
    fn threads_for<'a>(
        &'a self,
        job: &Job,
        own: &'a OnceCell<Option<ThreadPool>>,
    ) -> &'a ThreadPool {
        let lanes = self.threads.current_num_threads();
        let is_crowded = lanes > 1 && self.busy.get() == lanes as i64;
        if !(is_crowded && matches!(job, Job::Spartan(_))) {
            return &self.threads;
        }
        let start = || {
            let own = ThreadPoolBuilder::new().num_threads(1);
            own.thread_name(|_| "prove-alone".into()).build().ok()
        };
        own.get_or_init(start).as_ref().unwrap_or(&self.threads)
    }

    fn prove(&self, job: &Job, threads: &ThreadPool) -> Result<Proof, ProveError> {
        self.keys.check_job(job)?;
        let keys = &*self.keys;
        let (started, proof) = match job {
            Job::Groth16(job) => {
                let prover = self.provers.get(job.circuit())?;
                (
                    Instant::now(),
                    groth16::prove(keys, &prover, threads, job).map(Proof::Groth16),
                )
            }
            Job::Spartan(job) => (
                Instant::now(),
                threads
                    .install(|| spartan::prove(keys, job))
                    .map(Proof::Spartan),
            ),
        };
        let proof = proof.map_err(|cause| keys.unprovable(job, cause))?;
        let holds = match job {
            Job::Groth16(_) => keys.verify(job, &proof),
            // This check has parallel work of its own, which must keep to the pool's threads.
            Job::Spartan(_) => threads.install(|| keys.verify(job, &proof)),
        };
        if !holds {
            return Err(keys.unprovable(job, "its inputs do not give its statement"));
        }
        self.times.observe(job.kind(), started.elapsed());
        Ok(proof)
    }
}
