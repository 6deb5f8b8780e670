//! What a reader gets from a registry that breaks a rule.

use crate::evidence::Evidence;
use crate::rule::Rule;

/// A rule, and how a registry's answer breaks it. Without [evidence](Self::evidence), whoever
/// passed the answer on may have made it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{detail} (rule {rule})")]
pub struct Breach {
    rule: Rule,
    detail: String,
    evidence: Option<Box<Evidence>>,
    pub(crate) is_stale: bool,
    pub(crate) suspects: Vec<crate::EntryId>,
}

impl Breach {
    pub(crate) fn new(rule: Rule, detail: impl ToString) -> Self {
        Self {
            rule,
            detail: detail.to_string(),
            evidence: None,
            is_stale: false,
            suspects: Vec::new(),
        }
    }

    /// Adds what shows the breach to anyone.
    #[doc(hidden)]
    #[must_use]
    pub fn shown_by(mut self, evidence: Option<Evidence>) -> Self {
        self.evidence = evidence.map(Box::new);
        self
    }

    /// The rule that is broken.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// What is wrong.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// What shows the breach to anyone, if the registry has signed it.
    pub fn evidence(&self) -> Option<&Evidence> {
        self.evidence.as_deref()
    }

    /// Whether only the witnesses' timestamps fail, as they also do while witnesses are down.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    /// After a replay: the entries whose reading may give evidence.
    #[doc(hidden)]
    pub fn suspects(&self) -> &[crate::EntryId] {
        &self.suspects
    }
}

/// Refuses, unless `rule` holds.
pub(crate) fn require(rule: Rule, holds: bool, detail: impl ToString) -> Result<(), Breach> {
    (rule.passes(holds).then_some(())).ok_or_else(|| Breach::new(rule, detail))
}
