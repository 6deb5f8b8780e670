//! The whole service under faults, kills and overload, and its backups and mirror.
//! `docs/recovery.md` lists the variables that make these runs longer.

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
mod run;
mod site;
mod stages;
mod stand_in;

/// A count from the environment.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}
