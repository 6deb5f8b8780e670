//! The prover of the zero-knowledge argument that `sumac-spartan-verifier` checks, and fast Pedersen
//! commitments. It knows nothing of state machines.
//!
//! Start with [`prove`], whose steps are clauses A3 to A6 of `docs/spartan.md`. No table is padded
//! and zeros are skipped, so a proof's time depends on its witness. The work runs on the current
//! rayon pool, and the tables of generators are built on first use.
//!
//! This crate is internal to Sumac, and its API may change in any release.

mod channel;
mod columns;
mod commit;
mod groups;
mod opening;
mod product;
mod prove;
mod rows;
mod table;
#[cfg(test)]
mod tests;
mod witness;

// The unit tests take the verifier's checks out one by one, which only a test build of it allows.
#[cfg(test)]
#[allow(unreachable_pub, unused_imports)]
#[path = "../../../verifier/spartan/src/lib.rs"]
mod verifier;
#[cfg(not(test))]
use sumac_spartan_verifier as verifier;

pub use self::commit::{blind_all, check, commit, commit_all, commit_scalar, commit_sparse};
pub use self::prove::prove;
pub use self::witness::Witness;
