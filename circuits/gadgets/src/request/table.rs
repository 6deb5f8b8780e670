//! What a run knows of a table.

use sumac_primitives::{Layout, TableSchema};

use crate::mistake::{Line, Mistake};

const MAX_NAME_BYTES: usize = 64;

/// A table, without its Rust types.
#[derive(Clone)]
pub(crate) struct TableInfo {
    pub(crate) tag: u8,
    pub(crate) name: Option<&'static str>,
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

    /// Checks its name, which none of the `earlier` tables may have. A name cannot pass for a tag.
    pub(crate) fn check_name(&self, earlier: &[Self]) -> Result<(), Mistake> {
        let Some(name) = self.name else {
            return Ok(());
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        let message = if name.len() > MAX_NAME_BYTES
            || !name.starts_with(|c: char| c.is_ascii_alphabetic())
            || !name.chars().all(is_plain)
        {
            format!(
                "a table's name starts with a letter, and has up to {MAX_NAME_BYTES} ASCII \
                 letters, digits, _ or -"
            )
        } else if let Some(other) = earlier.iter().find(|other| other.name == self.name) {
            format!("the table at {} already has the name `{name}`", other.line)
        } else {
            return Ok(());
        };
        Err(Mistake::new(self.line, message))
    }

    /// Checks the tag, and the sizes of key and value.
    pub(crate) fn check(&self) -> Result<Layout, Mistake> {
        Layout::of(std::slice::from_ref(&self.schema))
            .map_err(|error| Mistake::new(self.line, error))
    }
}
