//! What a run knows of a table.

use sumac_primitives::{Layout, TableSchema};

use crate::mistake::{Line, Mistake};

/// A table, without its Rust types.
#[derive(Clone)]
pub(crate) struct TableInfo {
    pub(crate) tag: u8,
    pub(crate) line: Line,
    pub(crate) schema: TableSchema,
    pub(crate) key_widths: Vec<u32>,
    pub(crate) value_widths: Vec<u32>,
}

impl TableInfo {
    /// The mistake of giving one tag to this table and to `other`, if it was made.
    pub(crate) fn clash(&self, other: &Self) -> Option<Mistake> {
        (self.tag == other.tag && (self.line != other.line || self.schema != other.schema)).then(
            || {
                let message = format!(
                    "the table at {} already has the tag {}",
                    self.line, self.tag
                );
                Mistake::new(other.line, message)
            },
        )
    }

    /// Checks the tag, and the sizes of key and value.
    pub(crate) fn check(&self) -> Result<Layout, Mistake> {
        Layout::of(std::slice::from_ref(&self.schema))
            .map_err(|error| Mistake::new(self.line, error))
    }
}
