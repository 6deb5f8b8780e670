//! The import, on files written here. The proving crate's tests import those of the real snarkjs.

use ark_bn254::{Fq, Fq2, G1Affine, G2Affine};
use ark_ec::{AffineRepr, CurveConfig, CurveGroup};
use ark_ff::PrimeField;

use super::*;
use crate::KeyError;
use crate::key::encoding::write_points;
use crate::r1cs::limb_bytes;

type Key = ark_groth16::ProvingKey<Bn254>;
type Change = fn(&mut Key);

fn honest() -> (Sample, Key) {
    let sample = Sample::new(12, 2);
    let mut key = sample.arkworks_key();
    key.h_query = sample.key().h;
    (sample, key)
}

fn words(values: &[usize]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|&value| (value as u32).to_le_bytes())
        .collect()
}

fn coefficients(sample: &Sample) -> Vec<u8> {
    let mut matrices = sample.matrices.clone();
    matrices[0].extend((0..=sample.public_inputs).map(|wire| vec![(Fr::ONE, wire)]));
    let mut entries = Vec::new();
    for (matrix, rows) in matrices[..2].iter().enumerate() {
        for (row, terms) in rows.iter().enumerate() {
            for (value, wire) in terms {
                let twice = limb_bytes(Fr::from_bigint(value.0).unwrap().0.0);
                entries.push([&words(&[matrix, row, *wire])[..], &twice].concat());
            }
        }
    }
    [words(&[entries.len()]), entries.concat()].concat()
}

fn zkey(sample: &Sample, key: &Key) -> Vec<u8> {
    let mut sections = vec![Vec::new(); 9];
    sections[0] = words(&[1]);
    let header = &mut sections[1];
    for modulus in [Fq::MODULUS, Fr::MODULUS] {
        header.extend(words(&[32]).into_iter().chain(limb_bytes(modulus.0)));
    }
    header.extend(words(&[
        sample.witness.len(),
        sample.public_inputs,
        key.h_query.len(),
    ]));
    write_points(&[key.vk.alpha_g1, key.beta_g1], header);
    write_points(&[key.vk.beta_g2, key.vk.gamma_g2], header);
    write_points(&[key.delta_g1], header);
    write_points(&[key.vk.delta_g2], header);
    write_points(&key.vk.gamma_abc_g1, &mut sections[2]);
    sections[3] = coefficients(sample);
    write_points(&key.a_query, &mut sections[4]);
    write_points(&key.b_g1_query, &mut sections[5]);
    write_points(&key.b_g2_query, &mut sections[6]);
    write_points(&key.l_query, &mut sections[7]);
    write_points(&key.h_query, &mut sections[8]);

    let mut file = [&b"zkey"[..], &words(&[1, sections.len()])].concat();
    for (index, section) in sections.into_iter().enumerate() {
        file.extend(
            words(&[index + 1, section.len(), 0])
                .into_iter()
                .chain(section),
        );
    }
    file
}

/// Each change must be refused with a message that holds the words beside it.
fn assert_refused(cases: &[(&str, Change)]) {
    let (sample, key) = honest();
    for (words, change) in cases {
        let mut key = key.clone();
        change(&mut key);
        let error = ProvingKey::from_zkey(&zkey(&sample, &key), &sample.r1cs()).expect_err(words);
        assert!(error.to_string().contains(words), "{error} lacks `{words}`");
    }
}

/// A point of the twist whose order is the least prime of the cofactor: the hardest to notice.
fn small_order_point() -> G2Affine {
    let mut quotient = ark_bn254::g2::Config::COFACTOR.to_vec();
    let mut remainder = 0;
    for limb in quotient.iter_mut().rev() {
        let value = remainder << 64 | u128::from(*limb);
        (*limb, remainder) = ((value / 10_069) as u64, value % 10_069);
    }
    assert_eq!(remainder, 0);
    let points = (1..).filter_map(|x| G2Affine::get_point_from_x_unchecked(Fq2::from(x), true));
    let reduce = |point: G2Affine| {
        point
            .mul_bigint(&quotient)
            .into_affine()
            .mul_bigint(Fr::MODULUS)
    };
    points
        .map(|point| reduce(point).into_affine())
        .find(|point| !point.is_zero())
        .unwrap()
}

#[test]
fn an_honest_key_imports() {
    let (sample, key) = honest();
    let imported = ProvingKey::from_zkey(&zkey(&sample, &key), &sample.r1cs()).unwrap();
    assert_eq!(imported, sample.key());
}

#[test]
fn a_key_for_other_constraints_is_refused() {
    let (sample, key) = honest();
    let file = zkey(&sample, &key);
    let changes: [fn(&mut Sample); 5] = [
        |sample| sample.matrices[0][5][0].0 += Fr::ONE,
        |sample| sample.matrices[1][5].push((Fr::ONE, 1)),
        |sample| sample.public_inputs -= 1,
        |sample| sample.witness.push(Fr::ONE),
        |sample| {
            sample
                .matrices
                .iter_mut()
                .for_each(|matrix| matrix.push(Vec::new()))
        },
    ];
    for change in changes {
        let mut other = sample.clone();
        change(&mut other);
        let result = ProvingKey::from_zkey(&file, &other.r1cs());
        assert!(
            matches!(result, Err(KeyError::WrongCircuit(_))),
            "{result:?}"
        );
    }
}

#[test]
fn points_outside_their_groups_are_refused() {
    assert_refused(&[
        ("not on the curve", |key| key.h_query[3].y += Fq::ONE),
        ("not on the curve", |key| key.b_g2_query[0].y += Fq2::ONE),
        ("subgroup", |key| {
            key.b_g2_query[0] = (key.b_g2_query[0] + small_order_point()).into()
        }),
        ("subgroup", |key| {
            key.vk.gamma_g2 = (key.vk.gamma_g2 + small_order_point()).into()
        }),
    ]);
}

#[test]
fn degenerate_keys_are_refused() {
    assert_refused(&[
        ("gamma and delta", |key| key.vk.gamma_g2 = key.vk.delta_g2),
        ("gamma and delta", |key| key.vk.gamma_g2 = -key.vk.delta_g2),
        ("gamma and delta", |key| key.vk.gamma_g2 = G2Affine::zero()),
        ("is trivial", |key| key.vk.alpha_g1 = G1Affine::generator()),
        ("is trivial", |key| key.vk.alpha_g1 = G1Affine::zero()),
        ("is trivial", |key| key.delta_g1 = G1Affine::generator()),
        ("is trivial", |key| key.vk.beta_g2 = key.vk.gamma_g2),
        ("tau", |key| key.h_query.fill(G1Affine::zero())),
        ("tau", |key| key.h_query.fill(G1Affine::generator())),
        ("public input", |key| {
            key.vk.gamma_abc_g1[1] = G1Affine::zero()
        }),
        ("public input", |key| {
            key.vk.gamma_abc_g1[1] = key.vk.gamma_abc_g1[2]
        }),
    ]);
}

#[test]
fn points_that_disagree_are_refused() {
    assert_refused(&[
        ("G1 and G2", |key| key.beta_g1 = -key.beta_g1),
        ("G1 and G2", |key| key.delta_g1 = -key.delta_g1),
        ("G1 and G2", |key| key.b_g1_query[0] = G1Affine::generator()),
        ("its constraints", |key| key.a_query[1] = G1Affine::zero()),
        ("for the wires", |key| {
            key.l_query[0] = G1Affine::generator()
        }),
        ("for the wires", |key| key.vk.alpha_g1 = -key.vk.alpha_g1),
    ]);
}

#[test]
fn a_damaged_file_is_an_error() {
    let (sample, key) = honest();
    let (file, r1cs) = (zkey(&sample, &key), sample.r1cs());
    for at in 0..file.len() {
        assert!(
            ProvingKey::from_zkey(&file[..at], &r1cs).is_err(),
            "cut at {at}"
        );
        let mut damaged = file.clone();
        damaged[at] ^= 1 << (at % 8);
        assert!(
            ProvingKey::from_zkey(&damaged, &r1cs).is_err(),
            "flip at {at}"
        );
    }
}
