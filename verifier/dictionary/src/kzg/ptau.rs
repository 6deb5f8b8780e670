//! Reads the start of a `.ptau` file of snarkjs. Such files have up to hundreds of gigabytes, so this
//! seeks past all else.

use std::io::{self, Read, Seek, SeekFrom};

use ark_bn254::{Fq, Fq2, G1Affine, G2Affine};
use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::{BigInt, BigInteger, PrimeField, Zero};
use sumac_trace::internal::{Invalid, ensure};

use super::setup::{Setup, domain};

const MAGIC_AND_VERSION: [u8; 8] = *b"ptau\x01\0\0\0";
/// snarkjs writes eleven at most.
const MAX_SECTIONS: u32 = 64;
const HEADER: u32 = 1;
const POWERS_IN_G1: u32 = 2;
const POWERS_IN_G2: u32 = 3;

impl Setup {
    /// The setup for buckets of `width` slots, from a powers-of-tau file for BN254. It checks that the
    /// points which it takes are powers of one τ, and nothing of the ceremony that made them.
    pub fn from_ptau(mut file: impl Read + Seek, width: usize) -> Result<Self, Invalid> {
        domain(width)?;
        let file = &mut file;
        ensure(array(file)? == MAGIC_AND_VERSION, "it is not a .ptau file")?;
        let sections = sections(file)?;
        let mut section = |id: u32, length: usize| {
            let found = sections.iter().find(|section| section.id == id);
            let found = found.ok_or_else(|| Invalid::new(format!("it lacks section {id}")))?;
            ensure(
                found.length >= length as u64,
                format_args!("it is too small: take one of power {}", width.ilog2()),
            )?;
            let mut bytes = vec![0; length];
            file.seek(SeekFrom::Start(found.start))
                .map_err(unreadable)?;
            file.read_exact(&mut bytes).map_err(unreadable)?;
            Ok::<_, Invalid>(bytes)
        };
        let field = [&32u32.to_le_bytes()[..], &Fq::MODULUS.to_bytes_le()].concat();
        ensure(
            section(HEADER, field.len())? == field,
            "it is for another curve than BN254, which snarkjs calls bn128",
        )?;
        let in_g1 = coordinates(&section(POWERS_IN_G1, 64 * width)?)?;
        let in_g2 = coordinates(&section(POWERS_IN_G2, 128 * 2)?)?;
        let powers = in_g1.as_chunks().0.iter().map(|&[x, y]| point(x, y));
        let powers: Vec<G1Affine> = powers.collect::<Result<_, _>>()?;
        let in_g2 = in_g2.as_chunks().0.iter();
        let in_g2 = in_g2.map(|&[a, b, c, d]| point(Fq2::new(a, b), Fq2::new(c, d)));
        let in_g2: Vec<G2Affine> = in_g2.collect::<Result<_, _>>()?;
        ensure(
            in_g2[0] == G2Affine::generator(),
            "its points are not the powers of one τ",
        )?;
        Self::from_powers(&powers, in_g2[1])
    }
}

struct Section {
    id: u32,
    start: u64,
    length: u64,
}

fn sections(file: &mut (impl Read + Seek)) -> Result<Vec<Section>, Invalid> {
    let count = u32::from_le_bytes(array(file)?);
    ensure(count <= MAX_SECTIONS, "it has too many sections")?;
    let mut found = Vec::<Section>::new();
    // The sections that are needed come first, so the start of a large file is enough.
    let wanted = [HEADER, POWERS_IN_G1, POWERS_IN_G2];
    for _ in 0..count {
        if let Some(last) = found.last() {
            let end = last.start.saturating_add(last.length).min(i64::MAX as u64);
            file.seek(SeekFrom::Start(end)).map_err(unreadable)?;
        }
        found.push(Section {
            id: u32::from_le_bytes(array(file)?),
            length: u64::from_le_bytes(array(file)?),
            start: file.stream_position().map_err(unreadable)?,
        });
        if wanted.iter().all(|id| found.iter().any(|it| it.id == *id)) {
            break;
        }
    }
    Ok(found)
}

fn array<const N: usize>(file: &mut impl Read) -> Result<[u8; N], Invalid> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

fn unreadable(error: io::Error) -> Invalid {
    Invalid::new(match error.kind() {
        io::ErrorKind::UnexpectedEof => "it is cut short, or is not a .ptau file".into(),
        _ => error.to_string(),
    })
}

/// They are little-endian, and in Montgomery form.
fn coordinates(bytes: &[u8]) -> Result<Vec<Fq>, Invalid> {
    let limbs = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes));
    let each = limbs.as_chunks().0.iter().map(|limbs| {
        let number = BigInt(*limbs);
        ensure(number < Fq::MODULUS, "a number lies outside its field")?;
        Ok(Fq::new_unchecked(number))
    });
    each.collect()
}

fn point<C: SWCurveConfig>(x: C::BaseField, y: C::BaseField) -> Result<Affine<C>, Invalid> {
    let point = match x.is_zero() && y.is_zero() {
        true => Affine::identity(),
        false => Affine::new_unchecked(x, y),
    };
    ensure(
        point.is_on_curve() && point.is_in_correct_subgroup_assuming_on_curve(),
        "a point lies outside its group",
    )?;
    Ok(point)
}
