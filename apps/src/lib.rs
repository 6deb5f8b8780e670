//! The programs that come with Sumac. Each is written on the public API of `sumac-circuits` alone,
//! so they double as examples: start with [`kv`], then [`ledger`], [`payments`], [`custody`] and
//! [`dark_pool`].

pub mod custody;
pub mod dark_pool;
pub mod kv;
pub mod ledger;
pub mod payments;

/// Every program of the `sumac` binary.
pub fn programs() -> Vec<sumac_circuits::Program> {
    vec![
        ledger::program(),
        payments::program(),
        dark_pool::program(),
        kv::program(),
        custody::program(),
    ]
}
