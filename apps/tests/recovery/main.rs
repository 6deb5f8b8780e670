//! The whole service under faults, kills and overload, and its backups and mirror.
//! `docs/recovery.md` lists the variables that make these runs longer.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod book;
mod copies;
mod damage;
mod decay;
mod faults;
mod ledger;
mod overload;
mod processes;
mod prover;
mod replay;
mod run;
mod site;
mod stages;
mod stand_in;

/// A count from the environment.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

/// The same, by default `groth16` or `spartan`. Spartan's proofs are all real, and so take longer.
fn count(name: &str, backend: common::Backend, groth16: u64, spartan: u64) -> u64 {
    let is_spartan = backend == common::Backend::Spartan;
    setting(name, if is_spartan { spartan } else { groth16 })
}
