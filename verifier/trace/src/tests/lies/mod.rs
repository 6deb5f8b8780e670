//! What a lying operator might write. Each lie is told with its rule taken out of the operator's
//! own chain, so the rest of the trace fits it.

mod audits;
mod genesis;
mod governance;
mod requests;
mod time;

use super::stand_in::Operator;
use crate::Rule;

/// What a verifier that lacks the rule makes of the lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Without {
    /// It accepts the trace through an audit that covers the lie.
    Audited,
    /// It accepts the trace, though no audit could follow.
    Unaudited,
    /// Another rule refuses it.
    FallsTo(Rule),
}

pub(super) struct Lie {
    pub(super) name: &'static str,
    pub(super) rule: Rule,
    pub(super) without: Without,
    /// Writes the trace, and returns the number of the entry that breaks the rule.
    pub(super) tell: fn(&mut Operator) -> u64,
}

impl Lie {
    fn or_else(self, without: Without) -> Self {
        Self { without, ..self }
    }
}

fn lie(name: &'static str, rule: Rule, tell: fn(&mut Operator) -> u64) -> Lie {
    Lie {
        name,
        rule,
        without: Without::Audited,
        tell,
    }
}

/// Audits what the operator has, and passes on the number of the lying entry.
fn then_audit(entry: u64, operator: &mut Operator) -> u64 {
    operator.audit();
    entry
}

pub(super) fn all_lies() -> Vec<Lie> {
    let groups = [
        genesis::lies,
        genesis::key_lies,
        requests::lies,
        requests::batch_lies,
        time::lies,
        audits::mapper_lies,
        audits::close_lies,
        governance::lies,
        governance::upgrade_lies,
    ];
    groups.iter().flat_map(|group| group()).collect()
}
