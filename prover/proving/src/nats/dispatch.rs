//! The life of one job: published, watched, published again, until its proof verifies.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use async_nats::Client;
use parking_lot::Mutex;
use prost::Message as _;
use sumac_proto::jobs::v1::job_result::Outcome;
use sumac_proto::jobs::v1::{self as proto, JobResult};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use tracing::{debug, error, info, warn};

use super::health::{Flow, Health};
use super::membership::Membership;
use super::metrics::Metrics;
use super::stream::{JobStream, Place, Whereabouts};
use super::wire;
use super::{HEARTBEAT, MAX_HOLD, PATIENCE, SILENCE};
use crate::{Job, Keys, Pool, Proof, ProveError, Prover, plain};

/// After so many failed attempts a job is reported, and proven locally if that is allowed.
const MAX_FAILURES: u32 = 3;
/// The longest pause before another attempt at a job that keeps failing.
const MAX_PAUSE: Duration = Duration::from_secs(30);
const MAX_UNREAD_EVENTS: usize = 32;

/// Sends jobs to workers. The cluster's listeners tell it who works, and what they say of each job.
pub(super) struct Dispatcher {
    pub(super) keys: Arc<Keys>,
    pub(super) local: Option<Pool>,
    pub(super) client: Client,
    pub(super) stream: JobStream,
    pub(super) membership: Mutex<Membership>,
    /// Where to send the events of each job that is out, by its id.
    pub(super) jobs: Mutex<HashMap<u64, mpsc::Sender<JobEvent>>>,
    /// For each kind, the right to have a job out. With a share each, a long audit queues in the
    /// operator and not in front of the batches, and the other way round.
    pub(super) windows: [Semaphore; 2],
    /// How many jobs are out that no worker is known to have taken.
    pub(super) untaken: AtomicUsize,
    /// The size of the job that went out last.
    pub(super) job_bytes: AtomicUsize,
    pub(super) health: watch::Sender<Health>,
    /// The trouble that was logged last.
    pub(super) announced: Mutex<Option<String>>,
    pub(super) metrics: Metrics,
}

impl Dispatcher {
    /// Whether anyone waits for the job. An event past its inbox's bound is dropped: at worst the job
    /// then counts as lost.
    pub(super) fn tell(&self, job: u64, event: JobEvent) -> bool {
        let jobs = self.jobs.lock();
        jobs.get(&job)
            .is_some_and(|job| job.try_send(event).is_ok())
    }

    pub(super) fn has_untaken_jobs(&self) -> bool {
        self.untaken.load(Ordering::Relaxed) > 0
    }

    pub(super) fn flow(&self) -> Flow {
        self.health.borrow().flow()
    }

    /// Updates the health. Only a change of flow wakes the jobs.
    pub(super) fn note(&self, news: impl FnOnce(&mut Health)) {
        let changed = self.health.send_if_modified(|health| {
            let before = health.flow();
            news(health);
            self.metrics
                .stalled
                .set((health.flow() == Flow::Stalled).into());
            health.flow() != before
        });
        if changed {
            self.announce();
        }
    }

    /// Logs the trouble if it is new. The cause of a stall may show only after it has begun.
    pub(super) fn announce(&self) {
        let mut announced = self.announced.lock();
        let trouble = self.trouble();
        match &trouble {
            same if *same == *announced => {}
            Some(trouble) => warn!("{trouble}"),
            None => info!("jobs go to workers again"),
        }
        *announced = trouble;
    }

    /// What is wrong, and what happens to jobs meanwhile.
    pub(super) fn trouble(&self) -> Option<String> {
        let meanwhile = match self.local {
            Some(_) => "proving here",
            None => "nothing is proven",
        };
        match self.flow() {
            Flow::Flowing => None,
            Flow::Deserted => Some(format!("there is no worker; {meanwhile} until one joins")),
            Flow::Stalled => {
                let unknown = "no job reaches a worker: check JetStream's nodes and memory, and \
                               that workers may publish to $JS.API.>";
                let cause = self.stream.trouble().unwrap_or_else(|| unknown.into());
                Some(format!(
                    "the job queue does not flow; {meanwhile} until it does ({cause})"
                ))
            }
        }
    }
}

/// Counts a job as untaken for as long as this lives.
struct Untaken<'a>(&'a AtomicUsize);

impl<'a> Untaken<'a> {
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for Untaken<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// What the listeners pass on about a job.
pub(super) enum JobEvent {
    /// This worker's heartbeat names it.
    Held(u64),
    Done(JobResult),
}

/// Why an attempt gave no proof.
#[derive(Debug, thiserror::Error)]
enum AttemptError {
    #[error("NATS forgot the job")]
    Forgotten,
    #[error("the worker that took the job fell silent")]
    Lost,
    #[error("the worker held the job for {} seconds", MAX_HOLD.as_secs())]
    Stuck,
    #[error("the worker's proof does not verify")]
    Invalid,
    #[error("the worker failed: {0}")]
    Failed(String),
    #[error("the job has {0} bytes, more than NATS carries; raise its max_payload")]
    TooLarge(usize),
    #[error("NATS does not take the job: {0}")]
    Refused(String),
}

impl AttemptError {
    fn label(&self) -> &'static str {
        match self {
            Self::Forgotten => "forgotten",
            Self::Lost => "lost",
            Self::Stuck => "stuck",
            Self::Invalid => "invalid",
            Self::Failed(_) => "failed",
            Self::TooLarge(_) => "too_large",
            Self::Refused(_) => "refused",
        }
    }
}

pub(super) async fn dispatch(
    dispatcher: &Dispatcher,
    id: u64,
    job: Job,
) -> Result<Proof, ProveError> {
    // A job that no worker could ever prove must not get the workers blamed.
    dispatcher.keys.check_job(&job)?;
    let job = Arc::new(job);
    let mut health = dispatcher.health.subscribe();
    let halted = |health: &Health| health.flow() != Flow::Flowing;
    let remote = tokio::select! {
        biased;
        _ = health.wait_for(halted), if dispatcher.local.is_some() => None,
        proof = on_workers(dispatcher, id, job.clone()) => proof,
    };
    match (remote, &dispatcher.local) {
        (Some(proof), _) => Ok(proof),
        (None, Some(pool)) => pool.prove(Arc::unwrap_or_clone(job)).await,
        (None, None) => Err(ProveError::Stopped),
    }
}

/// Gives up only if the job can be proven locally.
async fn on_workers(dispatcher: &Dispatcher, id: u64, job: Arc<Job>) -> Option<Proof> {
    let _turn = dispatcher.windows[job.kind() as usize]
        .acquire()
        .await
        .ok()?;
    let started = Instant::now();
    let mut flight = Flight::new(dispatcher, id, job);
    let mut failures = 0;
    loop {
        let error = match flight.attempt().await {
            Ok(proof) => {
                let kind = flight.job.kind();
                dispatcher.metrics.times.observe(kind, started.elapsed());
                return Some(proof);
            }
            Err(error) => error,
        };
        flight.report(&error);
        if matches!(error, AttemptError::Forgotten) {
            continue;
        }
        failures += 1;
        if failures == MAX_FAILURES {
            flight.report_failing();
            if dispatcher.local.is_some() {
                return None;
            }
        }
        sleep(MAX_PAUSE.min(HEARTBEAT * failures.saturating_sub(MAX_FAILURES - 1))).await;
    }
}

/// A job that is out. While this lives, news of the job reaches it; after that, results are
/// ignored, so each job's proof is taken once.
struct Flight<'a> {
    dispatcher: &'a Dispatcher,
    job: Arc<Job>,
    message: proto::Job,
    events: mpsc::Receiver<JobEvent>,
    /// The worker last heard of in this attempt.
    worker: Option<u64>,
}

impl<'a> Flight<'a> {
    fn new(dispatcher: &'a Dispatcher, id: u64, job: Arc<Job>) -> Self {
        let (sender, events) = mpsc::channel(MAX_UNREAD_EVENTS);
        dispatcher.jobs.lock().insert(id, sender);
        Self {
            dispatcher,
            message: wire::encode_job(id, &job),
            job,
            events,
            worker: None,
        }
    }

    async fn attempt(&mut self) -> Result<Proof, AttemptError> {
        self.message.attempt = self.message.attempt.wrapping_add(1);
        self.worker = None;
        let mut untaken = Some(Untaken::new(&self.dispatcher.untaken));
        let place = self.publish().await?;
        let (mut queued, mut heard) = (Instant::now(), Instant::now());
        loop {
            match timeout(HEARTBEAT, self.events.recv()).await {
                Ok(Some(JobEvent::Held(worker))) => {
                    (self.worker, heard) = (Some(worker), Instant::now());
                    if untaken.take().is_some() {
                        self.dispatcher.note(Health::progress);
                    }
                }
                Ok(Some(JobEvent::Done(result))) => {
                    if result.attempt == self.message.attempt {
                        self.dispatcher.stream.answered(place);
                    }
                    if let Some(outcome) = self.judge(result).await {
                        return outcome;
                    }
                }
                Ok(None) | Err(_) => {}
            }
            match self.dispatcher.stream.whereabouts(place) {
                Whereabouts::Waiting if untaken.is_some() => {
                    (queued, heard) = (Instant::now(), Instant::now());
                }
                Whereabouts::Forgotten if heard.elapsed() > SILENCE => {
                    return Err(AttemptError::Forgotten);
                }
                _ if heard.elapsed() > SILENCE => return Err(AttemptError::Lost),
                _ if queued.elapsed() > MAX_HOLD => return Err(AttemptError::Stuck),
                _ => {}
            }
        }
    }

    /// Waits for as long as no job flows. If others do, this one must not hold the trace up.
    async fn publish(&self) -> Result<Place, AttemptError> {
        let bytes = prost::bytes::Bytes::from(self.message.encode_to_vec());
        if bytes.len() > self.dispatcher.client.max_payload() {
            return Err(AttemptError::TooLarge(bytes.len()));
        }
        self.dispatcher
            .job_bytes
            .store(bytes.len(), Ordering::Relaxed);
        let mut since = Instant::now();
        loop {
            match self.dispatcher.stream.publish(bytes.clone()).await {
                Ok(place) => return Ok(place),
                Err(_) if self.dispatcher.flow() != Flow::Flowing => since = Instant::now(),
                // A stall of the whole queue shows before this.
                Err(cause) if since.elapsed() > PATIENCE + SILENCE => {
                    return Err(AttemptError::Refused(cause));
                }
                Err(_) => {}
            }
            sleep(HEARTBEAT).await;
        }
    }

    /// A valid proof counts whichever attempt it answers. A failure of an earlier attempt has been
    /// counted already, and gives `None`.
    async fn judge(&mut self, result: JobResult) -> Option<Result<Proof, AttemptError>> {
        let error = match result.outcome {
            Some(Outcome::Proof(bytes)) => match self.verify(bytes).await {
                Some(proof) => {
                    self.dispatcher.membership.lock().credit(result.instance);
                    debug!(job = self.message.id, "took a worker's proof");
                    return Some(Ok(proof));
                }
                None => AttemptError::Invalid,
            },
            Some(Outcome::Failure(cause)) => AttemptError::Failed(plain(&cause)),
            None => AttemptError::Invalid,
        };
        if result.attempt != self.message.attempt {
            self.dispatcher.metrics.ignored.inc();
            return None;
        }
        if matches!(error, AttemptError::Invalid) {
            self.dispatcher.membership.lock().blame(result.instance);
        }
        self.worker = Some(result.instance);
        Some(Err(error))
    }

    /// Against the operator's own statement: nothing in a result has a say in it.
    async fn verify(&self, bytes: Vec<u8>) -> Option<Proof> {
        let (keys, job) = (self.dispatcher.keys.clone(), self.job.clone());
        let verified = spawn_blocking(move || {
            wire::decode_proof(&job, &bytes).filter(|proof| keys.verify(&job, proof))
        });
        verified.await.ok()?
    }

    fn report(&self, error: &AttemptError) {
        let cause = [("cause", error.label())];
        self.dispatcher
            .metrics
            .failed_attempts
            .get_or_create(&cause)
            .inc();
        warn!(
            job = self.message.id,
            circuit = self.dispatcher.keys.name_of(&self.job),
            attempt = self.message.attempt,
            worker = self
                .worker
                .map(|w| self.dispatcher.membership.lock().name(w)),
            "{error}"
        );
    }

    fn report_failing(&self) {
        self.dispatcher.metrics.failing.inc();
        let next = match self.dispatcher.local {
            Some(_) => "proving it here",
            None => "local proving is off, so it goes out again",
        };
        error!(
            job = self.message.id,
            circuit = self.dispatcher.keys.name_of(&self.job),
            "a job has failed {MAX_FAILURES} times on workers; {next}"
        );
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        self.dispatcher.jobs.lock().remove(&self.message.id);
        self.dispatcher.metrics.ignored.inc_by(
            std::iter::from_fn(|| self.events.try_recv().ok())
                .filter(|event| matches!(event, JobEvent::Done(_)))
                .count() as u64,
        );
    }
}
