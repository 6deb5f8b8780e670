//! A proof as it lies in a trace.

use ark_bn254::Bn254;

use crate::layout::wire::{Reader, Wire, Writer, decode, encode};
use crate::rule::Violation;

/// The compressed points A, B and C. They stay bytes until they are verified, which makes it
/// cheap to read a trace. Anyone can re-randomise a proof, so its bytes identify nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof([u8; Self::BYTES]);

impl Proof {
    /// The size of a proof.
    pub const BYTES: usize = 128;

    /// Wraps bytes, unchecked.
    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        Self(bytes)
    }

    /// The bytes.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        self.0
    }

    /// The three points, if each is the one encoding of a point in its group.
    pub fn points(&self) -> Result<ark_groth16::Proof<Bn254>, Violation> {
        decode(&self.0, "proof")
    }
}

impl From<&ark_groth16::Proof<Bn254>> for Proof {
    fn from(points: &ark_groth16::Proof<Bn254>) -> Self {
        let mut bytes = [0; Self::BYTES];
        bytes.copy_from_slice(&encode(points));
        Self(bytes)
    }
}

impl Wire for ark_groth16::Proof<Bn254> {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.a).put(&self.b).put(&self.c)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            a: input.get()?,
            b: input.get()?,
            c: input.get()?,
        })
    }
}

impl Wire for Proof {
    fn write(&self, out: Writer) -> Writer {
        out.raw(&self.0)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.get().map(Self)
    }
}
