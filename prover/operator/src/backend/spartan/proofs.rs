//! From a sealed epoch to its proofs in the trace. Those that the trace holds already are not made
//! again.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use futures_util::stream::FuturesOrdered;
use futures_util::{StreamExt, TryStreamExt, stream};
use sumac_primitives::spartan::{Bag, Job, Part, Seed};
use sumac_proving::Proof;
use sumac_trace::internal::Entry;
use sumac_trace::internal::spartan::Argument;

use super::epoch::Epoch;
use super::{batches, scans};
use crate::counters::{Counters, Stage};
use crate::jobs::JobLimit;
use crate::task::blocking;
use crate::trace::Trace;
use crate::{Error, Result};

/// Each takes all cores for most of its steps, and the other fills the rest.
const SCANS_AT_ONCE: usize = 2;

pub(super) struct ProofWriter {
    pub(super) jobs: Arc<JobLimit>,
    pub(super) trace: Arc<Trace>,
    pub(super) counters: Arc<Counters>,
}

/// The instances of each proof of the state that is still to be made.
pub(super) struct Runs(Vec<(Part, Range<usize>)>);

impl Runs {
    pub(super) fn count(&self) -> u64 {
        self.0.len() as u64
    }
}

impl ProofWriter {
    pub(super) fn runs(&self, epoch: &Epoch) -> Result<Runs> {
        let mut runs = Vec::new();
        for part in Part::OF_STATE {
            let most = match part {
                Part::Scan(_) => scans::most(epoch.accesses),
                _ => batches::most(&epoch.service, part, None)?,
            };
            let proven = self
                .trace
                .chain(|chain| Some(chain.spartan()?.proven(part)));
            let unproven = proven.unwrap_or(0)..epoch.opened(part).len();
            runs.extend(batches::divide(unproven, most).map(|run| (part, run)));
        }
        Ok(Runs(runs))
    }

    /// Proves the epoch, and waits until all its proofs are durable. Says how long its scans took.
    pub(super) async fn write(
        &self,
        epoch: &Arc<Epoch>,
        seed: Seed,
        runs: Runs,
    ) -> Result<Duration> {
        let (mut splits, mut pages) = (Vec::new(), Vec::new());
        for (part, run) in runs.0 {
            match part {
                Part::Scan(bag) => pages.push((bag, run)),
                _ => splits.push(self.prove(epoch, move |epoch| {
                    batches::of_splits(epoch, seed, part, run)
                })),
            }
        }
        // The scans come last and alone, so that their time is their own.
        let ((), mut proofs) = tokio::try_join!(self.requests(epoch, seed), try_join_all(splits))?;
        let started = Instant::now();
        let scans = stream::iter(pages).map(|(bag, run)| self.scan(epoch, seed, bag, run));
        proofs.extend(
            scans
                .buffered(SCANS_AT_ONCE)
                .try_collect::<Vec<_>>()
                .await?,
        );
        let scanned = started.elapsed();
        // Together, or their times would hint at which slots are used and which pages changed.
        let bytes = self
            .trace
            .append_all(proofs.into_iter().map(Entry::Argument))?;
        self.trace.until(|progress| progress.bytes >= bytes).await;
        Ok(scanned)
    }

    async fn requests(&self, epoch: &Arc<Epoch>, seed: Seed) -> Result<()> {
        let mut unproven = BTreeMap::<u8, Vec<usize>>::new();
        for (place, request) in epoch.requests.iter().enumerate() {
            let method = epoch
                .service
                .schema()
                .method_named(request.journalled.signed.method());
            if let (Some((method, _)), Some(_)) = (method, request.points) {
                unproven.entry(method).or_default().push(place);
            }
        }
        let mut proofs = FuturesOrdered::new();
        for (method, places) in unproven {
            let sample = &epoch.requests[places[0]].journalled.executed;
            let most = batches::most(&epoch.service, Part::Method(method), Some(sample))?;
            for run in batches::divide(0..places.len(), most) {
                let places = places[run].to_vec();
                let job = move |epoch: &Epoch| batches::of_requests(epoch, seed, method, &places);
                proofs.push_back(self.prove(epoch, job));
            }
        }
        while let Some(argument) = proofs.try_next().await? {
            let append = || self.trace.append(Entry::Argument(argument));
            self.counters.time(Stage::Append, append)?;
        }
        Ok(())
    }

    /// Makes a job once a prover is free for it, and has it proven.
    async fn prove(
        &self,
        epoch: &Arc<Epoch>,
        job: impl FnOnce(&Epoch) -> Result<Job> + Send + 'static,
    ) -> Result<Argument> {
        let permit = self.jobs.acquire().await;
        let (started, epoch, counters) = (Instant::now(), epoch.clone(), self.counters.clone());
        let job = blocking(move || counters.time(Stage::BatchStatement, || job(&epoch))).await?;
        let (part, total) = (job.statement.part, job.statement.total);
        let count = job.statement.instances.len() as u16;
        let proof = self.jobs.prove(sumac_proving::Job::spartan(job), permit);
        let Proof::Spartan(proof) = proof.await? else {
            return Err(Error::bug("a prover gave a proof of another backend"));
        };
        match part {
            Part::Method(_) => self.counters.batch_proven(count, count, started.elapsed()),
            _ => self.counters.mapper_proven(started.elapsed()),
        }
        Ok(Argument {
            part,
            count,
            total,
            proof,
        })
    }

    async fn scan(
        &self,
        epoch: &Arc<Epoch>,
        seed: Seed,
        bag: Bag,
        run: Range<usize>,
    ) -> Result<Argument> {
        let (started, epoch) = (Instant::now(), epoch.clone());
        let argument = blocking(move || scans::prove(&epoch, seed, bag, run)).await?;
        self.counters.mapper_proven(started.elapsed());
        Ok(argument)
    }
}
