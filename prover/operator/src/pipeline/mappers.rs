//! The map step of an audit: the snapshot, a run of records at a time.

use std::sync::Arc;
use std::time::Instant;

use sumac_kvstore::Snapshot;
use sumac_primitives::groth16::{Boundary, CircuitId, DigestBlinding, MapperJob};
use sumac_primitives::{Key, Record};
use sumac_proving::Job;
use sumac_trace::internal::Entry;
use sumac_trace::internal::groth16::Mapper;
use tokio::task::JoinSet;

use super::slots::{Lane, Slot, Turn};
use super::{beside, prove};
use crate::metrics::Stage;
use crate::shared::Shared;
use crate::task::blocking;
use crate::{Error, Result, journal};

/// The most mappers that are started and not yet durable. Only those with a slot hold records.
const MAX_MAPPERS_AHEAD: u64 = 2048;

/// The sums of the blindings of an epoch's mappers.
#[derive(Default)]
pub(super) struct Sums {
    pub(super) kept: DigestBlinding,
    pub(super) dropped: DigestBlinding,
}

/// Divides a snapshot into jobs, the same ones each time.
struct Runs {
    shared: Arc<Shared>,
    snapshot: Snapshot,
    /// Dropped when a read fails, so that the next attempt starts its run again.
    records: Option<sumac_kvstore::Records>,
    size: u16,
    index: u64,
    last_key: Key,
}

/// Proves the mappers of `epoch` that the trace lacks, and waits until it holds them all.
pub(super) async fn map(shared: &Arc<Shared>, epoch: u64) -> Result<Sums> {
    const WHAT: &str = "take the snapshot for an audit";
    let (stop, trace) = (&shared.stop, &shared.trace);
    let (_, snapshot) = stop
        .persist(WHAT, (shared.clone(), epoch), |(shared, epoch)| {
            Ok(shared.store.snapshot(*epoch)?)
        })
        .await?;
    let mut runs = Runs::new(shared.clone(), snapshot)?;
    let (size, records) = (runs.size, runs.snapshot.record_count());
    let count = records.div_ceil(size.into());
    // A crash may have come between the close and the checkpoint.
    let done = trace.chain(|chain| {
        if chain.epochs() < epoch {
            chain.audit_proofs()
        } else {
            count
        }
    });
    shared.audits.mapping(epoch, count);
    tracing::info!(
        epoch,
        records,
        mappers = count.saturating_sub(done),
        "auditing"
    );

    let (mut sums, mut lane, mut jobs) = (Sums::default(), Lane::default(), JoinSet::new());
    for index in 0..count {
        let job;
        (runs, job) = stop.persist(WHAT, runs, Runs::next).await?;
        sums.kept += job.kept_blinding;
        sums.dropped += job.dropped_blinding;
        let room = async {
            if index < done {
                return None;
            }
            trace
                .until(|extent| index < extent.mappers + MAX_MAPPERS_AHEAD)
                .await;
            Some(shared.slots.acquire().await)
        };
        if let Some(slot) = stop.unless(beside(&mut jobs, room)).await?? {
            jobs.spawn(prove_mapper(shared.clone(), size, job, slot, lane.join()));
        }
    }
    let all_in = trace.until(|extent| extent.epochs >= epoch || extent.mappers >= count);
    stop.unless(beside(&mut jobs, all_in)).await??;
    Ok(sums)
}

impl Runs {
    fn new(shared: Arc<Shared>, snapshot: Snapshot) -> Result<Self> {
        let sizes =
            shared
                .charter
                .release()
                .circuits()
                .iter()
                .filter_map(|circuit| match circuit.id {
                    CircuitId::Mapper { size } => Some(size),
                    CircuitId::Batch { .. } => None,
                });
        let size = sizes
            .max()
            .ok_or_else(|| Error::bug("the release has no mapper"))?;
        Ok(Self {
            shared,
            snapshot,
            records: None,
            size,
            index: 0,
            last_key: Key::ZERO,
        })
    }

    fn next(&mut self) -> Result<MapperJob> {
        let records = self.read()?;
        let (prf, epoch, index) = (&self.shared.prf, self.snapshot.cut().number, self.index);
        let (lo, hi) = (
            self.last_key,
            records.last().map_or(self.last_key, |record| record.key),
        );
        let [kept_blinding, dropped_blinding] = prf.mapper(epoch, index, &records);
        (self.index, self.last_key) = (index + 1, hi);
        Ok(MapperJob {
            lo: Boundary {
                key: lo,
                blinding: prf.boundary(epoch, index, lo),
            },
            records,
            hi_blinding: prf.boundary(epoch, index + 1, hi),
            kept_blinding,
            dropped_blinding,
        })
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

async fn prove_mapper(
    shared: Arc<Shared>,
    size: u16,
    job: MapperJob,
    slot: Slot,
    turn: Turn,
) -> Result<()> {
    let started = Instant::now();
    let prepare = {
        let shared = shared.clone();
        move || {
            let (layout, suite) = (&shared.machine.schema().layout, shared.machine.suite());
            let statement = shared
                .metrics
                .time(Stage::MapperStatement, || job.statement(layout, suite));
            Ok((Job::mapper(size, job, statement.public_inputs()), statement))
        }
    };
    let (job, statement) = blocking(prepare).await?;
    let proof = prove(&shared, job, slot).await?;
    shared.metrics.mapper_proven(started.elapsed());
    let entry = Entry::Mapper(Mapper {
        size,
        statement,
        proof,
    });
    turn.take(|| {
        shared
            .metrics
            .time(Stage::Append, || shared.trace.append(entry))
    })
    .await
}
