//! The checks of a transaction that do not depend on those before it in its block. They run on all
//! cores, with signatures and openings in batches.

use rayon::prelude::*;
use sumac_trace::internal::all_signed;

use crate::kzg::Opening;
use crate::rule::{Breach, Rule};
use crate::transaction::Bundle;
use crate::validator::Validator;

const SIGNATURES_PER_TASK: usize = 256;

/// The first bundle of a list that is at fault: its index, and how.
type Fault = (usize, Breach);

impl Validator {
    /// For each list of bundles, the first that cannot be in the next block, wherever it stands there.
    /// Honest lists share one pairing, and a fault is found by halving.
    pub fn screen(&self, lists: &[&[&Bundle]]) -> Vec<Option<Fault>> {
        match (lists, self.screen_together(&lists.concat())) {
            (_, Ok(())) => vec![None; lists.len()],
            ([list], Err(breach)) => vec![Some(self.first_fault(list, breach))],
            (_, Err(_)) => {
                let (first, second) = lists.split_at(lists.len() / 2);
                [self.screen(first), self.screen(second)].concat()
            }
        }
    }

    /// `breach` is that of all the bundles together.
    fn first_fault(&self, bundles: &[&Bundle], breach: Breach) -> Fault {
        if bundles.len() <= 1 {
            return (0, breach);
        }
        let (first, second) = bundles.split_at(bundles.len() / 2);
        match self.screen_together(first) {
            Err(breach) => self.first_fault(first, breach),
            // Then the breach lies in the second half.
            Ok(()) => {
                let (index, breach) = self.first_fault(second, breach);
                (first.len() + index, breach)
            }
        }
    }

    /// The breach is that of some bundle, and if there is only one, of the first rule that it breaks.
    fn screen_together(&self, bundles: &[&Bundle]) -> Result<(), Breach> {
        let openings = bundles.par_iter().map(|bundle| self.openings(bundle));
        let openings = openings.collect::<Result<Vec<_>, _>>()?.concat();
        let are_signed = bundles.par_chunks(SIGNATURES_PER_TASK).all(|some| {
            let transactions = some.iter().map(|bundle| bundle.transaction());
            all_signed(transactions.map(|it| it.signature_parts(self.genesis.id())))
        });
        Rule::Authorized.require(are_signed, "its caller has not signed it")?;
        Rule::Opens.require(
            self.genesis.kzg().verify_all(&openings),
            "a context's slot was not in its bucket",
        )
    }

    /// Checks what is cheap to check, and returns what the contexts claim.
    fn openings(&self, bundle: &Bundle) -> Result<Vec<Opening>, Breach> {
        let (last, window) = (self.head().number(), self.genesis.window());
        let expiry = bundle.transaction().terms.expiry;
        Rule::Timely.require(
            (last + 1..=last + window).contains(&expiry),
            format_args!(
                "its expiry is block {expiry}, and the next block is {}",
                last + 1
            ),
        )?;
        let each = bundle.contexts().map(|(ask, context)| {
            let version = context.version;
            context.check_relevant(&ask)?;
            Rule::Recent.require(
                (last.saturating_sub(window)..=last).contains(&version),
                format_args!("a context is of version {version}, and the last block is {last}"),
            )?;
            let commitment = self.commitment(context.position / self.genesis.width(), version);
            Ok(context.opening(commitment, self.genesis.kzg().width()))
        });
        each.collect()
    }
}
