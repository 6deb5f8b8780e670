//! A verdict as text, as JSON and as a page.

pub(crate) mod anchor;
mod charts;
mod finding;
mod fraud;
mod grounds;
mod judgement;
mod network;
pub(crate) mod page;
mod published;
mod tally;
pub(crate) mod warnings;

pub(crate) use anchor::Anchor;
pub(crate) use finding::{Finding, fault_json, torn_text};
pub(crate) use fraud::charge;
pub(crate) use judgement::{Basis, Judgement};
pub(crate) use network::NetworkReport;
pub(crate) use published::Published;
pub(crate) use tally::Tally;
