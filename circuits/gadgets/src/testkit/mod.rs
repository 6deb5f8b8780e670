//! Testing a program without keys or a server.

mod rehearsal;
mod sim;
mod soundness;

pub use sim::Sim;
