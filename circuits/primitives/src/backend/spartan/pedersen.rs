//! Pedersen commitments in BN254's G1 (clause C1).

use std::fmt;
use std::iter::{once, successors, zip};
use std::sync::{LazyLock, OnceLock};

use ark_bn254::{Fq, G1Affine, G1Projective};
use ark_ff::{BigInteger, Field, PrimeField, Zero, serial_batch_inversion_and_mul};
use ark_serialize::{CanonicalDeserialize, CanonicalSerialize};
use sha2::{Digest, Sha256};

use crate::hash::labels;
use crate::{Commitment, Fr};

/// The most entries of a committed vector.
pub const MAX_LENGTH: usize = 4096;
/// Most messages need no more generators, so a client seldom derives them all.
const FEW: usize = 16;

/// A compressed point, as it lies in a trace. Nothing is known of it until it is decompressed,
/// which makes a trace cheap to read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Point([u8; 32]);

impl Point {
    /// The commitment to zeros under the blinding 0.
    pub const IDENTITY: Self = {
        let mut bytes = [0; 32];
        bytes[31] = 0x40;
        Self(bytes)
    };

    /// Wraps bytes, unchecked.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// `x`, little-endian. Its top bit is set when `y > −y`, and the next for the identity.
    pub const fn to_bytes(self) -> [u8; 32] {
        self.0
    }

    /// The point of which these bytes are the one encoding, if any. G1 is the whole curve.
    pub fn decompress(self) -> Option<G1Affine> {
        let point = G1Affine::deserialize_compressed_unchecked(&self.0[..]).ok()?;
        // arkworks takes junk under the identity's flag.
        (Self::from(point) == self).then_some(point)
    }

    /// The field element that stands for it in a signed request or a receipt (clause C2).
    pub fn commitment(self) -> Commitment {
        let hash = Sha256::new_with_prefix(labels::POINT).chain_update(self.0);
        Fr::from_be_bytes_mod_order(&hash.finalize()).into()
    }
}

impl From<G1Affine> for Point {
    fn from(point: G1Affine) -> Self {
        let mut bytes = [0; 32];
        point
            .serialize_compressed(&mut bytes[..])
            .expect("a compressed point is 32 bytes");
        Self(bytes)
    }
}

impl From<G1Projective> for Point {
    fn from(point: G1Projective) -> Self {
        G1Affine::from(point).into()
    }
}

impl fmt::Debug for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// The point with the smaller `y` above the first hash that is an `x`. Nobody knows a relation
/// between such points.
fn derive(name: u8, index: u32) -> G1Affine {
    let attempt = |counter: u32| {
        let hash = Sha256::new_with_prefix(labels::GENERATOR)
            .chain_update([name])
            .chain_update(index.to_be_bytes())
            .chain_update(counter.to_be_bytes());
        G1Affine::get_point_from_x_unchecked(Fq::from_be_bytes_mod_order(&hash.finalize()), false)
    };
    (0..).find_map(attempt).expect("every other x has a point")
}

/// `G₀` to `G_{count−1}`, for a `count` of at most [`MAX_LENGTH`].
pub fn generators(count: usize) -> &'static [G1Affine] {
    fn first(count: usize) -> Vec<G1Affine> {
        (0..).take(count).map(|j| derive(b'G', j)).collect()
    }
    static SOME: LazyLock<Vec<G1Affine>> = LazyLock::new(|| first(FEW));
    static ALL: LazyLock<Vec<G1Affine>> = LazyLock::new(|| first(MAX_LENGTH));
    &(if count <= FEW { &SOME } else { &ALL })[..count]
}

/// `U`, which carries the value in a commitment to one scalar.
pub fn scalar_base() -> G1Affine {
    static U: LazyLock<G1Affine> = LazyLock::new(|| derive(b'U', 0));
    *U
}

/// `H`, which carries every blinding.
pub fn blinding_base() -> G1Affine {
    static H: LazyLock<G1Affine> = LazyLock::new(|| derive(b'H', 0));
    *H
}

/// `Σ values[j]·Gⱼ + blinding·H`: for a message's few blocks, not for a prover's vectors.
pub fn commit(values: &[Fr], blinding: Fr) -> Point {
    static TABLES: [OnceLock<Multiples>; 1 + FEW] = [const { OnceLock::new() }; 1 + FEW];
    let terms = zip(generators(values.len()).iter().copied(), values);
    let terms = once((blinding_base(), &blinding)).chain(terms).enumerate();
    let terms = terms.filter(|(_, (_, value))| !value.is_zero());
    let term = |(index, (base, value)): (usize, (G1Affine, &Fr))| match TABLES.get(index) {
        Some(table) => table.get_or_init(|| Multiples::new(base)).times(*value),
        None => G1Projective::from(base) * value,
    };
    terms.map(term).sum::<G1Projective>().into()
}

/// A point times each byte but 0, in each place of a scalar. It takes half a megabyte, and a few
/// milliseconds to build.
struct Multiples(Vec<G1Affine>);

impl Multiples {
    const ROW: usize = u8::MAX as usize;

    /// arkworks' own tables are built with rayon, whose threads may be waiting for this one.
    fn new(base: G1Affine) -> Self {
        let (mut points, mut step) = (Vec::new(), base);
        for _ in 0..size_of::<Fr>() {
            let row = successors(Some(G1Projective::from(step)), |last| Some(*last + step));
            points.extend(row.take(Self::ROW));
            step = (points[points.len() - 1] + step).into();
        }
        let mut inverses: Vec<Fq> = points.iter().map(|point| point.z).collect();
        serial_batch_inversion_and_mul(&mut inverses, &Fq::ONE);
        let affine = |(point, inverse): (G1Projective, Fq)| {
            let square = inverse.square();
            G1Affine::new_unchecked(point.x * square, point.y * square * inverse)
        };
        Self(zip(points, inverses).map(affine).collect())
    }

    fn times(&self, scalar: Fr) -> G1Projective {
        let digits = zip(self.0.chunks(Self::ROW), scalar.into_bigint().to_bytes_le());
        let points = digits.filter_map(|(row, byte)| Some(row[usize::from(byte.checked_sub(1)?)]));
        points.sum()
    }
}
