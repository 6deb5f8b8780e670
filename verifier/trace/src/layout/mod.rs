//! Every byte layout that is signed, hashed or stored in a trace. `docs/trace.md` draws them.

pub(crate) mod amendment;
pub(crate) mod attestation;
pub(crate) mod close;
pub(crate) mod disclosure;
pub(crate) mod entry;
pub(crate) mod genesis;
pub(crate) mod hash;
pub(crate) mod inclusion;
pub(crate) mod invalid;
pub(crate) mod key;
pub(crate) mod label;
pub(crate) mod primitives;
pub(crate) mod proposal;
pub(crate) mod receipt;
pub(crate) mod release;
pub(crate) mod request;
pub(crate) mod wire;
