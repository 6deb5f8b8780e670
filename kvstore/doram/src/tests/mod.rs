//! The crate's tests. All are seeded, and run the three parties as threads.
//!
//! `harness` runs any step of the protocol and taps the `wire`, and `scenario` runs a whole memory. A
//! check of privacy gives a `verdict`, which must be clean for the honest code, and must name the right
//! leak once a fault is planted.

mod harness;
mod scenario;
mod verdict;
mod wire;

mod agreement;
mod ciphers;
mod clauses;
mod cleansing;
mod placement;
mod shuffle;
mod traps;
