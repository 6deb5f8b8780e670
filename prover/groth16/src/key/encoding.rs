//! The encoding that key files share with `.zkey` files: little-endian integers, coordinates in
//! Montgomery form, and the identity as all zeros.

use ark_bn254::{Fq, Fq2};
use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::{BigInt, PrimeField, Zero};

use crate::KeyError;
use crate::r1cs::limb_bytes;

/// Reads values from the front of a slice. It never allocates for more than the slice holds.
pub(crate) struct Reader<'a>(pub(super) &'a [u8]);

const TRUNCATED: KeyError = KeyError::Malformed("it ends too soon");

impl<'a> Reader<'a> {
    pub(super) fn bytes(&mut self, count: usize) -> Result<&'a [u8], KeyError> {
        self.0.split_off(..count).ok_or(TRUNCATED)
    }

    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N], KeyError> {
        self.bytes(N)?.try_into().map_err(|_| TRUNCATED)
    }

    pub(super) fn u32(&mut self) -> Result<u32, KeyError> {
        self.array().map(u32::from_le_bytes)
    }

    pub(super) fn u64(&mut self) -> Result<u64, KeyError> {
        self.array().map(u64::from_le_bytes)
    }

    pub(super) fn count(&mut self) -> Result<usize, KeyError> {
        Ok(self.u32()? as usize)
    }

    pub(super) fn integer(&mut self) -> Result<BigInt<4>, KeyError> {
        Ok(BigInt([self.u64()?, self.u64()?, self.u64()?, self.u64()?]))
    }

    pub(super) fn integer_below(&mut self, bound: BigInt<4>) -> Result<BigInt<4>, KeyError> {
        let value = self.integer()?;
        if value >= bound {
            return Err(KeyError::Malformed("a number lies outside its field"));
        }
        Ok(value)
    }

    /// Reads a point, which may not be on the curve.
    pub(super) fn point<C>(&mut self) -> Result<Affine<C>, KeyError>
    where
        C: SWCurveConfig<BaseField: Encoded>,
    {
        let (x, y) = (C::BaseField::read(self)?, C::BaseField::read(self)?);
        if x.is_zero() && y.is_zero() {
            return Ok(Affine::identity());
        }
        Ok(Affine::new_unchecked(x, y))
    }

    pub(super) fn points<C>(&mut self, count: usize) -> Result<Vec<Affine<C>>, KeyError>
    where
        C: SWCurveConfig<BaseField: Encoded>,
    {
        if count > self.0.len() / (2 * C::BaseField::BYTES) {
            return Err(TRUNCATED);
        }
        let mut points = Vec::with_capacity(count);
        for _ in 0..count {
            points.push(self.point()?);
        }
        Ok(points)
    }

    pub(super) fn finish(self) -> Result<(), KeyError> {
        if !self.0.is_empty() {
            return Err(KeyError::Malformed("it holds more than it declares"));
        }
        Ok(())
    }
}

pub(crate) fn write_points<C>(points: &[Affine<C>], out: &mut Vec<u8>)
where
    C: SWCurveConfig<BaseField: Encoded>,
{
    out.reserve(points.len() * 2 * C::BaseField::BYTES);
    for point in points {
        let (x, y) = point.xy().unwrap_or_default();
        x.write(out);
        y.write(out);
    }
}

/// A coordinate of a point.
pub(crate) trait Encoded: Sized {
    const BYTES: usize;
    fn read(reader: &mut Reader) -> Result<Self, KeyError>;
    fn write(&self, out: &mut Vec<u8>);
}

impl Encoded for Fq {
    const BYTES: usize = 32;

    fn read(reader: &mut Reader) -> Result<Self, KeyError> {
        reader.integer_below(Fq::MODULUS).map(Fq::new_unchecked)
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&limb_bytes(self.0.0));
    }
}

impl Encoded for Fq2 {
    const BYTES: usize = 64;

    fn read(reader: &mut Reader) -> Result<Self, KeyError> {
        Ok(Fq2::new(Fq::read(reader)?, Fq::read(reader)?))
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.c0.write(out);
        self.c1.write(out);
    }
}
