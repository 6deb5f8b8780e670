use ark_ff::AdditiveGroup;
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use rayon::prelude::*;
use sumac_msm::Cpu;

use super::*;
use crate::{KeyError, ProveError};

#[test]
fn the_same_randomness_gives_the_proof_of_arkworks() {
    // Empty, tiny, a full domain, one row more, and large enough for the parallel FFT.
    for (constraints, public_inputs) in [(0, 0), (1, 0), (61, 2), (62, 2), (2100, 5)] {
        let sample = Sample::new(constraints, public_inputs);
        let theirs = sample.arkworks_key();
        let raw = Groth16::<Bn254>::create_proof_with_reduction_no_zk(&sample, &theirs).unwrap();
        let expected = Groth16::<Bn254>::rerandomize_proof(&theirs.vk, &raw, &mut seeded(7));

        let key = sample.key();
        assert_eq!(key.verifying_key(), &theirs.vk);
        for cpu in Cpu::all() {
            let budget = TableBudget::default();
            let prover = Prover::for_cpu(sample.r1cs(), key.clone(), &budget, cpu).unwrap();
            let prove = || prover.prove(&sample.witness, &mut seeded(7)).unwrap();
            assert_eq!(prove(), expected, "{constraints} constraints, {cpu:?}");
            assert!(prover.build_tables());
            assert_eq!(
                prove(),
                expected,
                "{constraints} constraints, {cpu:?}, tables"
            );
            assert!(sample.verifies(&prover, &expected));
        }
    }
}

#[test]
fn h_is_the_odd_half_of_the_doubled_lagrange_basis_as_in_snarkjs() {
    let mut rng = seeded(Sample::KEY_SEED);
    let [_, _, _, delta, tau] = [(); 5].map(|()| Fr::rand(&mut rng));
    let key = Sample::new(10, 1).key();
    let doubled = Radix2EvaluationDomain::<Fr>::new(2 * key.h.len()).unwrap();
    let basis = doubled.evaluate_all_lagrange_coefficients(tau);
    for (index, point) in key.h.iter().enumerate() {
        assert_eq!(
            *point,
            G1Projective::generator() * (basis[2 * index + 1] / delta)
        );
    }
}

#[test]
fn two_proofs_of_one_witness_share_no_point() {
    let sample = Sample::new(8, 1);
    let prover = sample.prover(&TableBudget::new(0));
    let [first, second] =
        [1, 2].map(|seed| prover.prove(&sample.witness, &mut seeded(seed)).unwrap());
    assert!(first.a != second.a && first.b != second.b && first.c != second.c);
    assert!(sample.verifies(&prover, &first) && sample.verifies(&prover, &second));
}

#[test]
fn a_bad_witness_is_an_error() {
    let sample = Sample::new(8, 1);
    let prover = sample.prover(&TableBudget::new(0));
    let error = |witness: &[Fr]| prover.prove(witness, &mut seeded(0)).unwrap_err();
    let with = |wire: usize, value| {
        let mut witness = sample.witness.clone();
        witness[wire] = value;
        error(&witness)
    };
    assert_eq!(
        error(&[]),
        ProveError::WitnessLength {
            expected: 11,
            found: 0
        }
    );
    assert_eq!(with(0, Fr::ZERO), ProveError::MissingConstant);
    for row in 0..8 {
        assert_eq!(with(3 + row, Fr::from(2)), ProveError::Unsatisfied { row });
    }
}

#[test]
fn a_key_of_another_circuit_is_refused() {
    let result = Prover::new(
        Sample::new(8, 1).r1cs(),
        Sample::new(9, 1).key(),
        &TableBudget::new(0),
    );
    assert!(matches!(result, Err(KeyError::WrongCircuit(_))));
}

#[test]
fn only_wires_that_a_constraint_holds_to_0_or_1_count_as_bits() {
    let is_bit = |sides: [&[(i64, usize)]; 3]| {
        let row =
            |side: &[(i64, usize)]| vec![side.iter().map(|&(k, w)| (Fr::from(k), w)).collect()];
        R1cs::new(0, 3, sides.map(row)).unwrap().bit_wires()[1]
    };
    assert!(is_bit([&[(1, 0), (-1, 1)], &[(1, 1)], &[]]));
    assert!(is_bit([&[(1, 1)], &[(1, 1)], &[(1, 1)]]));
    assert!(
        !is_bit([&[(1, 1)], &[(1, 0)], &[(1, 1)]]),
        "holds for any value"
    );
    assert!(!is_bit([&[(2, 0), (-1, 1)], &[(1, 1)], &[]]), "0 or 2");
    assert!(!is_bit([&[(1, 1)], &[(1, 1)], &[(1, 0)]]), "1 or -1");
    assert!(
        !is_bit([&[(1, 0), (-1, 1)], &[(1, 1)], &[(1, 2)]]),
        "defines another wire"
    );
}

#[test]
fn proofs_and_table_builds_share_a_pool() {
    let sample = Sample::new(200, 1);
    for threads in [1, 3] {
        let budget = TableBudget::default();
        let prover = sample.prover(&budget);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let job = |seed: u64| {
            assert!(seed % 4 != 3 || prover.build_tables());
            sample.verifies(
                &prover,
                &prover.prove(&sample.witness, &mut seeded(seed)).unwrap(),
            )
        };
        assert!(pool.install(|| (0..12).into_par_iter().all(job)));
        assert_eq!(budget.used(), prover.table_bytes());
    }
}
