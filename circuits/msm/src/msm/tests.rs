use ark_bn254::Fr;
use ark_ec::{CurveGroup, PrimeGroup};
use ark_ff::{AdditiveGroup, Field, PrimeField, UniformRand};
use rand::Rng;
use rand::seq::SliceRandom;

use super::*;
use crate::arith::{Base, Quadratic};
use crate::seeded;

/// Zero, ±1, ±2, the halves of the order, and for each power of two itself and its neighbours.
fn extreme_scalars() -> Vec<Fr> {
    let half = Fr::from(2).inverse().unwrap();
    let powers = (0..254).map(|bit| Fr::from(2).pow([bit]));
    let around = powers.flat_map(|power| [power, power - Fr::ONE, power + Fr::ONE, -power]);
    around.chain([half, -half]).collect()
}

/// Holds both paths, with and without a table, against arkworks. The bases are `logs` times the
/// generator, so the expected sum takes one multiplication.
fn check<F: Coordinate>(logs: &[Fr], scalars: &[Fr]) {
    let expected: Fr = logs.iter().zip(scalars).map(|(log, k)| *log * k).sum();
    let expected = Projective::<F::Curve>::generator() * expected;
    let points = Generator::<F>::new(logs.len(), Cpu::detect()).times(logs);
    let is_bit = |index: usize| index.is_multiple_of(2) && scalars[index] <= Fr::ONE;
    let bases = Bases::<F>::new(points.iter().enumerate(), is_bit);
    let limbs: Vec<_> = scalars.iter().map(|k| k.into_bigint().0).collect();
    for cpu in Cpu::all() {
        let table = bases.table(cpu, Pace::Parallel).unwrap();
        assert_eq!(size_of_val(&table.points[..]), bases.table_bytes());
        assert_eq!(bases.multiply(&limbs, None, cpu), expected, "{cpu:?}");
        assert_eq!(
            bases.multiply(&limbs, Some(&table), cpu),
            expected,
            "{cpu:?}, table"
        );
    }
}

fn check_both_groups(logs: &[Fr], scalars: &[Fr]) {
    check::<Base>(logs, scalars);
    check::<Quadratic>(logs, scalars);
}

#[test]
fn digits_of_every_width_add_up_to_their_scalar() {
    for window in (2..=22).map(Window) {
        let radix = Fr::from(1 << window.0);
        for scalar in extreme_scalars() {
            let mut sum = Fr::ZERO;
            window.for_each_digit(&scalar.into_bigint().0, |position, magnitude, negative| {
                assert!(magnitude < window.magnitudes());
                let term = Fr::from(magnitude as u64 + 1) * radix.pow([position as u64]);
                sum += if negative { -term } else { term };
            });
            assert_eq!(sum, scalar, "{window:?}");
        }
    }
}

#[test]
fn multiples_of_the_generator_are_those_of_arkworks() {
    fn check<F: Coordinate>(scalars: &[Fr]) {
        let times = |k| (Projective::<F::Curve>::generator() * k).into_affine();
        let expected: Vec<_> = scalars.iter().map(times).collect();
        for (cpu, count) in Cpu::all()
            .into_iter()
            .flat_map(|cpu| [(cpu, 1), (cpu, 3000)])
        {
            assert_eq!(Generator::<F>::new(count, cpu).times(scalars), expected);
        }
    }
    let mut scalars: Vec<_> = extreme_scalars().into_iter().step_by(7).collect();
    scalars.extend([Fr::ZERO, -Fr::ONE, Fr::rand(&mut seeded(2))]);
    check::<Base>(&scalars);
    check::<Quadratic>(&scalars);
}

#[test]
fn a_batch_table_sums_any_scalars_and_bits() {
    let (mut rng, extremes) = (seeded(4), extreme_scalars());
    // Equal and opposite bases, and a last block that is not full.
    let p = Fr::rand(&mut rng);
    let mut logs = vec![p, -p, p, p.double()];
    logs.resize_with(19, || Fr::rand(&mut rng));
    let points = Generator::<Base>::new(logs.len(), Cpu::detect()).times(&logs);
    for cpu in Cpu::all() {
        let table = BatchTable::<Base>::new(&points[..5], &points, cpu);
        let (mut sums, mut expected) = (table.sums(), Vec::new());
        for count in 0..60 {
            let mut log = Fr::ZERO;
            for _ in 0..count % 7 {
                let (base, scalar) = (rng.gen_range(0..5), extremes.choose(&mut rng).unwrap());
                sums.add(base, &scalar.into_bigint().0);
                log += logs[base] * scalar;
            }
            for _ in 0..count {
                let base = rng.gen_range(0..logs.len());
                let is_set: bool = rng.r#gen();
                sums.add_bit(base, is_set);
                log += logs[base] * Fr::from(is_set);
            }
            sums.close();
            expected.push(Projective::generator() * log);
        }
        assert_eq!(sums.finish(), expected, "{cpu:?}");
    }
}

#[test]
fn a_sparse_table_sums_any_terms_under_each_window() {
    let (mut rng, extremes) = (seeded(5), extreme_scalars());
    let (p, q) = (Fr::rand(&mut rng), Fr::rand(&mut rng));
    let logs = [p, p, -p, p * Fr::from(16), q];
    let points = Generator::<Base>::new(logs.len(), Cpu::detect()).times(&logs);
    for cpu in Cpu::all() {
        let table = SparseTable::<Base>::new(&points, cpu);
        for count in [0, 1, 2, 5, 40, 300, 1000] {
            let term = |_| (rng.gen_range(0..5), *extremes.choose(&mut rng).unwrap());
            let terms: Vec<(usize, Fr)> = (0..count).map(term).collect();
            let log: Fr = terms.iter().map(|(base, k)| logs[*base] * k).sum();
            let terms = terms.iter().map(|(base, k)| (*base, k.into_bigint().0));
            let sum = table.multiply(&terms.collect::<Vec<_>>());
            assert_eq!(sum, Projective::generator() * log, "{cpu:?}, {count}");
        }
    }
}

#[test]
fn equal_opposite_and_identity_points_with_extreme_scalars_sum_correctly() {
    let extremes = extreme_scalars();
    for seed in 0..40 {
        let mut rng = seeded(seed);
        let (p, k) = (Fr::rand(&mut rng), Fr::rand(&mut rng));
        let few_logs = [p, -p, p.double(), -p.double(), p * Fr::from(256), Fr::ZERO];
        let few_scalars = [k, k, -k, Fr::ZERO, Fr::ONE, -Fr::ONE, Fr::from(2)];
        let scalars = if seed % 2 == 0 {
            &extremes[..]
        } else {
            &few_scalars
        };
        let mut draw = |from: &[Fr]| -> Vec<Fr> {
            (0..seed).map(|_| *from.choose(&mut rng).unwrap()).collect()
        };
        check_both_groups(&draw(&few_logs), &draw(scalars));
    }
}

#[test]
fn one_bucket_may_hold_more_than_a_batch() {
    let ones = vec![Fr::ONE; 12_000];
    let bits = |logs: &[Fr]| {
        let points = Generator::<Base>::new(2, Cpu::detect()).times(logs);
        let bases =
            Bases::<Base>::new(points.iter().cycle().take(ones.len()).enumerate(), |_| true);
        bases.multiply(&vec![[1, 0, 0, 0]; ones.len()], None, Cpu::detect())
    };
    assert_eq!(bits(&[Fr::ONE]), Projective::generator() * Fr::from(12_000));
    assert_eq!(bits(&[Fr::ONE, -Fr::ONE]), Projective::ZERO);
}

#[test]
fn work_that_spans_several_tasks_sums_correctly() {
    let mut rng = seeded(3);
    let logs: Vec<_> = (0..9000).map(|_| Fr::rand(&mut rng)).collect();
    let scalar = |_| match rng.gen_range(0..3) {
        0 => Fr::from(rng.r#gen::<bool>()),
        _ => Fr::rand(&mut rng),
    };
    let scalars: Vec<_> = logs.iter().map(scalar).collect();
    check::<Base>(&logs, &scalars);
    check::<Quadratic>(&logs[..1100], &scalars[..1100]);
}

#[test]
fn a_table_that_is_no_longer_wanted_is_abandoned() {
    let bases = Bases::<Base>::new([Affine::generator()].iter().enumerate(), |_| false);
    assert!(
        bases
            .table(Cpu::detect(), Pace::Serial(&|| false))
            .is_none()
    );
    assert!(bases.table(Cpu::detect(), Pace::Serial(&|| true)).is_some());
}
