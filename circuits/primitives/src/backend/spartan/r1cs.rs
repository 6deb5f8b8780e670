//! What the argument proves: rows over a public vector and several committed ones (clause A1).

use ark_ff::{AdditiveGroup, Field, Zero};

use super::Point;
use crate::Fr;

/// One entry of one of an instance's vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// 0 is the public vector. The early vectors follow it, and then the late ones.
    pub vector: u32,
    /// The place in that vector.
    pub position: u32,
}

impl Place {
    /// The constant, which the public inputs follow.
    pub const ONE: Self = Self::new(0, 0);

    /// The entry at `position` of the vector numbered `vector`.
    pub const fn new(vector: usize, position: usize) -> Self {
        Self {
            vector: vector as u32,
            position: position as u32,
        }
    }
}

/// A linear combination. A place may come in it more than once.
pub type Form = Vec<(Place, Fr)>;

/// The rows that every instance satisfies, and the output that is summed over the instances.
/// Every place lies in one of the vectors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct R1cs {
    /// The public inputs of an instance, without the constant.
    pub public: usize,
    /// How many vectors of an instance are committed before its proof is begun.
    pub early: usize,
    /// How many are committed in the proof.
    pub late: usize,
    /// The length of each committed vector: a power of two, at most
    /// [`MAX_LENGTH`](super::MAX_LENGTH).
    pub length: usize,
    /// `[a, b, c]` for each row `a·b = c`.
    pub rows: Vec<[Form; 3]>,
    /// The output.
    pub output: Form,
}

/// What a verifier knows of one instance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    /// Its public inputs, without the constant.
    pub public: Vec<Fr>,
    /// The commitments to its early vectors.
    pub early: Vec<Point>,
}

impl R1cs {
    /// A form's value on one instance. `vectors` are the early ones and then the late ones, and
    /// each may leave out the zeros at its end.
    pub fn evaluate(form: &Form, public: &[Fr], vectors: &[Vec<Fr>]) -> Fr {
        form.iter().fold(Fr::ZERO, |sum, (place, weight)| {
            let value = match (place.vector as usize, place.position as usize) {
                (0, 0) => Some(&Fr::ONE),
                (0, position) => public.get(position - 1),
                (vector, position) => vectors[vector - 1].get(position),
            };
            match value {
                Some(value) if *value == Fr::ONE => sum + weight,
                Some(value) if !value.is_zero() => sum + *value * weight,
                _ => sum,
            }
        })
    }

    /// The output of one instance, if it satisfies every row.
    pub fn run(&self, public: &[Fr], vectors: &[Vec<Fr>]) -> Option<Fr> {
        let value = |form| Self::evaluate(form, public, vectors);
        let holds = |[a, b, c]: &[Form; 3]| {
            let [a, b, c] = [a, b, c].map(|form| Self::evaluate(form, public, vectors));
            a * b == c
        };
        self.rows.iter().all(holds).then(|| value(&self.output))
    }
}
