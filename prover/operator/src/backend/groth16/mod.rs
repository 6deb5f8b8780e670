//! The Groth16 backend. The `batcher` proves requests as they come, and the `mappers` prove an
//! epoch's snapshot. Both get every blinding from `blindings`, and make no sum of their own.

mod batcher;
mod blindings;
mod mappers;
mod proofs;
mod queues;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use sumac_kvstore::Store;
use sumac_trace::internal::NetBlinding;
use tokio::time::sleep;

use self::batcher::Batcher;
use self::blindings::Blindings;
use self::mappers::Mappers;
use self::proofs::{ProofWriter, Request};
use super::{Driver, Setup, Unproven};
use crate::journal::Journalled;
use crate::supervisor::Shutdown;
use crate::{Options, Result};

pub(super) struct Groth16 {
    blindings: Arc<Blindings>,
    batcher: Batcher,
    mappers: Mappers,
    /// How long after an audit the next one is due by itself, if ever.
    interval: Option<Duration>,
    store: Arc<Store>,
    shutdown: Shutdown,
}

impl Groth16 {
    pub(super) fn new(setup: Setup<'_>) -> Result<Self> {
        let Setup {
            charter,
            store,
            trace,
            ..
        } = setup;
        let blindings = Arc::new(Blindings::new(
            setup.blinding_secret,
            charter.service(),
            setup.closed,
        )?);
        let proofs = Arc::new(ProofWriter {
            machine: setup.machine.clone(),
            params: charter.genesis().params().to_vec(),
            jobs: setup.jobs.clone(),
            trace: trace.clone(),
            counters: setup.counters.clone(),
        });
        let release = charter.release();
        Ok(Self {
            batcher: Batcher::new(release, setup.options.batch_wait, proofs.clone()),
            mappers: Mappers::new(release, store.clone(), blindings.clone(), proofs)?,
            blindings,
            interval: (setup.options.audit_interval).or(Options::GROTH16_AUDIT_INTERVAL),
            store: store.clone(),
            shutdown: setup.shutdown.clone(),
        })
    }
}

impl Driver for Groth16 {
    fn request(&self, epoch: u64, request: Journalled, unproven: Option<Unproven>) {
        let executed = request.executed;
        let blinding = self.blindings.count(epoch, &executed);
        if let Some(Unproven { method, entry }) = unproven {
            let request = Request {
                executed,
                public: entry.slot(),
                blinding,
            };
            self.batcher.push(method, epoch, request);
        }
    }

    fn cut(&self, epoch: u64) {
        self.batcher.cut(epoch);
    }

    fn run(&self) -> BoxFuture<'_, Result<()>> {
        self.batcher.run(&self.shutdown).boxed()
    }

    fn due(&self, audited: u64) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let Some(interval) = self.interval else {
                return pending().await;
            };
            // By the checkpoint's age, so that restarts do not put the audit off.
            let saved = self.store.checkpoint_time().ok();
            let age = saved.and_then(|time| time.elapsed().ok());
            sleep(interval.saturating_sub(age.unwrap_or(interval))).await;
            while self.store.progress().seq <= audited {
                sleep(interval).await;
            }
        })
    }

    fn audit(&self, epoch: u64) -> BoxFuture<'_, Result<NetBlinding>> {
        Box::pin(async move {
            self.mappers.map(epoch, &self.shutdown).await?;
            Ok(self.blindings.close(epoch))
        })
    }

    /// The mappers have had the snapshot made already.
    fn carried(&self, _: u64) -> Result<Option<Vec<u8>>> {
        Ok(Some(self.blindings.carried()))
    }

    fn audit_size(&self, epoch: u64) -> Option<u64> {
        self.mappers.count_of(epoch)
    }
}
