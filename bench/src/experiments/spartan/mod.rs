//! The experiments that ask other questions of the Spartan backend than of Groth16.

pub(super) mod audit;
pub(super) mod disclosures;
pub(super) mod overload;
pub(super) mod prover;
pub(super) mod transfers;
