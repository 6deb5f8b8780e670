//! What each backend does between the journal and the close of an epoch.

mod groth16;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use sumac_circuits::internal::Machine;
use sumac_kvstore::Store;
use sumac_primitives::{Backend, ExecutedRequest, Slot};
use sumac_trace::Charter;
use sumac_trace::internal::NetBlinding;

use crate::Result;
use crate::closed::ClosedEpoch;
use crate::counters::Counters;
use crate::jobs::JobLimit;
use crate::supervisor::Shutdown;
use crate::trace::Trace;

/// Proves requests and audits the state, and appends the proofs to the trace.
///
/// It keeps nothing of its own on disk. After a restart it is told again of all that follows the
/// last closed epoch, and the trace says which work is done.
pub(crate) trait Driver: Send + Sync {
    /// Takes the next request of the journal, which the trace holds by now.
    fn request(&self, epoch: u64, request: ExecutedRequest, unproven: Option<Unproven>);

    /// `epoch` has no more requests.
    fn cut(&self, epoch: u64);

    /// Proves requests, until the service stops.
    fn run(&self) -> BoxFuture<'_, Result<()>>;

    /// Proves the state at the cut of `epoch`, and waits until the trace holds those proofs.
    fn audit(&self, epoch: u64) -> BoxFuture<'_, Result<Audited>>;

    /// How many proofs the audit of `epoch` takes, once that is known.
    fn audit_size(&self, epoch: u64) -> Option<u64>;
}

/// What a verifier will take from the trace, of a request that has no proof there yet.
pub(crate) struct Unproven {
    pub(crate) method: u8,
    pub(crate) public: Slot,
}

/// What an audit leaves.
pub(crate) struct Audited {
    /// For the close to reveal.
    pub(crate) blinding: NetBlinding,
    /// For the next audit: see [`ClosedEpoch::carried`].
    pub(crate) carried: Vec<u8>,
}

/// The arguments of [`driver`]. A backend takes them apart, and gives each of its own parts a few.
pub(crate) struct Setup<'a> {
    pub(crate) charter: &'a Charter,
    pub(crate) blinding_secret: &'a [u8; 32],
    pub(crate) closed: &'a ClosedEpoch,
    pub(crate) batch_wait: Duration,
    pub(crate) machine: &'a Arc<Machine>,
    pub(crate) store: &'a Arc<Store>,
    pub(crate) trace: &'a Arc<Trace>,
    pub(crate) jobs: &'a Arc<JobLimit>,
    pub(crate) counters: &'a Arc<Counters>,
    pub(crate) shutdown: &'a Shutdown,
}

/// The driver of the backend that the release in force names.
pub(crate) fn driver(setup: Setup<'_>) -> Result<Arc<dyn Driver>> {
    match setup.charter.release().backend() {
        Backend::Groth16 => Ok(Arc::new(groth16::Groth16::new(setup)?)),
        other => Err(crate::Error::Invalid(format!("no service runs on {other}"))),
    }
}
