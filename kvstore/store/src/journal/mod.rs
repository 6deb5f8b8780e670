//! The journal: one file of checksummed entries for each epoch, and a head that says how far
//! they were acknowledged.
//!
//! A group of entries is synced, then the head is, and only then does anyone hear of them. So a
//! bad entry up to the head is damage, and one beyond it is a write that a crash tore. With a
//! single sync, the two could not be told apart in the last group.

mod append;
mod codec;
mod head;
mod read;

pub(crate) use append::{Appender, Queue};
pub(crate) use head::Head;
pub(crate) use read::Cursor;
pub use read::JournalReader;
