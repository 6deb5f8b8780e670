//! The client against a server that fails and lies on cue.

mod api_example;
mod calls;
mod fuzz;
mod mock;
mod samples;
mod vectors;

pub(crate) use self::samples::{schema, wallet};
