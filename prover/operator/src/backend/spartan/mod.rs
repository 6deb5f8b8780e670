//! The Spartan backend. Requests wait in the `schedule` for their cut. Then the `pages` take their
//! writes, an `epoch` commits to its early vectors and is sealed, and `proofs` proves all of it.

mod batches;
mod epoch;
mod pages;
#[cfg(feature = "preload")]
mod preload;
mod proofs;
mod request;
mod scans;
mod schedule;
mod service;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, ready};
use parking_lot::{Mutex, RwLock};
use sumac_kvstore::Store;
use sumac_primitives::spartan::{Bag, SPLITS, Seed};
use sumac_trace::Release;
use sumac_trace::internal::spartan::{MAX_VECTORS, RequestPoints, Seal};
use sumac_trace::internal::{Chain, Entry, NetBlinding};

use self::epoch::Epoch;
use self::pages::Pages;
use self::proofs::ProofWriter;
use self::request::Request;
use self::schedule::Schedule;
use self::service::Service;
use super::{Driver, Setup, Unproven};
use crate::journal::Journalled;
use crate::prf::Prf;
use crate::supervisor::Shutdown;
use crate::task::blocking;
use crate::trace::Trace;
use crate::{Error, Limits, Result};

/// Enough for a few dozen requests at full load, and little beside the wait for a cut.
const GATHERING: Duration = Duration::from_millis(40);

pub(super) struct Spartan {
    service: Arc<Service>,
    schedule: Schedule<Request>,
    /// The last `seq` from before this start, and the longest that any of those can have waited.
    inherited: (u64, Duration),
    pages: Arc<RwLock<Pages>>,
    proofs: ProofWriter,
    /// The latest epoch to be sealed, and its number of proofs of the state.
    latest: Mutex<(u64, u64)>,
    store: Arc<Store>,
    trace: Arc<Trace>,
    shutdown: Shutdown,
}

impl Spartan {
    pub(super) async fn new(setup: Setup<'_>) -> Result<Self> {
        let (charter, options) = (setup.charter, setup.options);
        check_limits(charter.release(), &options.limits)?;
        let layout = charter.release().schema().layout;
        let (store, closed) = (setup.store.clone(), setup.closed.clone());
        let pages = blocking(move || Pages::load(layout, &store, &closed)).await?;
        let saved = setup.store.checkpoint_time().ok();
        let age = saved.and_then(|time| time.elapsed().ok());
        Ok(Self {
            service: Arc::new(Service {
                charter: charter.clone(),
                prf: Prf::new(setup.blinding_secret, charter.service()),
            }),
            schedule: Schedule::new(options.audit_interval, options.limits.backlog),
            inherited: (setup.store.progress().seq, age.unwrap_or(Duration::MAX)),
            pages: Arc::new(RwLock::new(pages)),
            proofs: ProofWriter {
                jobs: setup.jobs.clone(),
                trace: setup.trace.clone(),
                counters: setup.counters.clone(),
            },
            latest: Mutex::default(),
            store: setup.store.clone(),
            trace: setup.trace.clone(),
            shutdown: setup.shutdown.clone(),
        })
    }

    async fn prove(&self, number: u64) -> Result<NetBlinding> {
        let requests = self.schedule.take(number);
        let is_closed = self.trace.durable().epochs >= number;
        let (service, pages) = (self.service.clone(), self.pages.clone());
        let advance = move || {
            let step = pages.write().advance(&service, number, &requests)?;
            Ok((!is_closed).then(|| Epoch::new(service, number, requests, pages, step)))
        };
        let Some(epoch) = blocking(advance).await?.map(Arc::new) else {
            return Ok(NetBlinding::default());
        };
        let seed = self.seal(&epoch).await?;
        let runs = self.proofs.runs(&epoch)?;
        *self.latest.lock() = (number, self.trace.durable().audit_proofs + runs.count());
        let scanned = self.proofs.write(&epoch, seed, runs).await?;
        self.schedule.scanned(scanned);
        blocking(move || Ok(epoch.net_blinding(seed))).await
    }

    /// Appends the early vectors and the seal, as far as the trace lacks them. No proof may use
    /// challenges that a crash could take back, so this waits until they are durable.
    async fn seal(&self, epoch: &Epoch) -> Result<Seed> {
        let held = self.trace.chain(|chain| chain.spartan().cloned());
        let held = held.ok_or_else(|| Error::bug("the trace is of another backend"))?;
        // Vectors that the epoch cannot be proven with must not reach the trace.
        let mut lacking = epoch.lacking_in(&self.trace.path(), held)?.into_iter();
        let next = |chain: &Chain| {
            let is_open = chain.spartan()?.seed().is_none();
            let seal = || is_open.then(|| Entry::Seal(Seal { head: chain.head() }));
            lacking.next().map(Entry::Vectors).or_else(seal)
        };
        let bytes = self.trace.append_while(next).map_err(Error::bug)?;
        self.trace.until(|progress| progress.bytes >= bytes).await;
        let seed = self.trace.chain(|chain| chain.spartan()?.seed());
        seed.ok_or_else(|| Error::bug("the epoch has no seal"))
    }
}

/// No epoch within the limits may need more opens, drops or pages than a verifier holds.
fn check_limits(release: &Release, limits: &Limits) -> Result<()> {
    let circuits = release.spartan_circuits().into_iter().flat_map(|c| &c.list);
    let accesses = circuits.map(|circuit| u64::from(circuit.accesses)).max();
    let (accesses, slots) = (accesses.unwrap_or(0).max(1), (MAX_VECTORS * SPLITS) as u64);
    if limits.backlog > slots / accesses {
        return Err(Error::Invalid(format!(
            "a method names {accesses} keys, so verifiers hold no epoch of over {} requests; \
             lower --max-backlog to that",
            slots / accesses
        )));
    }
    let per_page = Bag::ALL.map(|bag| bag.slots(&release.schema().layout) as u64);
    let most = (MAX_VECTORS as u64 * per_page[0].min(per_page[1])).min(u32::MAX.into()) - slots - 1;
    if limits.records > most {
        return Err(Error::Invalid(format!(
            "verifiers hold the pages of at most {most} records; lower --max-records to that"
        )));
    }
    Ok(())
}

impl Driver for Spartan {
    fn points(&self, requests: &[(u8, &Journalled)]) -> Result<Vec<RequestPoints>> {
        request::points(&self.service, requests)
    }

    fn gathering(&self) -> Option<Duration> {
        Some(GATHERING)
    }

    fn request(&self, epoch: u64, journalled: Journalled, unproven: Option<Unproven>) {
        let points = unproven.and_then(|unproven| unproven.entry.points);
        self.schedule.push(epoch, Request { journalled, points });
    }

    fn cut(&self, _: u64) {
        self.schedule.cut();
    }

    /// Every proof needs its epoch's challenges.
    fn run(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(ready(Ok(())))
    }

    /// Restarts do not put a cut off.
    fn due(&self, audited: u64) -> BoxFuture<'_, ()> {
        let (last, age) = self.inherited;
        let waited = if audited < last { age } else { Duration::ZERO };
        Box::pin(self.schedule.due(waited))
    }

    fn audit(&self, epoch: u64) -> BoxFuture<'_, Result<NetBlinding>> {
        Box::pin(async move { self.shutdown.unless(self.prove(epoch)).await? })
    }

    /// A snapshot costs as much as the state is large, so it waits until the journal is as large.
    fn carried(&self, epoch: u64) -> Result<Option<Vec<u8>>> {
        let is_due = self.store.outgrows_snapshot(epoch)? || self.pages.read().is_sham(epoch);
        Ok(is_due.then(|| self.pages.read().save()))
    }

    fn audit_size(&self, epoch: u64) -> Option<u64> {
        let (latest, count) = *self.latest.lock();
        (latest == epoch).then_some(count)
    }
}
