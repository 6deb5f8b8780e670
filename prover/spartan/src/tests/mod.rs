//! Tests that need the prover's steps, or a verifier from which a safeguard is taken out.

#[path = "../../tests/common/mod.rs"]
mod common;
mod lies;
mod transcript;

use crate::verifier::{Proof, Statement};
use crate::{Witness, commit, commit_scalar, prove};
