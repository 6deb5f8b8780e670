//! The experiments of GigaDORAM, on the vault: [`memory`], [`durable`] and [`curves`].
//!
//! A `trio` of child processes does all that is timed. Each is a `party`, and `protocol` has what it is
//! asked. Bytes and rounds are noted by a `meter` on a party's link, which sends nothing of its own.

pub(super) mod curves;
mod cycle;
pub(super) mod durable;
mod goals;
pub(super) mod memory;
mod meter;
mod party;
mod protocol;
mod replicas;
mod requests;
mod rounds;
mod slow_link;
mod trio;
mod workload;

pub(crate) use self::party::run_party;
