//! The Spartan backend: its circuits in a release, its entries, and the rules of its epochs.
//! `docs/spartan.md` says why they suffice. Start with `audit`.

pub(crate) mod audit;
pub(crate) mod circuits;
pub(crate) mod claim;
pub(crate) mod entry;
pub(crate) mod held;
