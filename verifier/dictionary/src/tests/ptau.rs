//! Reading a ceremony's file.

use std::io::Cursor;

use ark_bn254::{Fq, Fr, G1Affine, G2Affine};
use ark_ec::AffineRepr;
use ark_ff::{AdditiveGroup, BigInteger, Field, PrimeField};
use ark_poly::EvaluationDomain;

use super::stand_in::{domain, powers, tau};
use crate::{Invalid, Setup};

/// The sections 1 to 4 of a file. Numbers are little-endian and in Montgomery form.
fn sections((in_g1, tau): (Vec<G1Affine>, G2Affine)) -> Vec<(u32, Vec<u8>)> {
    let bytes = |numbers: Vec<Fq>| numbers.iter().flat_map(|it| it.0.to_bytes_le()).collect();
    let power = in_g1.len().ilog2().to_le_bytes();
    let field = [&32u32.to_le_bytes()[..], &Fq::MODULUS.to_bytes_le()].concat();
    let in_g1 = in_g1.iter().map(|it| it.xy().unwrap_or_default());
    let in_g2 = [G2Affine::generator(), tau].map(|it| it.xy().unwrap_or_default());
    let in_g2 = in_g2.map(|(x, y)| [x.c0, x.c1, y.c0, y.c1]);
    vec![
        (1, [&field[..], &power, &power].concat()),
        (2, bytes(in_g1.flat_map(|(x, y)| [x, y]).collect())),
        (3, bytes(in_g2.concat())),
        (4, vec![0; 64]),
    ]
}

fn container(sections: &[(u32, Vec<u8>)]) -> Vec<u8> {
    let count = sections.len() as u32;
    let mut file = [*b"ptau", 1u32.to_le_bytes(), count.to_le_bytes()].concat();
    for (id, bytes) in sections {
        file.extend(id.to_le_bytes());
        file.extend((bytes.len() as u64).to_le_bytes());
        file.extend(bytes);
    }
    file
}

pub(super) fn file(tau: Fr, count: usize) -> Vec<u8> {
    container(&sections(powers(tau, count)))
}

pub(super) fn read(file: &[u8], width: usize) -> Result<Setup, Invalid> {
    Setup::from_ptau(Cursor::new(file), width)
}

#[track_caller]
fn assert_refused(file: &[u8], cause: &str) {
    let refusal = read(file, 4).unwrap_err().to_string();
    assert!(refusal.contains(cause), "{refusal}");
}

fn changed(change: impl FnOnce(&mut Vec<(u32, Vec<u8>)>)) -> Vec<u8> {
    let mut sections = sections(powers(tau(), 7));
    change(&mut sections);
    container(&sections)
}

#[test]
fn a_file_gives_the_setup_of_its_first_powers() {
    let file = file(tau(), 2047);
    for width in [4, 1024] {
        let (powers, tau) = powers(tau(), width);
        let expected = Setup::from_powers(&powers, tau).unwrap();
        assert_eq!(read(&file, width), Ok(expected));
    }
}

#[test]
fn sections_may_come_in_any_order_and_later_ones_may_be_missing() {
    let whole = file(tau(), 7);
    let expected = Ok(read(&whole, 4).unwrap());
    assert_eq!(read(&changed(|it| it.reverse()), 4), expected);
    assert_eq!(read(&whole[..whole.len() - 76], 4), expected);
}

#[test]
fn a_tau_that_is_zero_or_in_the_domain_is_refused() {
    for tau in [Fr::ZERO, Fr::ONE, domain(4).element(3)] {
        assert_refused(&file(tau, 7), "its τ is zero or a root of unity");
    }
}

#[test]
fn points_that_are_not_powers_of_one_tau_are_refused() {
    let cause = "not the powers of one τ";
    for at in 0..4 {
        let (mut powers, tau) = powers(tau(), 7);
        powers[at] = powers[6];
        assert_refused(&container(&sections((powers, tau))), cause);
    }
    let mixed = (powers(tau(), 7).0, powers(tau().double(), 1).1);
    assert_refused(&container(&sections(mixed)), cause);
    assert_refused(&changed(|it| it[2].1.copy_within(128.., 0)), cause);
}

#[test]
fn numbers_that_are_no_point_are_refused() {
    assert_refused(&changed(|it| it[1].1[64] ^= 1), "outside its group");
    assert_refused(&changed(|it| it[2].1[128] ^= 1), "outside its group");
    assert_refused(&changed(|it| it[1].1[95] = 0xff), "outside its field");
}

#[test]
fn a_file_for_another_curve_is_refused() {
    assert_refused(&changed(|it| it[0].1[0] = 48), "another curve");
    assert_refused(&changed(|it| it[0].1[9] ^= 1), "another curve");
}

#[test]
fn a_file_that_is_too_small_cut_short_or_something_else_is_refused() {
    assert_refused(&file(tau(), 3), "too small: take one of power 2");
    assert_refused(&changed(|it| _ = it.remove(2)), "lacks section 3");
    assert_refused(b"zkey\x01\0\0\0\x0a\0\0\0", "it is not a .ptau file");
    let whole = file(tau(), 7);
    for length in 0..whole.len() - 76 {
        assert_refused(&whole[..length], "cut short");
    }
}

#[test]
fn a_width_that_no_bucket_can_have_is_refused() {
    for width in [0, 1, 3, 2048, usize::MAX] {
        let refusal = read(&file(tau(), 7), width).unwrap_err().to_string();
        assert_eq!(refusal, format!("a bucket cannot have {width} slots"));
    }
}
