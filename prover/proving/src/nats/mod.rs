//! Proving on other machines, over NATS JetStream.
//!
//! JetStream acknowledges before it syncs, so it serves only as a dispatcher that may forget. A
//! job's state lives in the operator ([`dispatch`]), which publishes it to a work queue
//! ([`stream`]) as often as it takes. A [`Worker`] takes a job off the queue for good, names it in
//! each heartbeat while it works, and publishes the result. A job that is neither in the queue nor
//! in a heartbeat is lost, whatever the cause, and goes out again. If workers are heard and yet
//! take no jobs ([`health`]), the operator proves, and replaces the queue until they do.

mod cluster;
mod dispatch;
mod health;
mod listener;
mod membership;
mod metrics;
mod options;
mod provision;
mod stream;
mod wire;
mod worker;

use std::path::PathBuf;
use std::time::Duration;

pub use cluster::Cluster;
pub use options::NatsOptions;
pub use worker::Worker;

/// How often a worker reports, and the operator looks at its queue.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A worker or a job that has not been heard of for this long is gone.
const SILENCE: Duration = Duration::from_secs(5);
/// After this long without a worker, or without a job reaching one, an operator that may prove does.
const PATIENCE: Duration = Duration::from_secs(10);
/// A worker that has held a job this long is stuck, whatever its heartbeats say.
const MAX_HOLD: Duration = Duration::from_secs(600);
/// One job that a worker's thread proves and one that waits for it in the queue, so that a thread
/// never waits for the operator.
const JOBS_FOR_EACH_THREAD: usize = 2;
/// The most workers that an operator keeps track of.
const MAX_WORKERS: usize = 4096;

/// Why an operator or a worker cannot use NATS.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)] // Each message says it.
pub enum NatsError {
    #[error("{url:?} is not a NATS address; write nats://HOST:PORT or tls://HOST:PORT")]
    Url { url: String },
    #[error(
        "the NATS address holds credentials, which every user of this machine could read; \
         put them in a file and pass --nats-credentials FILE"
    )]
    CredentialsInUrl,
    #[error("a NATS namespace is 1 to {most} letters, digits, hyphens and underscores")]
    Namespace { most: usize },
    #[error("a worker's name is 1 to {most} letters, digits, dots, hyphens and underscores")]
    WorkerName { most: usize },
    #[error(
        "cannot use the NATS credentials in {}: {cause}; give a .creds file, or a file with an \
         NKey seed, user:password or a token",
        path.display()
    )]
    Credentials { path: PathBuf, cause: String },
    #[error(
        "cannot connect to NATS at {url}: {cause}; check that it runs, and check \
         --nats-credentials and --nats-ca. Beyond loopback it must offer TLS, unless you pass \
         --nats-insecure-plaintext"
    )]
    Connect { url: String, cause: String },
    #[error(
        "cannot set up the job queue: {0}; start nats-server with JetStream (-js), let this user \
         publish to $JS.API.>, and leave its account room for one stream in memory"
    )]
    JetStream(String),
    #[error("the operator refused this worker: {0}")]
    Refused(String),
    #[error("this worker cannot go on: {0}")]
    Prover(crate::ProveError),
}
