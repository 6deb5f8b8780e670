//! What each backend adds to a method's body, to make circuits of it and to audit the state.

pub(crate) mod groth16;

use std::panic::{RefUnwindSafe, UnwindSafe};

use sumac_primitives::{Backend, ExecutedRequest, Fr, Record, Suite};

use crate::{Costs, Mistake, Program, machine::Machine};

/// Evaluates a backend's circuits where a service would prove them, and so needs no keys.
pub(crate) trait Checker: Send + Sync + UnwindSafe + RefUnwindSafe {
    /// What the program's circuits cost.
    fn costs(&self, machine: &Machine) -> Costs;

    /// Checks the next request of the epoch. A mistake changes nothing.
    fn request(
        &mut self,
        machine: &Machine,
        method: u8,
        params: &[Fr],
        request: &ExecutedRequest,
    ) -> Result<(), Mistake>;

    /// Checks the audit that ends the epoch, over all records by rising key.
    fn audit(&mut self, machine: &Machine, records: &[Record]) -> Result<(), Mistake>;
}

/// The checker of a service that has no records yet.
pub(crate) fn checker(backend: Backend) -> Box<dyn Checker> {
    match backend {
        Backend::Groth16 => Box::new(groth16::DigestChecker::default()),
    }
}

impl Program {
    /// What each method and the audit cost, or the first mistake that shows without a request.
    pub fn costs(&self, suite: Suite) -> Result<Costs, Mistake> {
        Ok(checker(Backend::default()).costs(&Machine::new(self, suite)?))
    }
}
