//! The rules that differ from one backend to the next: what its proofs must show, and when an
//! epoch's audit is complete. Every other rule is the [`Chain`](crate::chain::Chain)'s.

pub(crate) mod groth16;

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};

use sumac_primitives::Backend;

use self::groth16::claim::Claim;
use crate::backlog::Backlog;
use crate::charter::Charter;
use crate::epochs::Epochs;
use crate::layout::close::NetBlinding;
use crate::layout::entry::Entry;
use crate::layout::wire::{Reader, Writer};
use crate::rule::Violation;

/// A backend's part of a chain. A call that breaks a rule changes nothing.
pub(crate) trait Audit: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    /// The running epoch's requests end here.
    fn cut(&mut self);

    /// Takes an entry with a proof, and the requests that it covers. Returns what it must show.
    fn prove(
        &mut self,
        entry: &Entry,
        charter: &Charter,
        epochs: &Epochs,
        backlog: &mut Backlog,
    ) -> Result<Claim, Violation>;

    /// How many proofs of the state follow the open cut.
    fn proofs(&self) -> u64;

    /// Checks the equation of the open audit, whose requests are all proven.
    fn close(&mut self, epoch: u64, blinding: NetBlinding) -> Result<(), Violation>;

    /// Writes the end of a saved chain, in which this state and `epochs` lie mixed.
    fn save(&self, epochs: &Epochs, out: Writer) -> Writer;

    /// Reads what [`Self::save`] wrote.
    fn load(&mut self, input: &mut Reader<'_>) -> Result<Epochs, Violation>;

    fn boxed_clone(&self) -> Box<dyn Audit>;
}

/// The state of a service that has no records yet.
pub(crate) fn audit(backend: Backend) -> Box<dyn Audit> {
    match backend {
        Backend::Groth16 => Box::new(groth16::audit::DigestAudit::default()),
    }
}

impl Clone for Box<dyn Audit> {
    fn clone(&self) -> Self {
        self.boxed_clone()
    }
}
