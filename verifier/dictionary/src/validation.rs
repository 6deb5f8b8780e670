//! Holding a block to every rule.

use crate::block::{Block, MAX_BLOCK_KEYS};
use crate::draft::Step;
use crate::header::Header;
use crate::machine::{Outcome, StateMachine};
use crate::rule::{Breach, Rule};
use crate::validator::Validator;

impl Validator {
    /// Checks the next block. It changes nothing: [`Self::advance`] takes the step.
    pub fn validate(&self, block: &Block, machine: &dyn StateMachine) -> Result<Step, Breach> {
        let header = &block.head.header;
        block.head.check(&self.genesis)?;
        // Anyone can hand on an honest block out of turn.
        let next = self.head().number() + 1;
        if header.number != next {
            let detail = format!("block {} came in the place of block {next}", header.number);
            return Err(Rule::Whole.broken(detail));
        }
        header.check_follows(&self.head().header)?;
        let body = block.body()?;

        let bundles = Vec::from_iter(body.transactions.iter().map(|it| &it.bundle));
        let keys: usize = bundles.iter().map(|bundle| bundle.weight()).sum();
        Rule::Form.require(
            keys <= MAX_BLOCK_KEYS,
            format_args!("the block has {keys} keys, above {MAX_BLOCK_KEYS}"),
        )?;
        if let Some((index, breach)) = self.screen(&[&bundles]).remove(0) {
            return Err(breach.at(index));
        }
        let mut draft = self.draft(machine);
        let runs = draft.foresee(&bundles);
        for (index, (claimed, run)) in body.transactions.iter().zip(runs).enumerate() {
            let outcome = draft.execute(&claimed.bundle, run);
            let checked = outcome.and_then(|outcome| check_outcome(outcome, &claimed.outcome));
            checked.map_err(|breach| breach.at(index))?;
        }

        let result = draft.finish(&body.buckets, header.body)?;
        let previous = header.previous;
        Rule::Resulting.require(
            *header
                == Header {
                    previous,
                    ..result.header
                },
            "its header names another state, or other receipts, than it leads to",
        )?;
        Ok(result.with(block.head))
    }
}

fn check_outcome(found: &Outcome, claimed: &Outcome) -> Result<(), Breach> {
    match found {
        Outcome::Undeclared => Rule::Declared.require(
            claimed == found,
            "it touches a key that it has not declared",
        ),
        _ => Rule::Executed.require(claimed == found, "the program gives it another outcome"),
    }
}
