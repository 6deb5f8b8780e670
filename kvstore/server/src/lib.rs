//! What all of Sumac's servers share: the listener, TLS, tokens, limits, health and metrics. It knows
//! nothing of what they serve.
//!
//! Start with [`Listener`], which binds as [`Options`] say and serves a gRPC service until a token is
//! cancelled. [`limits`] holds what an operator cannot set.
//!
//! This crate is internal to Sumac, and its API may change in any release.

mod access;
mod browsers;
mod calls;
mod connections;
mod error;
pub mod limits;
mod listener;
pub mod metrics;
mod options;
mod peers;
mod rate;
mod tasks;
mod web;

pub use access::{Tls, Tokens};
pub use browsers::WebOrigin;
pub use calls::{Readiness, Submitter, Submitters};
pub use connections::Diversion;
pub use error::{Error, Result};
pub use listener::Listener;
pub use options::Options;
pub use peers::keep_connection;
pub use rate::RateLimit;
pub use tasks::{Tasks, blocking, blocking_in_turn};
pub use web::{Web, plain_text};
