//! Makes the queue, as sturdy as the cluster and the account's limits allow.

use std::iter::successors;
use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::{Config, DiscardPolicy, Info, RetentionPolicy, StorageType};
use async_nats::jetstream::{self, Context, ErrorCode, context};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use tracing::{info, warn};

use super::MAX_WORKERS;
use super::options::Names;

/// The fewest that outlast the loss of a node.
const REPLICAS: usize = 3;
/// The most and the least room to reserve, for an account that wants every stream to name a size.
const MAX_BYTES: i64 = 64 << 20;
const MIN_BYTES: i64 = 64 << 10;
const NO_SIZE: i64 = -1;
/// Workers acknowledge a job on receipt, so this only covers one that died while it asked.
const ACK_WAIT: Duration = Duration::from_secs(3);
/// A worker whose acknowledgements do not arrive would otherwise get the same jobs for ever.
const MAX_DELIVERIES: i64 = 3;

#[derive(Debug, thiserror::Error)]
pub(super) enum QueueError {
    #[error(transparent)]
    Refused(jetstream::Error),
    #[error(transparent)]
    Unanswered(context::RequestError),
}

impl QueueError {
    /// Whether it is what a cluster does while it chooses a leader, or while its nodes disagree on
    /// whether the stream exists.
    pub(super) fn may_pass(&self) -> bool {
        const PASSING: [ErrorCode; 4] = [
            ErrorCode::CLUSTER_NOT_AVAILABLE,
            ErrorCode::STREAM_OFFLINE,
            ErrorCode::STREAM_NOT_FOUND,
            ErrorCode::STREAM_NAME_EXIST,
        ];
        match self {
            Self::Refused(error) => PASSING.contains(&error.error_code()),
            Self::Unanswered(error) => error.kind() == context::RequestErrorKind::TimedOut,
        }
    }

    fn is(&self, code: ErrorCode) -> bool {
        matches!(self, Self::Refused(error) if error.error_code() == code)
    }
}

/// Looks at the queue, and makes whatever part of it is missing.
pub(super) async fn ensure(jetstream: &Context, names: &Names) -> Result<Info, QueueError> {
    let subject = format!("STREAM.INFO.{}", names.stream);
    let info: Info = match ask(jetstream, subject, &()).await {
        Err(error) if error.is(ErrorCode::STREAM_NOT_FOUND) => create(jetstream, names).await?,
        found => found?,
    };
    if info.state.consumer_count == 0 {
        let subject = format!("CONSUMER.CREATE.{}.{}", names.stream, names.consumer);
        let request = json!({ "stream_name": names.stream, "config": consumer(names) });
        ask::<IgnoredAny>(jetstream, subject, &request).await?;
    }
    Ok(info)
}

/// The client's own calls fold a refusal and a silence into errors of several types.
async fn ask<T: DeserializeOwned>(
    jetstream: &Context,
    subject: String,
    request: &impl Serialize,
) -> Result<T, QueueError> {
    match jetstream.request(subject, request).await {
        Ok(Response::Ok(answer)) => Ok(answer),
        Ok(Response::Err { error }) => Err(QueueError::Refused(error)),
        Err(error) => Err(QueueError::Unanswered(error)),
    }
}

async fn create(jetstream: &Context, names: &Names) -> Result<Info, QueueError> {
    let made = match create_with(jetstream, names, REPLICAS).await {
        Err(error @ QueueError::Refused(_)) if !error.may_pass() => {
            let made = create_with(jetstream, names, 1).await?;
            if !error.is(ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED) {
                warn!(%error, "NATS refused {REPLICAS} replicas; the job queue rests on one node");
            }
            made
        }
        made => made?,
    };
    let (replicas, max_bytes) = (made.config.num_replicas, made.config.max_bytes);
    info!(replicas, max_bytes, "made the job queue");
    Ok(made)
}

/// A size is reserved whether or not it is used, so the stream names one only if it must. Limits
/// lie with the account, its tiers and each server, and only a refusal tells of them all.
async fn create_with(
    jetstream: &Context,
    names: &Names,
    replicas: usize,
) -> Result<Info, QueueError> {
    let attempt = async |max_bytes| {
        let subject = format!("STREAM.CREATE.{}", names.stream);
        ask(jetstream, subject, &stream(names, replicas, max_bytes)).await
    };
    let mut made = attempt(NO_SIZE).await;
    if !matches!(&made, Err(error) if error.is(ErrorCode::STREAM_MAX_BYTES_REQUIRED)) {
        return made;
    }
    let halves = successors(Some(MAX_BYTES), |bytes| Some(bytes / 2));
    for max_bytes in halves.take_while(|&bytes| bytes >= MIN_BYTES) {
        made = attempt(max_bytes).await;
        if !matches!(&made, Err(error @ QueueError::Refused(_)) if !error.may_pass()) {
            break;
        }
    }
    made
}

fn stream(names: &Names, replicas: usize, max_bytes: i64) -> Config {
    Config {
        name: names.stream.clone(),
        subjects: vec![names.jobs.clone()],
        retention: RetentionPolicy::WorkQueue,
        // Jobs hold private data, which has no business on the disk of a dispatcher.
        storage: StorageType::Memory,
        num_replicas: replicas,
        max_bytes,
        // A full queue must refuse a job, and not drop another in silence.
        discard: DiscardPolicy::New,
        ..Config::default()
    }
}

/// It leaves `max_ack_pending` to the server, which keeps it within the account's limit.
fn consumer(names: &Names) -> pull::Config {
    pull::Config {
        durable_name: Some(names.consumer.clone()),
        ack_policy: AckPolicy::Explicit,
        ack_wait: ACK_WAIT,
        max_deliver: MAX_DELIVERIES,
        max_waiting: 2 * MAX_WORKERS as i64,
        ..pull::Config::default()
    }
}
