//! The operator's end: a prover whose threads are the workers'.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use async_nats::{Client, Subscriber};
use futures_util::FutureExt;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::dispatch::{Dispatcher, dispatch};
use super::health::Flow;
use super::listener::Listener;
use super::membership::{Membership, Wanted};
use super::metrics::Metrics;
use super::options::Names;
use super::stream::JobStream;
use super::{JOBS_FOR_EACH_THREAD, NatsError, NatsOptions};
use crate::{Job, Keys, Pool, ProveError, Prover, Proving, WorkerStatus};

/// Proves on workers that join and leave at any time.
pub struct Cluster {
    dispatcher: Arc<Dispatcher>,
    /// It starts at random, so that a result for an earlier run matches no job.
    next_id: AtomicU64,
    stop: CancellationToken,
    runtime: Handle,
}

impl Cluster {
    /// Connects, and sets up an empty queue. `local` proves the jobs that keep failing, and all
    /// jobs while none reaches a worker; without it they wait and are tried again.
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
            untaken: AtomicUsize::new(0),
            job_bytes: AtomicUsize::new(0),
            health: watch::Sender::default(),
            announced: Mutex::default(),
            metrics: Metrics::new(),
        });
        let stop = CancellationToken::new();
        let listener = Listener::new(dispatcher.clone(), stop.clone());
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
            Some(pool) if self.dispatcher.flow() != Flow::Flowing => pool.capacity(),
            _ => JOBS_FOR_EACH_THREAD * self.dispatcher.metrics.threads.get() as usize,
        }
    }

    fn workers(&self) -> Vec<WorkerStatus> {
        self.dispatcher.membership.lock().statuses()
    }

    fn trouble(&self) -> Option<String> {
        self.dispatcher.trouble()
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
