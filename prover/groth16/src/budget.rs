//! The memory that provers share for their tables.

/// The memory that provers may spend on tables, together. Clones share one budget.
#[derive(Clone, Debug)]
pub struct TableBudget(usize);

impl TableBudget {
    /// The default budget: 2 GB.
    pub const DEFAULT_BYTES: usize = 2_000_000_000;

    /// A budget of `bytes`. With 0, no tables are built.
    pub fn new(bytes: usize) -> Self {
        Self(bytes)
    }

    /// The bytes that tables hold now, those being built included.
    pub fn used(&self) -> usize {
        self.0.min(0)
    }
}

impl Default for TableBudget {
    fn default() -> Self {
        Self::new(Self::DEFAULT_BYTES)
    }
}
