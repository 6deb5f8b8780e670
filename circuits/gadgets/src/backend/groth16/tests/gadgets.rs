//! The gadgets against their native forms, and their costs.

use std::panic::Location;

use ark_ec::CurveGroup;
use ark_ff::UniformRand;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sumac_primitives::{Fr, Suite, groth16::elligator::Image, hash::Domain};

use crate::{
    backend::groth16::curve::Point,
    builder::{self, Lies, Mode},
    check::WireKind,
    gadgets::{Bit, Hasher, Wire},
};

/// Runs a gadget on private wires, checks its rows, and returns its result and their number.
fn run<T>(inputs: &[Fr], gadget: impl FnOnce(&[Wire]) -> T) -> (T, usize) {
    let circuit = || {
        gadget(&Vec::from_iter(
            inputs.iter().map(|x| Wire::witness(WireKind::Given, *x)),
        ))
    };
    let (result, builder) =
        builder::build(Mode::Rows, &Lies::new(), Location::caller(), 0, circuit).unwrap();
    let (assignment, system) = (builder.assignment(), builder.into_system());
    assert!(system.accepts(&assignment));
    (result, system.rows.len())
}

fn random(seed: u64, count: usize) -> Vec<Fr> {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| Fr::rand(rng)).collect()
}

#[test]
fn the_quick_check_of_an_assignment_agrees_with_its_rows() {
    let circuit = || {
        Bit::witness(WireKind::Given, true);
        let root = Wire::witness(WireKind::Given, 3.into());
        root * root
    };
    let built = builder::build(Mode::Rows, &Lies::new(), Location::caller(), 0, circuit);
    let system = built.unwrap().1.into_system();
    for (wires, holds) in [
        ([1, 1, 3, 9], true),
        ([1, 0, 3, 9], true),
        ([1, 2, 3, 9], false),
        ([1, 1, 1, 0], false),
    ] {
        let assignment = wires.map(Fr::from);
        assert_eq!(system.accepts(&assignment), holds);
        assert_eq!(system.check(&assignment).is_ok(), holds);
    }
}

#[test]
fn hashes_equal_their_native_forms_wherever_the_prefix_ends() {
    for suite in [Suite::Mimc, Suite::Poseidon] {
        for (blocks, prefix) in [(1, 0), (2, 1), (3, 1), (5, 0), (12, 4), (14, 13)] {
            let inputs = random(1, blocks);
            let (hash, _) = run(&inputs, |x| {
                Hasher::new(suite, Domain::RECORD, &x[..prefix]).finish(&x[prefix..])
            });
            assert_eq!(hash.value(), suite.hash(Domain::RECORD, &inputs));
        }
    }
}

#[test]
fn hashes_cost_what_the_docs_say() {
    let rows = |suite| {
        run(&random(2, 2), |x| {
            Hasher::new(suite, Domain::RECORD, &[]).finish(x)
        })
        .1
    };
    assert_eq!([rows(Suite::Mimc), rows(Suite::Poseidon)], [2 * 330, 240]);
}

#[test]
fn the_map_to_the_curve_equals_its_native_form_in_63_constraints() {
    for r in random(3, 40).into_iter().chain([1, 2, -1].map(Fr::from)) {
        let (point, rows) = run(&[r], |r| Point::elligator(r[0]));
        let native = Image::of(r).edwards().into_affine();
        assert_eq!(
            (point.x.value(), point.y.value(), rows),
            (native.x, native.y, 63)
        );
    }
}

#[test]
fn points_add_in_six_constraints_also_when_equal_or_opposite() {
    let [p, q] = [1, 2].map(|r| Image::of(r.into()).edwards().into_affine());
    for (a, b) in [(p, q), (p, p), (p, -p), (p, Default::default())] {
        let (sum, rows) = run(&[a.x, a.y, b.x, b.y], |w| {
            Point { x: w[0], y: w[1] } + Point { x: w[2], y: w[3] }
        });
        let native = (a + b).into_affine();
        assert_eq!(
            (sum.x.value(), sum.y.value(), rows),
            (native.x, native.y, 6)
        );
    }
}
