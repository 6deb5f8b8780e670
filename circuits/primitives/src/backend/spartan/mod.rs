//! The Spartan backend's primitives. Comments cite the clauses of `docs/spartan.md`.
//!
//! [`Point`] and [`R1cs`] are all that the argument knows of. The rest says which rows an epoch's
//! proofs must satisfy: start with [`Circuits::r1cs`], which a verifier and a prover both call.

mod bag;
mod circuit;
mod job;
mod moves;
mod part;
mod pedersen;
mod r1cs;
mod scan;

use sha2::{Digest, Sha512};

pub use self::bag::{Bag, Challenges, Seed};
pub use self::circuit::{Assignment, Circuit, Circuits, Term};
pub use self::job::{Inputs, Job, Statement};
pub use self::moves::{Move, SPLITS, STAMP_BITS, Split, output_of, request_moves};
pub use self::part::{Part, Shape, request_inputs};
pub use self::pedersen::{MAX_LENGTH, Point, blinding_base, commit, generators, scalar_base};
pub use self::r1cs::{Form, Instance, Place, R1cs};
pub use self::scan::scan_wires;
use crate::field::field_from_wide;
use crate::hash::labels;
use crate::{Blinding, Fr, field_to_bytes};

/// What hides the packed `response` to the request with this `id`, whose own blinding is `r`. A
/// request that runs again after a crash may get another response, and then another blinding
/// (clause C2).
pub fn response_blinding(r: Blinding, id: &[u8; 32], response: &[Fr]) -> Fr {
    let mut hash = Sha512::new_with_prefix(labels::RESPONSE_BLINDING)
        .chain_update(r.to_bytes())
        .chain_update(id);
    for block in response {
        hash.update(field_to_bytes(*block));
    }
    field_from_wide(&hash.finalize().into())
}
