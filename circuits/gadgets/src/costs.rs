//! What circuits cost.

use std::fmt;

/// The constraints of one method's batches, or of the audit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// For each request of a batch, or each record of an audit.
    pub each: usize,
    /// Once for each proof, whatever its size.
    pub fixed: usize,
}

/// The constraints that a program takes. Proving time is proportional to them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Costs {
    /// Each method's name and cost, in the program's order.
    pub methods: Vec<(String, Cost)>,
    /// The cost of the audit: of a mapper under Groth16, and of the scans under Spartan.
    pub audit: Cost,
}

impl Costs {
    /// The cost of the method with this name.
    pub fn method(&self, name: &str) -> Option<Cost> {
        self.methods
            .iter()
            .find(|(method, _)| method == name)
            .map(|(_, cost)| *cost)
    }
}

impl fmt::Display for Costs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<24} {:>10} {:>10}", "constraints", "each", "a proof")?;
        let methods = self
            .methods
            .iter()
            .map(|(name, cost)| (name.as_str(), cost));
        methods
            .chain([("(an audited record)", &self.audit)])
            .try_for_each(|(name, cost)| {
                writeln!(f, "{name:<24} {:>10} {:>10}", cost.each, cost.fixed)
            })
    }
}
