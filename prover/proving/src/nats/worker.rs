//! The worker's end: it takes a job whenever it has a thread free, and keeps nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_nats::Client;
use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{self, Message};
use futures_util::stream::FuturesUnordered;
use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use prost::Message as _;
use sumac_proto::jobs::v1::job_result::Outcome;
use sumac_proto::jobs::v1::{self as proto, Admission, Heartbeat, JobResult};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::{debug, info, warn};

use super::options::Names;
use super::wire::{self, VERSION};
use super::{HEARTBEAT, NatsError, NatsOptions, SILENCE};
use crate::{Keys, ProveError, Prover, plain};

const MAX_NAME: usize = 64;
/// How long one request for a job stays open.
const PULL_TIME: Duration = Duration::from_secs(2);
/// The pause before asking again for an operator or a queue that is not there.
const RETRY: Duration = Duration::from_millis(250);
/// How long a worker that is told to stop goes on with the jobs in its hands.
const DRAIN_TIME: Duration = Duration::from_secs(10);

/// Proves jobs for an operator elsewhere.
pub struct Worker {
    keys: Arc<Keys>,
    prover: Arc<dyn Prover>,
    client: Client,
    names: Names,
    name: String,
    instance: u64,
    threads: usize,
    holding: Mutex<Vec<u64>>,
    /// Whether an operator answered the last heartbeat.
    admitted: watch::Sender<bool>,
    admitted_gauge: Gauge,
    /// Whether its requests for a job have failed for a while. It then offers no threads.
    cut_off: AtomicBool,
}

impl Worker {
    /// Connects a worker that hands `prover` up to `threads` jobs at once.
    pub async fn connect(
        options: &NatsOptions,
        name: &str,
        keys: Arc<Keys>,
        prover: Arc<dyn Prover>,
        threads: usize,
    ) -> Result<Self, NatsError> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
        if !(1..=MAX_NAME).contains(&name.len()) || !name.chars().all(allowed) {
            return Err(NatsError::WorkerName { most: MAX_NAME });
        }
        Ok(Self {
            names: Names::new(&options.namespace, &keys.fingerprint())?,
            client: options.connect(&format!("sumac worker {name}")).await?,
            keys,
            prover,
            name: name.to_owned(),
            instance: rand::random(),
            threads: threads.max(1),
            holding: Mutex::default(),
            admitted: watch::Sender::new(false),
            admitted_gauge: Gauge::default(),
            cut_off: AtomicBool::new(false),
        })
    }

    /// Adds its metrics, and its prover's, to `registry`.
    pub fn register_metrics(&self, registry: &mut Registry) {
        let help = "1 while an operator answers this worker";
        registry.register("worker_admitted", help, self.admitted_gauge.clone());
        self.prover.register_metrics(registry);
    }

    /// Works until `stop` completes, and then finishes the jobs in its hands. It outlasts restarts
    /// of NATS and of the operator, and fails if it is refused or its keys are damaged.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<(), NatsError> {
        info!(worker = self.name, self.threads, "waiting for an operator");
        let ended = tokio::select! {
            refusal = self.report_in() => return Err(NatsError::Refused(refusal)),
            ended = self.work(stop) => ended,
        };
        let goodbye = Heartbeat {
            leaving: true,
            ..self.heartbeat()
        };
        // The answer shows that all results have gone out. Without it, silence says the same.
        let _ = timeout(HEARTBEAT, self.ask(goodbye)).await;
        ended
    }

    /// Sends heartbeats until one is refused, and returns the reason.
    async fn report_in(&self) -> String {
        loop {
            let admission = self.ask(self.heartbeat()).await;
            let admitted = admission.is_some();
            if let Some(refusal) = admission.and_then(|admission| admission.refusal) {
                return plain(&refusal);
            }
            self.admitted_gauge.set(admitted.into());
            match (self.admitted.send_replace(admitted), admitted) {
                (false, true) => info!("an operator admitted this worker"),
                (true, false) => warn!("the operator does not answer; waiting for it"),
                _ => {}
            }
            sleep(if admitted { HEARTBEAT } else { RETRY }).await;
        }
    }

    fn heartbeat(&self) -> Heartbeat {
        let joining = !*self.admitted.borrow();
        let cut_off = !joining && self.cut_off.load(Ordering::Relaxed);
        Heartbeat {
            version: VERSION,
            instance: self.instance,
            name: self.name.clone(),
            program: self.keys.release().name().to_owned(),
            keys: self.keys.fingerprint().to_vec(),
            threads: if cut_off { 0 } else { self.threads as u32 },
            holding: self.holding.lock().clone(),
            joining,
            leaving: false,
        }
    }

    async fn ask(&self, beat: Heartbeat) -> Option<Admission> {
        let subject = self.names.heartbeats.clone();
        let answer = self.client.request(subject, beat.encode_to_vec().into());
        Admission::decode(answer.await.ok()?.payload).ok()
    }

    /// It asks for a job only when it can start on it. A job held in reserve would wait here while
    /// another worker idles, and asking takes one round trip, next to nothing beside a proof.
    async fn work(&self, stop: impl Future<Output = ()>) -> Result<(), NatsError> {
        let mut stop = std::pin::pin!(stop);
        let mut jobs = Box::pin(self.jobs());
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                () = &mut stop => break,
                Some(done) = running.next() => done?,
                Some(job) = jobs.next(), if running.len() < self.threads => {
                    running.push(self.handle(job));
                }
            }
        }
        drop(jobs);
        info!(jobs = running.len(), "finishing the jobs in hand");
        let _ = timeout(DRAIN_TIME, running.count()).await;
        Ok(())
    }

    /// An endless stream that asks NATS for one job each time that it is polled.
    fn jobs(&self) -> impl Stream<Item = Message> {
        futures_util::stream::unfold(None, async |mut consumer| {
            let mut reached = Instant::now();
            loop {
                if !*self.admitted.borrow() {
                    // The sender is a field of `self`, so this cannot fail.
                    let _ = self.admitted.subscribe().wait_for(|&yes| yes).await;
                    reached = Instant::now();
                }
                match self.pull(&mut consumer).await {
                    Ok(job) => {
                        reached = Instant::now();
                        if self.cut_off.swap(false, Ordering::Relaxed) {
                            info!("the job queue is in reach again");
                        }
                        if let Some(job) = job {
                            return Some((job, consumer));
                        }
                    }
                    Err(error) => {
                        self.report_failed_pull(&plain(&error.to_string()), reached);
                        consumer = None;
                        sleep(RETRY).await;
                    }
                }
            }
        })
    }

    fn report_failed_pull(&self, error: &str, reached: Instant) {
        if reached.elapsed() >= SILENCE && !self.cut_off.swap(true, Ordering::Relaxed) {
            warn!(
                error,
                "cannot take jobs from the queue; check JetStream's nodes, and let this user \
                 publish to $JS.API.> and $JS.ACK.>"
            );
        } else {
            debug!(error, "the job queue is out of reach");
        }
    }

    async fn pull(
        &self,
        consumer: &mut Option<PullConsumer>,
    ) -> Result<Option<Message>, async_nats::Error> {
        let consumer = match consumer {
            Some(consumer) => consumer,
            None => {
                let jetstream = jetstream::new(self.client.clone());
                let (name, stream) = (&self.names.consumer, &self.names.stream);
                consumer.insert(jetstream.get_consumer_from_stream(name, stream).await?)
            }
        };
        let request = consumer.batch().max_messages(1).expires(PULL_TIME);
        let mut answer = request.messages().await?;
        // A server that restarts never answers, and the client's own limit is slow.
        let job = timeout(PULL_TIME + HEARTBEAT, answer.next()).await?;
        job.transpose()
    }

    async fn handle(&self, message: Message) -> Result<(), NatsError> {
        // From here on the heartbeats vouch for the job. If this is lost, the job runs twice.
        let _ = message.ack().await;
        let Ok(job) = proto::Job::decode(message.payload.as_ref()) else {
            warn!("dropped a message that is no job");
            return Ok(());
        };
        self.holding.lock().push(job.id);
        let result = JobResult {
            version: VERSION,
            job: job.id,
            attempt: job.attempt,
            instance: self.instance,
            outcome: match job.attempt {
                wire::PROBE => None,
                _ => Some(self.prove(&job).await?),
            },
        };
        let subject = self.names.results.clone();
        let sent = self.client.publish(subject, result.encode_to_vec().into());
        if let Err(error) = sent.await {
            warn!(job = job.id, %error, "cannot send a result");
        }
        self.holding.lock().retain(|&held| held != job.id);
        Ok(())
    }

    /// An error is this worker's fault and ends it. A job's own fault goes back to the operator.
    async fn prove(&self, message: &proto::Job) -> Result<Outcome, NatsError> {
        let started = Instant::now();
        let cause = match wire::decode_job(message) {
            Ok(job) => {
                let circuit = self.keys.name_of(&job);
                debug!(job = message.id, circuit, "took a job");
                match self.prover.prove(job).await {
                    Ok(proof) => {
                        let millis = started.elapsed().as_millis() as u64;
                        info!(job = message.id, circuit, millis, "proved a job");
                        return Ok(Outcome::Proof(wire::encode_proof(&proof)));
                    }
                    Err(error @ ProveError::Unprovable { .. }) => error.to_string(),
                    Err(error) => return Err(NatsError::Prover(error)),
                }
            }
            Err(error) => error.to_string(),
        };
        warn!(job = message.id, cause, "cannot prove a job");
        Ok(Outcome::Failure(cause))
    }
}
