//! A client for a dictionary. It checks every answer against the dictionary's id, and asks another
//! server if one is away, behind or lying.
//!
//! Start with [`Dictionary`], which reads. A [`Sender`] runs transactions. This module is for Sumac's own
//! crates, and may change in any release.

mod published;
mod reads;
mod records;
mod reply;
mod sender;
mod servers;

pub use published::entry;
pub use reads::{Dictionary, News, Proven};
pub use records::Record;
pub use reply::Reply;
pub use sender::{MAX_SENT, MAX_SENT_BYTES, Request, Sender};
pub use servers::Fault;
