//! Sumac's operator: it admits requests over gRPC, executes them, proves them in batches, audits
//! the state and writes the trace.
//!
//! Start with `service.rs`: [`init`] makes a service's [`Folder`], [`Recovered::open`] reads it
//! after any stop or crash, and [`Recovered::start`] gives a running [`Service`]. A request then
//! moves one way: `grpc` → `admission` → the store's journal → `pipeline` → `trace`. The journal is
//! the truth, and everything after it can be done again with the same result.
//!
//! This crate is internal to Sumac and may change in any release: use `sumac-cli`.

mod admission;
mod control;
mod copies;
mod error;
mod folder;
mod governor;
mod grpc;
mod init;
mod journal;
mod key_file;
mod metrics;
mod options;
mod pipeline;
mod recovery;
mod replies;
mod sealed;
mod service;
mod shared;
mod status;
mod task;
mod trace;

pub use control::Control;
pub use copies::{Copied, MirrorChoice, RestoreOptions, back_up, restore};
pub use error::{Error, Result};
pub use folder::Folder;
pub use grpc::{Tls, Tokens};
#[cfg(feature = "preload")]
pub use init::preload_unproven;
pub use init::{InitOptions, init};
pub use key_file::{read_signing_key, write_signing_key};
pub use options::{Limits, Options};
pub use recovery::Recovered;
pub use service::Service;
pub use shared::Ending;
pub use status::{AuditStatus, Running, Status};
