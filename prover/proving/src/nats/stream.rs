//! The JetStream work queue, as the operator sees it.

use std::time::Duration;

use async_nats::Client;
use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::stream::{Config, RetentionPolicy, StorageType};
use async_nats::jetstream::{self, Context};
use parking_lot::Mutex;
use prost::bytes::Bytes;
use tracing::{debug, warn};

use super::options::Names;
use super::{MAX_WORKERS, NatsError};

/// Workers acknowledge a job on receipt, so this only covers one that died while it asked.
const ACK_WAIT: Duration = Duration::from_secs(3);

pub(super) struct JobStream {
    jetstream: Context,
    names: Names,
    /// `None` while NATS is out of reach.
    front: Mutex<Option<Place>>,
}

/// A position in one life of the stream.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// When the stream was made. NATS starts again from sequence 1 after it has forgotten.
    life: i128,
    sequence: u64,
}

/// What has become of a published job.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Whereabouts {
    /// Still in the queue, or NATS cannot be asked.
    Waiting,
    Taken,
    /// NATS lost the stream that it was in.
    Forgotten,
}

impl JobStream {
    /// Starts with an empty queue: nobody waits for the jobs of an earlier run.
    pub(super) async fn create(client: Client, names: Names) -> Result<Self, NatsError> {
        let stream = Self {
            jetstream: jetstream::new(client),
            names,
            front: Mutex::new(None),
        };
        // Mostly there is none. Any other failure shows in the next call.
        let _ = stream.jetstream.delete_stream(&stream.names.stream).await;
        let front = stream.find_front().await;
        *stream.front.lock() = Some(front.map_err(|e| NatsError::JetStream(e.to_string()))?);
        Ok(stream)
    }

    /// Looks how far the workers have got, and makes the queue again if NATS has forgotten it.
    pub(super) async fn refresh(&self) {
        let front = self.find_front().await;
        let mut known = self.front.lock();
        if let (Err(error), Some(_)) = (&front, *known) {
            warn!(%error, "the job queue is out of reach");
        }
        *known = front.ok();
    }

    async fn find_front(&self) -> Result<Place, async_nats::Error> {
        let stream = self.jetstream.get_or_create_stream(self.config()).await?;
        let info = stream.cached_info();
        if info.state.consumer_count == 0 {
            stream.create_consumer(self.consumer_config()).await?;
        }
        Ok(Place {
            life: info.created.unix_timestamp_nanos(),
            sequence: info.state.first_sequence,
        })
    }

    fn config(&self) -> Config {
        Config {
            name: self.names.stream.clone(),
            subjects: vec![self.names.jobs.clone()],
            retention: RetentionPolicy::WorkQueue,
            // Jobs hold private data, which has no business on the disk of a dispatcher.
            storage: StorageType::Memory,
            ..Config::default()
        }
    }

    fn consumer_config(&self) -> pull::Config {
        pull::Config {
            durable_name: Some(self.names.consumer.clone()),
            ack_policy: AckPolicy::Explicit,
            ack_wait: ACK_WAIT,
            max_waiting: 2 * MAX_WORKERS as i64,
            max_ack_pending: 2 * MAX_WORKERS as i64,
            ..pull::Config::default()
        }
    }

    /// `None` if NATS did not take the job. It carries no message id, for JetStream would drop a
    /// second attempt under the same one, and a job that runs twice does no harm.
    pub(super) async fn publish(&self, job: Bytes) -> Option<Place> {
        let life = self.front.lock().as_ref()?.life;
        let stored = async {
            self.jetstream
                .publish(self.names.jobs.clone(), job)
                .await?
                .await
        };
        let stored = stored.await;
        let stored = stored.inspect_err(|error| debug!(%error, "NATS did not take a job"));
        Some(Place {
            life,
            sequence: stored.ok()?.sequence,
        })
    }

    pub(super) fn whereabouts(&self, job: Place) -> Whereabouts {
        match *self.front.lock() {
            Some(front) if front.life != job.life => Whereabouts::Forgotten,
            Some(front) if front.sequence > job.sequence => Whereabouts::Taken,
            _ => Whereabouts::Waiting,
        }
    }
}
