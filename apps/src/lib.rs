//! The programs that come with Sumac. Each is written on the public API of `sumac-circuits` alone,
//! so they double as examples: start with [`kv`], then [`ledger`].

pub mod kv;
pub mod ledger;

/// Every program of the `sumac` binary.
pub fn programs() -> Vec<sumac_circuits::Program> {
    vec![ledger::program(), kv::program()]
}
