//! The three servers of Sumac's vault. `sumac-doram` has the memory that they keep, and `sumac-client`
//! the layout of a request.
//!
//! [`init`] makes their [`Folder`]s, and [`Server`] serves one. Start reading there, in `server.rs`. It
//! gathers [`Links`] to the other two, restores a [`Replica`] with them, and runs the batches that the
//! `queue` agrees on, until a link or the disk fails. Then it starts over.
//!
//! This crate is internal to Sumac and may change in any release: use `sumac-cli`.

mod batch;
mod choice;
mod error;
mod fault;
mod folder;
mod frames;
mod generations;
mod grpc;
mod links;
mod polling;
mod queue;
mod rations;
mod replica;
mod restart;
mod server;
mod socket;
mod standing;
#[cfg(test)]
mod tests;

pub use error::{Error, Result};
pub use folder::{
    DATA_FOLDER, DEFAULT_MAX_RECORDS, Folder, PARTY_FILE, VAULT_FILE, assemble, init, make_key,
};
pub use links::{Links, Missing};
pub use replica::{Answers, Replica};
pub use restart::Settings;
pub use server::{Options, Server};
pub use socket::TlsLink;
pub use sumac_doram::Cipher;
