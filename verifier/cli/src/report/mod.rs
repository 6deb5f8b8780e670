//! A verdict as text, as JSON and as a page.

mod charts;
mod finding;
pub(crate) mod page;
mod published;
mod tally;
pub(crate) mod warnings;

pub(crate) use finding::{Finding, fault_json, torn_text};
pub(crate) use published::{Published, tag_text};
pub(crate) use tally::Tally;
