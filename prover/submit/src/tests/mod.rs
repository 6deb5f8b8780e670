//! Request files against damage, and submissions against a server that fails on cue.

mod fuzz;
#[path = "../../../../verifier/client/src/tests/mock.rs"]
#[allow(dead_code, reason = "the client's own tests use the rest")]
mod mock;
#[path = "../../../../verifier/client/src/tests/samples.rs"]
mod samples;
mod submissions;

pub(crate) use self::samples::{schema, wallet};
