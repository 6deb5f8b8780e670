//! The prover against the verifier as it is shipped.

mod common;

use rand::Rng;
use sumac_primitives::spartan::scalar_base;
use sumac_spartan::{Witness, check, commit, commit_scalar, prove};
use sumac_spartan_verifier::{Proof, Refusal, Statement, verify};

use self::common::{Case, SMALL, Size, seeded, shift};

/// The verifier's verdict, with which the prover's own check must agree.
fn verdict(case: &Case, proof: &Proof) -> Result<(), Refusal> {
    let verdict = verify(case.statement(), proof);
    assert_eq!(check(case.statement(), proof), verdict.is_ok());
    verdict
}

#[test]
fn honest_proofs_of_many_shapes_are_accepted() {
    for seed in 0..78 {
        let rng = &mut seeded(seed);
        let size = Size {
            instances: [1, 1, 2, 3, 4, 5, 9][rng.gen_range(0..7)],
            public: rng.gen_range(0..3),
            early: rng.gen_range(0..4),
            late: rng.gen_range(0..3),
            length: 1 << (seed % 13),
            rows: [0, 1, 2, 3, 8, 37][seed as usize % 6],
        };
        let case = Case::random(size, rng);
        assert_eq!(verdict(&case, &case.prove(seed)), Ok(()), "{seed} {size:?}");
    }
}

#[test]
fn a_false_total_gives_a_proof_that_fails() {
    let mut case = Case::random(SMALL, &mut seeded(0));
    shift(&mut case.total, scalar_base());
    assert_eq!(verdict(&case, &case.prove(1)), Err(Refusal::Equations));
}
