//! What each backend adds to a method's body, to make circuits of it and to audit the state.

mod binding;
pub(crate) mod groth16;
#[cfg(test)]
mod liar;
pub(crate) mod spartan;

use std::panic::{RefUnwindSafe, UnwindSafe};

use sumac_primitives::{Backend, ExecutedRequest, Fr, Record, Suite};

use crate::{Costs, Mistake, Program, machine::Machine};

/// Evaluates a backend's circuits where a service would prove them, and so needs no keys.
pub(crate) trait Checker: Send + Sync + UnwindSafe + RefUnwindSafe {
    /// What the program's circuits cost.
    fn costs(&self, machine: &Machine) -> Costs;

    /// Checks the next request of the epoch. `cells` are [its execution's](crate::request::Execution::cells).
    /// A mistake changes nothing.
    fn request(
        &mut self,
        machine: &Machine,
        method: u8,
        params: &[Fr],
        request: &ExecutedRequest,
        cells: &[u32],
    ) -> Result<(), Mistake>;

    /// Checks the audit that ends the epoch, over all records by rising key.
    fn audit(&mut self, machine: &Machine, records: &[Record]) -> Result<(), Mistake>;

    /// Goes on, just after an audit, with the circuits of a program that has the same layout. A
    /// mistake changes nothing.
    fn upgrade(&mut self, machine: &Machine) -> Result<(), Mistake>;
}

/// The checker of a service that has no records yet.
#[deny(clippy::wildcard_enum_match_arm)]
pub(crate) fn checker(backend: Backend, machine: &Machine) -> Result<Box<dyn Checker>, Mistake> {
    Ok(match backend {
        Backend::Groth16 => Box::new(groth16::DigestChecker::default()),
        Backend::Spartan => Box::new(spartan::BagChecker::new(machine)?),
        _ => unreachable!("every backend has a checker"),
    })
}

impl Program {
    /// What each method and the audit cost, or the first mistake that shows without a request.
    pub fn costs(&self, suite: Suite) -> Result<Costs, Mistake> {
        self.costs_with_backend(suite, Backend::default())
    }

    /// Like [`Self::costs`], under a chosen backend.
    pub fn costs_with_backend(&self, suite: Suite, backend: Backend) -> Result<Costs, Mistake> {
        let machine = Machine::new(self, suite)?;
        Ok(checker(backend, &machine)?.costs(&machine))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{groth16, spartan};
    use crate::check::Check;

    #[test]
    fn every_check_has_a_lie_that_only_it_refuses() {
        let lists = [
            groth16::tests::batch::CHECKS,
            groth16::tests::mapper::CHECKS,
            groth16::tests::values::CHECKS,
            spartan::tests::lies::CHECKS,
        ];
        let covered = BTreeSet::from_iter(lists.into_iter().flatten());
        assert_eq!(covered, BTreeSet::from_iter(Check::ALL));
    }
}
