//! The client of a vault: three servers that keep a wallet's values, and cannot read them.
//!
//! Start with [`VaultFile::read`] and [`Vault::connect`]. `docs/vault-protocol.md` has the layouts.
//!
//! This module is internal to Sumac, and may change in any release.

mod disclosures;
mod file;
pub mod layout;
mod parties;
mod sealed;
mod values;

pub use disclosures::Disclosures;
pub use file::{CERTIFIED_NAME, MAX_RECORDS, Member, VaultFile};
pub use parties::{Parties, Settings, Standing, standings};
pub use sealed::MAX_VALUE_BYTES;
#[cfg(test)]
pub(crate) use sealed::Place;
pub use values::{Label, Vault};
