//! Hears the workers, sizes the flow of jobs to their threads, and mends a queue that has stalled.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use async_nats::{Message, Subscriber};
use futures_util::StreamExt;
use parking_lot::Mutex;
use prost::Message as _;
use sumac_proto::jobs::v1::{Admission, Heartbeat, JobResult};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::dispatch::{Dispatcher, JobEvent};
use super::health::{Census, Flow, Health};
use super::wire::{self, VERSION};
use super::{HEARTBEAT, JOBS_FOR_EACH_THREAD};

/// How long a new queue has to end a stall. Its stream and its consumer may each need an election.
const TRIAL: Duration = Duration::from_secs(20);

/// Keeps the dispatcher up to date.
pub(super) struct Listener {
    dispatcher: Arc<Dispatcher>,
    window_sizes: Mutex<[usize; 2]>,
    stop: CancellationToken,
}

impl Listener {
    pub(super) fn new(dispatcher: Arc<Dispatcher>, stop: CancellationToken) -> Self {
        Self {
            dispatcher,
            window_sizes: Mutex::default(),
            stop,
        }
    }

    pub(super) async fn run(self, heartbeats: Subscriber, results: Subscriber) {
        tokio::select! {
            () = self.stop.cancelled() => {}
            () = heartbeats.for_each(|message| self.on_heartbeat(message)) => {}
            () = results.for_each(async |message| self.on_result(&message)) => {}
            () = self.watch_workers() => {}
            () = self.tend_queue() => {}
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
        let Some(result) = result.filter(|result| result.version == VERSION) else {
            self.dispatcher.metrics.ignored.inc();
            return;
        };
        self.dispatcher.note(Health::progress);
        if result.attempt != wire::PROBE
            && !self.dispatcher.tell(result.job, JobEvent::Done(result))
        {
            self.dispatcher.metrics.ignored.inc();
        }
    }

    async fn watch_workers(&self) {
        loop {
            sleep(HEARTBEAT).await;
            self.dispatcher
                .membership
                .lock()
                .forget_the_silent(Instant::now());
            let (census, waiting) = (self.count_workers(), self.dispatcher.has_untaken_jobs());
            self.dispatcher.note(|health| health.tick(census, waiting));
        }
    }

    /// In a stall it replaces the queue, whatever NATS says of it. Jobs may all be proven locally
    /// by then, so probes find out when the workers can be reached again.
    async fn tend_queue(&self) {
        let stream = &self.dispatcher.stream;
        let mut replaced: Option<Instant> = None;
        loop {
            sleep(HEARTBEAT).await;
            let stalled = self.dispatcher.flow() == Flow::Stalled;
            if !stalled {
                replaced = None;
            } else if replaced.is_none_or(|at| at.elapsed() >= TRIAL) {
                stream.discard().await;
                replaced = Some(Instant::now());
            }
            stream.refresh().await;
            if stalled && stream.is_empty() {
                // A store that is nearly full would take a small probe, and still no job.
                let probe = wire::encode_probe(self.dispatcher.job_bytes.load(Ordering::Relaxed));
                let _ = stream.publish(probe.into()).await;
            }
            self.dispatcher.announce();
        }
    }

    /// Fits the windows and the metrics to the workers.
    fn count_workers(&self) -> Census {
        let census = self.dispatcher.membership.lock().census();
        self.dispatcher.metrics.workers.set(census.workers as i64);
        self.dispatcher.metrics.threads.set(census.threads as i64);
        self.dispatcher.metrics.refused.set(census.refused as i64);
        if census.workers > 0 {
            self.dispatcher.note(Health::staffed);
        }
        let wanted = JOBS_FOR_EACH_THREAD * census.threads;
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
        census
    }
}
