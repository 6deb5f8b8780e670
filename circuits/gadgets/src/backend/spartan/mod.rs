//! The Spartan backend's circuits: one for each method, the open and the drop. A verifier adds the
//! rows of their moves, and builds the scans' by itself. Comments cite `docs/spartan.md`.

mod checker;
mod compile;
mod method;
mod split;
mod state;
mod synthesizer;
#[cfg(test)]
pub(super) mod tests;

pub(super) use self::checker::BagChecker;
pub use self::state::{Changes, Splits, State};
pub use self::synthesizer::Synthesizer;
