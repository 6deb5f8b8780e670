//! What a proof shows, and the one shape that it may have (clause A1).

use sumac_primitives::Fr;
use sumac_primitives::spartan::{Instance, MAX_LENGTH, Place, Point, R1cs};

/// The opening folds a vector down to this many entries, and sends those masked.
const UNFOLDED: usize = 32;

/// "Each instance satisfies the rows, and `total` holds the sum of their outputs."
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    /// Whatever else the proof is bound to.
    pub context: &'a [u8],
    /// The rows and the output.
    pub r1cs: &'a R1cs,
    /// At least one.
    pub instances: &'a [Instance],
    /// `S`, a commitment to one scalar.
    pub total: Point,
}

/// The prover's messages. The statement fixes the length of each list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof {
    /// The commitments to the late vectors, instance by instance.
    pub late: Vec<Point>,
    /// The other points, in the order in which they are sent.
    pub points: Vec<Point>,
    /// The answers of the product proof, and then those of the opening.
    pub scalars: Vec<Fr>,
}

/// Why a proof is not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// A list of the statement or of the proof has the wrong length.
    #[error("the proof or its instances do not have the shape that the circuit fixes")]
    Shape,
    /// Some bytes are not the encoding of a point.
    #[error("the proof or its instances hold bytes that are no point of the curve")]
    Point,
    /// The proof is well formed, and wrong.
    #[error("the proof does not show its statement")]
    Equations,
}

/// How many rounds each step of a proof has. Each round binds the lowest bit that is left.
#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    /// The first sumcheck's, over the instances.
    pub instances: usize,
    /// The first sumcheck's that follow, over the rows.
    pub rows: usize,
    /// The second sumcheck's.
    pub positions: usize,
    /// The opening's.
    pub folds: usize,
}

impl Statement<'_> {
    /// The rounds of its proofs.
    pub fn rounds(&self) -> Rounds {
        let bits = |count: usize| count.next_power_of_two().ilog2() as usize;
        Rounds {
            instances: bits(self.instances.len()),
            rows: bits(self.r1cs.rows.len()),
            positions: bits(self.r1cs.length),
            folds: bits(self.r1cs.length / UNFOLDED),
        }
    }

    /// Whether the rows are well formed, and every list has the length that they fix.
    pub(super) fn fits(&self, proof: &Proof) -> bool {
        #[cfg(test)]
        if super::sabotage::skips("shape") {
            return true;
        }
        let (r1cs, rounds) = (self.r1cs, self.rounds());
        let vectors = r1cs.early + r1cs.late;
        let exists = |(place, _): &(Place, Fr)| match place.vector as usize {
            0 => place.position as usize <= r1cs.public,
            vector => vector <= vectors && (place.position as usize) < r1cs.length,
        };
        let is_whole = |instance: &Instance| {
            instance.public.len() == r1cs.public && instance.early.len() == r1cs.early
        };
        let points = [
            3 * (rounds.instances + rounds.rows), // A3
            4 + 3,                                // A4
            2 * rounds.positions + vectors,       // A5
            2 * rounds.folds + 1,                 // A6
        ];
        let forms = r1cs.rows.iter().flatten().chain([&r1cs.output]);
        r1cs.length.is_power_of_two()
            && r1cs.length <= MAX_LENGTH
            && forms.flatten().all(exists)
            && !self.instances.is_empty()
            && self.instances.iter().all(is_whole)
            && proof.late.len() == self.instances.len() * r1cs.late
            && proof.points.len() == points.iter().sum()
            && proof.scalars.len() == 5 + 1 + (r1cs.length >> rounds.folds)
    }
}
