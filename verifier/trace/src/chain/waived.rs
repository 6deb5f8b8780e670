//! For tests: what a chain would do without the rules that demand a method, a circuit or an open
//! cut. The real one has no way to go on without these.

use super::Chain;
use crate::backend::Claim;
use crate::backend::groth16::entry::Batch;
use crate::layout::entry::Entry;
use crate::rule::waiver::is_waived;
use crate::rule::{Rule, Violation};

impl Chain {
    pub(super) fn take_if_waived(
        &mut self,
        entry: &Entry,
        violation: Violation,
    ) -> Result<Option<Claim>, Violation> {
        match (violation.rule(), entry) {
            (rule, _) if !is_waived(rule) => return Err(violation),
            // Nobody has to prove the request.
            (Rule::Method, Entry::Request(executed)) => self.count(executed),
            // The batch counts, and there is no key to check its proof with.
            (Rule::KnownCircuit, Entry::Batch(batch)) => {
                let size = self.charter.release().circuits()[0].id.size();
                self.take(&Entry::Batch(Batch {
                    size,
                    ..batch.clone()
                }))?;
            }
            (Rule::OpenCut, _) => {}
            _ => return Err(violation),
        }
        Ok(None)
    }
}
