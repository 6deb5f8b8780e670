//! Sumac's operator: it admits requests over gRPC, executes them, proves them in batches, audits
//! the state and writes the trace.
//!
//! [`init`] makes a service's [`Folder`], [`Recovered::open`] reads it after any stop or crash, and
//! [`Recovered::start`] gives a running [`Service`]. Start reading there, in `service/`, which
//! builds every part. A request then moves one way: `grpc` → `admission` → the store's journal →
//! `pipeline` → `backend` → `trace`. The journal is the truth, and everything after it can be done
//! again with the same result.
//!
//! This crate is internal to Sumac and may change in any release: use `sumac-cli`.

mod admission;
mod backend;
mod check;
mod checksummed;
mod clock;
mod closed;
mod control;
mod copies;
mod counters;
mod damage;
mod error;
mod folder;
mod governor;
mod grpc;
mod history;
mod identity;
mod inclusion;
mod init;
mod jobs;
mod journal;
mod key_file;
mod memory;
mod monitor;
mod moves;
mod options;
mod pipeline;
mod prf;
mod proving_keys;
mod publishing;
mod reads;
mod recovery;
mod replies;
mod role;
mod scrub;
mod segment;
mod service;
mod state;
mod status;
mod supervisor;
mod task;
mod trace;
mod view;

pub use check::check_folder;
pub use clock::ClockJump;
pub use control::{Control, Paused};
pub use copies::{BackupOptions, Copied, RestoreOptions, back_up, restore};
pub use damage::{Damage, Remedy, damage_in};
pub use error::{Error, Result};
pub use folder::Folder;
pub use history::{Log, Logged};
#[cfg(feature = "preload")]
pub use init::preload_unproven;
pub use init::{InitOptions, init};
pub use key_file::{read_signing_key, write_signing_key};
pub use memory::share_freed_memory;
pub use options::{
    AuditInterval, HistoryChoice, Limits, MAX_GOVERNOR_WAIT, MirrorChoice, Options, RegistryAccess,
    RegistryChoice, RegistryLink,
};
pub use publishing::Appointment;
pub use recovery::Recovered;
pub use service::Service;
pub use state::{Records, Row};
pub use status::{AuditStatus, Publication, Running, State, Status};
pub use supervisor::Ending;
pub use trace::read_charter;
