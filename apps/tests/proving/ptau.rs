//! A powers-of-tau file whose secrets are in plain sight, for tests alone.
//!
//! snarkjs takes minutes to prepare one. Knowing τ, each point is one multiplication, and only the
//! points that circuits of 2¹² or 2¹³ rows read are filled in.

use std::fs;
use std::iter::successors;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ark_bn254::{Fq, Fr, G1Projective, G2Projective};
use ark_ec::PrimeGroup;
use ark_ec::scalar_mul::{BatchMulPreprocessing, ScalarMul};
use ark_ff::{BigInteger, Field, PrimeField};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};

const POWER: u32 = 13;
const SIZE: usize = 1 << POWER;
/// The smaller of the two domains.
const HALF: usize = SIZE / 2;
const G1_BYTES: usize = 64;
const G2_BYTES: usize = 128;

pub(crate) fn path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("insecure-13.ptau");
        if !path.exists() {
            let partial = path.with_extension("partial");
            fs::write(&partial, file()).unwrap();
            fs::rename(partial, &path).unwrap();
        }
        path
    })
}

fn file() -> Vec<u8> {
    let [tau, alpha, beta] = [3u64, 5, 7].map(|base| Fr::from(base).pow([1000]));
    let table = BatchMulPreprocessing::new(G1Projective::generator(), 7 * SIZE);
    let g1 = |scalars: &[Fr]| {
        let points = table.batch_mul(scalars);
        encode(points.iter().flat_map(|p| [p.x, p.y]))
    };
    let g2 = |scalars: &[Fr]| {
        let points = G2Projective::generator().batch_mul(scalars);
        encode(points.iter().flat_map(|p| [p.x.c0, p.x.c1, p.y.c0, p.y.c1]))
    };
    let basis = |size| {
        let domain = Radix2EvaluationDomain::<Fr>::new(size).unwrap();
        domain.evaluate_all_lagrange_coefficients(tau)
    };
    let bases = [basis(HALF), basis(SIZE)].concat();
    let times = |factor: Fr| bases.iter().map(|l| factor * l).collect::<Vec<_>>();
    let powers: Vec<_> = successors(Some(Fr::ONE), |x| Some(tau * x))
        .take(2 * SIZE - 1)
        .collect();
    let odd: Vec<_> = basis(2 * SIZE).into_iter().skip(1).step_by(2).collect();
    let doubled: Vec<_> = g1(&odd)
        .chunks(G1_BYTES)
        .flat_map(|p| [&[0; G1_BYTES], p].concat())
        .collect();

    // A prepared section holds the bases of all smaller domains first.
    let prepared = |width: usize, points: Vec<u8>| [vec![0; (HALF - 1) * width], points].concat();
    let power = POWER.to_le_bytes();
    let header = [
        &32u32.to_le_bytes()[..],
        &Fq::MODULUS.to_bytes_le(),
        &power,
        &power,
    ];
    container(&[
        (1, header.concat()),
        (2, g1(&powers)),
        (3, g2(&powers[..2])),
        (4, g1(&[alpha])),
        (5, g1(&[beta])),
        (6, g2(&[beta])),
        (7, vec![0; 4]),
        (12, prepared(G1_BYTES, [g1(&bases), doubled].concat())),
        (13, prepared(G2_BYTES, g2(&bases))),
        (14, prepared(G1_BYTES, g1(&times(alpha)))),
        (15, prepared(G1_BYTES, g1(&times(beta)))),
    ])
}

/// Little-endian and in Montgomery form, as arkworks holds them.
fn encode(coordinates: impl Iterator<Item = Fq>) -> Vec<u8> {
    coordinates.flat_map(|x| x.0.to_bytes_le()).collect()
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
