//! GigaDORAM: a memory that three parties keep on secret shares. As long as all three follow the
//! protocol and no two collude, none learns an address, a value, or whether an access writes.
//!
//! Start with [`Doram`], whose one call is [`Doram::access`]. Each of the three runs the same calls in
//! the same order, as a [`Party`] on a [`Link`]. The crate opens no file or connection.
//! `docs/vault-protocol.md` has the protocol, and the comments cite its clauses.
//!
//! This crate is internal to Sumac, and its API may change in any release.

mod cache;
mod cipher;
mod circuit;
mod cleansing;
mod cpu;
mod cuckoo;
mod error;
mod fault;
mod hierarchy;
mod link;
mod lookup;
mod pair;
mod party;
mod record;
mod shared;
mod shuffle;
mod table;
#[cfg(test)]
mod tests;

pub use cipher::Cipher;
pub use error::{Error, Result};
pub use hierarchy::{Doram, Params};
pub use link::{ChannelLink, Link, Peer, Step};
pub use party::Party;
pub use record::{Marked, record};
pub use shared::Shared;
