//! The operator's end: it listens to workers, and sizes the flow of jobs to their threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use async_nats::{Client, Message, Subscriber};
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use prost::Message as _;
use sumac_proto::jobs::v1::{Admission, Heartbeat, JobResult};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot, watch};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use super::dispatch::{Dispatcher, JobEvent, dispatch};
use super::membership::{Membership, Wanted};
use super::metrics::Metrics;
use super::options::Names;
use super::stream::JobStream;
use super::wire::VERSION;
use super::{HEARTBEAT, NatsError, NatsOptions};
use crate::{Job, Keys, Pool, ProveError, Prover, Proving, WorkerStatus};

/// After this long without a worker, an operator that may prove does so.
const PATIENCE: Duration = Duration::from_secs(10);
/// One job that a worker's thread proves and one that waits for it in the queue, so that a thread
/// never waits for the operator.
const JOBS_FOR_EACH_THREAD: usize = 2;

/// Proves on workers that join and leave at any time.
pub struct Cluster {
    dispatcher: Arc<Dispatcher>,
    /// It starts at random, so that a result for an earlier run matches no job.
    next_id: AtomicU64,
    stop: CancellationToken,
    runtime: Handle,
}

/// Hears the workers, and keeps the dispatcher up to date.
struct Listener {
    dispatcher: Arc<Dispatcher>,
    window_sizes: Mutex<[usize; 2]>,
    stop: CancellationToken,
}

impl Cluster {
    /// Connects, and sets up an empty queue. `local` proves the jobs that keep failing, and all
    /// jobs while there is no worker; without it they wait and are tried again.
    pub async fn connect(
        keys: Arc<Keys>,
        options: &NatsOptions,
        local: Option<Pool>,
    ) -> Result<Self, NatsError> {
        let wanted = Wanted {
            program: keys.release().name().to_owned(),
            fingerprint: keys.fingerprint(),
        };
        let names = Names::new(&options.namespace, &wanted.fingerprint)?;
        let client = options.connect("sumac operator").await?;
        let stream = JobStream::create(client.clone(), names.clone()).await?;
        let heartbeats = subscribe(&client, names.heartbeats).await?;
        let results = subscribe(&client, names.results).await?;
        let dispatcher = Arc::new(Dispatcher {
            keys,
            local,
            client,
            stream,
            membership: Mutex::new(Membership::new(wanted)),
            jobs: Mutex::default(),
            windows: [Semaphore::new(0), Semaphore::new(0)],
            deserted: watch::Sender::new(false),
            metrics: Metrics::new(),
        });
        let stop = CancellationToken::new();
        let listener = Listener {
            dispatcher: dispatcher.clone(),
            window_sizes: Mutex::default(),
            stop: stop.clone(),
        };
        tokio::spawn(listener.run(heartbeats, results));
        Ok(Self {
            dispatcher,
            next_id: AtomicU64::new(rand::random()),
            stop,
            runtime: Handle::current(),
        })
    }
}

async fn subscribe(client: &Client, subject: String) -> Result<Subscriber, NatsError> {
    let subscribed = client.subscribe(subject).await;
    subscribed.map_err(|error| NatsError::JetStream(error.to_string()))
}

impl Prover for Cluster {
    fn prove(&self, job: Job) -> Proving {
        let (dispatcher, stop) = (self.dispatcher.clone(), self.stop.clone());
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (mut reply, proof) = oneshot::channel();
        self.runtime.spawn(async move {
            tokio::select! {
                biased;
                () = stop.cancelled() => {}
                () = reply.closed() => {}
                outcome = dispatch(&dispatcher, id, job) => drop(reply.send(outcome)),
            }
        });
        proof.map(|p| p.unwrap_or(Err(ProveError::Stopped))).boxed()
    }

    fn capacity(&self) -> usize {
        match &self.dispatcher.local {
            Some(pool) if *self.dispatcher.deserted.borrow() => pool.capacity(),
            _ => JOBS_FOR_EACH_THREAD * self.dispatcher.metrics.threads.get() as usize,
        }
    }

    fn workers(&self) -> Vec<WorkerStatus> {
        self.dispatcher.membership.lock().statuses()
    }

    fn register_metrics(&self, registry: &mut Registry) {
        self.dispatcher.metrics.register(registry);
        if let Some(pool) = &self.dispatcher.local {
            pool.register_metrics(registry);
        }
    }

    fn shutdown(&self) {
        self.stop.cancel();
        if let Some(pool) = &self.dispatcher.local {
            pool.shutdown();
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.shutdown();
    }
}

impl Listener {
    async fn run(self, heartbeats: Subscriber, results: Subscriber) {
        let watch_stream = async {
            loop {
                sleep(HEARTBEAT).await;
                self.dispatcher.stream.refresh().await;
            }
        };
        tokio::select! {
            () = self.stop.cancelled() => {}
            () = heartbeats.for_each(|message| self.on_heartbeat(message)) => {}
            () = results.for_each(async |message| self.on_result(&message)) => {}
            () = self.watch_workers() => {}
            () = watch_stream => {}
        }
        // The subscriptions end only with the client. Jobs must not wait for them in vain.
        self.stop.cancel();
    }

    async fn on_heartbeat(&self, message: Message) {
        let Ok(beat) = Heartbeat::decode(message.payload) else {
            return;
        };
        let verdict = self
            .dispatcher
            .membership
            .lock()
            .hear(&beat, Instant::now());
        if verdict.is_ok() {
            for &job in &beat.holding {
                self.dispatcher.tell(job, JobEvent::Held(beat.instance));
            }
        }
        if beat.joining || beat.leaving {
            self.count_workers();
        }
        if let Some(inbox) = message.reply {
            let admission = Admission {
                version: VERSION,
                refusal: verdict.err(),
            };
            // A worker that misses the answer asks again with its next heartbeat.
            let answer = admission.encode_to_vec();
            let _ = self.dispatcher.client.publish(inbox, answer.into()).await;
        }
    }

    fn on_result(&self, message: &Message) {
        let result = JobResult::decode(message.payload.as_ref()).ok();
        let result = result.filter(|result| result.version == VERSION);
        if !result.is_some_and(|result| self.dispatcher.tell(result.job, JobEvent::Done(result))) {
            self.dispatcher.metrics.ignored.inc();
        }
    }

    async fn watch_workers(&self) {
        let mut staffed = Instant::now();
        loop {
            sleep(HEARTBEAT).await;
            self.dispatcher
                .membership
                .lock()
                .forget_the_silent(Instant::now());
            if self.count_workers() > 0 {
                staffed = Instant::now();
            } else if staffed.elapsed() >= PATIENCE && !self.set_deserted(true) {
                match self.dispatcher.local {
                    Some(_) => warn!("there is no worker; proving here until one joins"),
                    None => warn!("there is no worker; nothing is proven until one joins"),
                }
            }
        }
    }

    /// Fits the windows and the metrics to the workers, and returns their threads.
    fn count_workers(&self) -> usize {
        let (workers, threads, refused) = self.dispatcher.membership.lock().census();
        self.dispatcher.metrics.workers.set(workers as i64);
        self.dispatcher.metrics.threads.set(threads as i64);
        self.dispatcher.metrics.refused.set(refused as i64);
        if threads > 0 && self.set_deserted(false) {
            info!("jobs go to workers again");
        }
        let wanted = JOBS_FOR_EACH_THREAD * threads;
        for (window, size) in self
            .dispatcher
            .windows
            .iter()
            .zip(&mut *self.window_sizes.lock())
        {
            window.add_permits(wanted.saturating_sub(*size));
            // Permits that are in use cannot be forgotten yet. A later call gets them.
            *size = wanted.max(*size) - window.forget_permits(size.saturating_sub(wanted));
        }
        threads
    }

    /// Returns what it was before, and wakes the jobs only if that differs.
    fn set_deserted(&self, now: bool) -> bool {
        let update = |deserted: &mut bool| std::mem::replace(deserted, now) != now;
        self.dispatcher.deserted.send_if_modified(update) != now
    }
}
