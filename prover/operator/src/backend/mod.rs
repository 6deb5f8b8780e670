//! What each backend does between the journal and the close of an epoch.

mod groth16;
mod spartan;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use sumac_circuits::internal::Machine;
use sumac_kvstore::Store;
use sumac_primitives::Backend;
use sumac_trace::Charter;
use sumac_trace::internal::spartan::RequestPoints;
use sumac_trace::internal::{Executed, NetBlinding};

use crate::closed::ClosedEpoch;
use crate::counters::Counters;
use crate::jobs::JobLimit;
use crate::journal::Journalled;
use crate::supervisor::Shutdown;
use crate::trace::Trace;
use crate::{Options, Result};

/// Proves requests and audits the state, and appends the proofs to the trace.
///
/// It keeps nothing of its own on disk but what it carries into a checkpoint. After a restart it is
/// told again of all that follows that, closed epochs too, and the trace says which work is done.
pub(crate) trait Driver: Send + Sync {
    /// What the entry of each request, of the method with that number, holds beyond the journal's
    /// word. A backend has points for all or for none.
    fn points(&self, _requests: &[(u8, &Journalled)]) -> Result<Vec<RequestPoints>> {
        Ok(Vec::new())
    }

    /// How long to let requests gather under load, if their points cost less in longer runs. No reply
    /// waits for that.
    fn gathering(&self) -> Option<Duration> {
        None
    }

    /// Takes the next request of the journal, which the trace holds by now.
    fn request(&self, epoch: u64, request: Journalled, unproven: Option<Unproven>);

    /// `epoch` has no more requests.
    fn cut(&self, epoch: u64);

    /// Proves the requests that need not wait for their cut, until the service stops.
    fn run(&self) -> BoxFuture<'_, Result<()>>;

    /// Waits until the requests after `audited` should be cut, though nobody has asked for it.
    fn due(&self, audited: u64) -> BoxFuture<'_, ()>;

    /// Proves the state at the cut of `epoch`, and waits until the trace holds those proofs. Gives
    /// what the close reveals, which means nothing if the trace holds that close already.
    fn audit(&self, epoch: u64) -> BoxFuture<'_, Result<NetBlinding>>;

    /// After the close of `epoch`: its [`ClosedEpoch::carried`], or `None` if the journal is not
    /// worth pruning yet. It blocks.
    fn carried(&self, epoch: u64) -> Result<Option<Vec<u8>>>;

    /// How many proofs the audit of `epoch` takes, once that is known.
    fn audit_size(&self, epoch: u64) -> Option<u64>;
}

/// A request that has no proof in the trace yet, as a verifier finds it there.
pub(crate) struct Unproven {
    pub(crate) method: u8,
    pub(crate) entry: Executed,
}

/// The arguments of [`driver`]. A backend takes them apart, and gives each of its own parts a few.
pub(crate) struct Setup<'a> {
    pub(crate) charter: &'a Arc<Charter>,
    pub(crate) blinding_secret: &'a [u8; 32],
    pub(crate) closed: &'a ClosedEpoch,
    pub(crate) options: &'a Options,
    pub(crate) machine: &'a Arc<Machine>,
    pub(crate) store: &'a Arc<Store>,
    pub(crate) trace: &'a Arc<Trace>,
    pub(crate) jobs: &'a Arc<JobLimit>,
    pub(crate) counters: &'a Arc<Counters>,
    pub(crate) shutdown: &'a Shutdown,
}

/// The driver of the backend that the release in force names.
#[deny(clippy::wildcard_enum_match_arm)]
pub(crate) async fn driver(setup: Setup<'_>) -> Result<Arc<dyn Driver>> {
    Ok(match setup.charter.release().backend() {
        Backend::Groth16 => Arc::new(groth16::Groth16::new(setup)?),
        Backend::Spartan => Arc::new(spartan::Spartan::new(setup).await?),
        _ => unreachable!("every backend has a driver"),
    })
}
