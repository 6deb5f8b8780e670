//! The map step of an audit: the snapshot, a run of records at a time.

use std::sync::Arc;

use parking_lot::Mutex;
use sumac_kvstore::{Snapshot, Store};
use sumac_primitives::groth16::{CircuitId, MapperJob};
use sumac_primitives::{Key, Record};
use sumac_trace::Release;
use tokio::task::JoinSet;

use super::blindings::Blindings;
use super::proofs::ProofWriter;
use crate::jobs::{AppendOrder, beside};
use crate::supervisor::Shutdown;
use crate::{Error, Result, journal};

/// The most mappers that are started and not yet durable. Only those with a permit hold records.
const MAX_MAPPERS_AHEAD: u64 = 2048;

pub(super) struct Mappers {
    /// The records in each.
    size: u16,
    /// The latest epoch to be mapped, and its number of mappers.
    latest: Mutex<(u64, u64)>,
    store: Arc<Store>,
    blindings: Arc<Blindings>,
    proofs: Arc<ProofWriter>,
}

/// Divides a snapshot into jobs, the same ones each time.
struct Runs {
    blindings: Arc<Blindings>,
    snapshot: Snapshot,
    /// Dropped when a read fails, so that the next attempt starts its run again.
    records: Option<sumac_kvstore::Records>,
    size: u16,
    index: u64,
    last_key: Key,
}

impl Mappers {
    pub(super) fn new(
        release: &Release,
        store: Arc<Store>,
        blindings: Arc<Blindings>,
        proofs: Arc<ProofWriter>,
    ) -> Result<Self> {
        let ids = release.circuits().iter().map(|circuit| circuit.id);
        let largest = ids
            .filter(|id| matches!(id, CircuitId::Mapper { .. }))
            .max();
        let largest = largest.ok_or_else(|| Error::bug("the release has no mapper"))?;
        Ok(Self {
            size: largest.size(),
            latest: Mutex::default(),
            store,
            blindings,
            proofs,
        })
    }

    /// How many mappers `epoch` takes, once its snapshot is there.
    pub(super) fn count_of(&self, epoch: u64) -> Option<u64> {
        let (latest, count) = *self.latest.lock();
        (latest == epoch).then_some(count)
    }

    /// Proves the mappers of `epoch` that the trace lacks, and waits until it holds them all.
    pub(super) async fn map(&self, epoch: u64, shutdown: &Shutdown) -> Result<()> {
        const WHAT: &str = "take the snapshot for an audit";
        let (size, trace) = (self.size, &self.proofs.trace);
        let take = |(store, epoch): &mut (Arc<Store>, u64)| Ok(store.snapshot(*epoch)?);
        let (_, snapshot) = shutdown
            .persist(WHAT, (self.store.clone(), epoch), take)
            .await?;
        let records = snapshot.record_count();
        let count = records.div_ceil(size.into());
        // A crash may have come between the close and the checkpoint.
        let done = trace.chain(|chain| (chain.epochs() < epoch).then(|| chain.audit_proofs()));
        let done = done.unwrap_or(count);
        *self.latest.lock() = (epoch, count);
        let mappers = count.saturating_sub(done);
        tracing::info!(epoch, records, mappers, "auditing");

        let mut runs = Runs {
            blindings: self.blindings.clone(),
            snapshot,
            records: None,
            size,
            index: 0,
            last_key: Key::ZERO,
        };
        let (mut order, mut jobs) = (AppendOrder::default(), JoinSet::new());
        for index in 0..count {
            // Also of those that are done, since the close needs their blindings.
            let job;
            (runs, job) = shutdown.persist(WHAT, runs, Runs::next).await?;
            let room = async {
                if index < done {
                    return None;
                }
                trace
                    .until(|progress| index < progress.audit_proofs + MAX_MAPPERS_AHEAD)
                    .await;
                Some(self.proofs.jobs.acquire().await)
            };
            if let Some(permit) = shutdown.unless(beside(&mut jobs, room)).await?? {
                jobs.spawn(self.proofs.clone().mapper(size, job, permit, order.join()));
            }
        }
        let all_in =
            trace.until(|progress| progress.epochs >= epoch || progress.audit_proofs >= count);
        shutdown.unless(beside(&mut jobs, all_in)).await?
    }
}

impl Runs {
    fn next(&mut self) -> Result<MapperJob> {
        let (records, epoch) = (self.read()?, self.snapshot.cut().number);
        let job = self
            .blindings
            .mapper(epoch, self.index, self.last_key, records);
        (self.index, self.last_key) = (self.index + 1, job.hi().key);
        Ok(job)
    }

    fn read(&mut self) -> Result<Vec<Record>> {
        let first = self.index * u64::from(self.size);
        let mut records = self
            .records
            .take()
            .unwrap_or_else(|| self.snapshot.records_from(first));
        let run = records.by_ref().take(self.size.into()).map(|read| {
            let (key, record) = read?;
            journal::record(&key, &record).ok_or_else(|| Error::bug("a record cannot be decoded"))
        });
        let run = run.collect::<Result<_>>()?;
        self.records = Some(records);
        Ok(run)
    }
}
