//! What users stored with a release opens in every later one.
//!
//! Each numbered folder beside this file was made by that release's own binaries, and never changes.
//! Each module says how its samples were made. Their secrets protect nothing, and their clock stood in
//! January 2025. They lack what a start makes again: sled, its seal and `endpoint`. A path that one
//! remembers lies under `/mnt/sumac-sample`, and the address of a registry or a witness has the port 0.

#[path = "../common/mod.rs"]
mod common;
#[path = "../operator/scratch.rs"]
mod scratch;

mod circuits;
mod dictionary;
mod first_copies;
mod first_service;
mod groth16;
mod old_binaries;
mod registry;
mod site;
mod spartan;
mod timed;
mod vault;
