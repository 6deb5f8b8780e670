//! Sumac's registry server, and its replaying witness. `sumac-registry` has the layouts and the
//! rules.
//!
//! [`init`] makes a [`Folder`], and [`Registry::start`] serves it. Start reading there, in
//! `registry.rs`, which builds every part. An update then moves one way: `grpc` → `admission` → the
//! store's journal → `committer` → `archive` → `cosigning`. The journal is the truth, and all else is
//! made again from it at each start.
//!
//! This crate is internal to Sumac and may change in any release: use `sumac-cli`.

mod admission;
mod archive;
mod book;
mod committer;
mod copies;
mod cosigning;
mod error;
mod folder;
mod grpc;
mod identity;
mod options;
mod pages;
mod registry;
mod tiles;
mod witness;
mod witness_client;

pub use copies::{back_up, check, restore};
pub use error::{Error, Result};
pub use folder::{Folder, Origin, Status, init};
pub use options::{Limits, Options};
pub use registry::Registry;
pub use witness::{Witness, WitnessOptions};
