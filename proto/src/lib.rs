//! Sumac's gRPC services and messages, generated from the `.proto` files under `sumac/`. Start
//! with `sumac/v1/service.proto`.
//!
//! The `.proto` files are a stable interface. This crate's Rust API is internal to Sumac and may
//! change in any release: use `sumac-client`.

mod refusal;

use std::fmt;

pub use generated::sumac::*;
pub use refusal::{Origin, Refusal};

#[allow(missing_docs, unreachable_pub, clippy::all, rustdoc::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/packages.rs"));
}

/// The encoded `FileDescriptorSet` of all `.proto` files, for gRPC reflection.
pub const DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

impl fmt::Debug for v1::SubmitRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SubmitRequest").finish_non_exhaustive()
    }
}

impl fmt::Debug for v1::SubmitReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SubmitReply")
            .field("seq", &self.seq)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for v1::ReadRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadRequest").finish_non_exhaustive()
    }
}

impl fmt::Debug for v1::ReadReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadReply").finish_non_exhaustive()
    }
}

impl fmt::Debug for vault::v1::AccessRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AccessRequest").finish_non_exhaustive()
    }
}

impl fmt::Debug for vault::v1::AccessReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AccessReply").finish_non_exhaustive()
    }
}
