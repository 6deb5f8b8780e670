//! The processes of Sumac's dictionary: the sequencer, archives and validators. `sumac-dictionary` has
//! the layouts and the rules.
//!
//! [`init`] makes a [`Folder`], and [`Server`] serves it. Start reading there, in `server.rs`. Blocks come
//! from the `sequencer` or from a `follower`, and either puts them into an [`Archive`], from which `grpc`
//! answers. A [`Stateless`] validator follows in the same way, and keeps no archive.
//!
//! This crate is internal to Sumac and may change in any release: use `sumac-cli`.

mod archive;
mod check;
mod error;
mod folder;
mod follower;
mod grpc;
mod options;
mod program;
mod publisher;
mod sequencer;
mod server;
mod share;
mod stateless;

pub use archive::{Archive, Opener};
pub use check::check;
pub use error::{AFTER_DAMAGE, Error, Result};
pub use folder::{Folder, InitOptions, init};
pub use options::{ArchiveOptions, Options, SequencerOptions};
pub use program::Runner;
pub use server::Server;
pub use share::Share;
pub use stateless::Stateless;
