//! The entries that only a Spartan trace has.

use sumac_primitives::spartan::{Part, Point};
use sumac_spartan_verifier::Proof;

use crate::layout::hash::Hash;
use crate::layout::wire::{Reader, Wire, Writer, fields};
use crate::rule::Violation;

/// The most points in one list of an entry.
pub const MAX_POINTS: usize = 4096;
/// The most instances of one proof.
pub const MAX_INSTANCES: usize = 1024;
/// The most bytes of the body of an entry with lists of points: a proof has three such lists.
pub(crate) const MAX_BODY: usize = 3 * (4 + 32 * MAX_POINTS) + 64;

/// The commitments to a request's early vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RequestPoints {
    /// To its arguments. Its caller signed a hash of this.
    pub request: Point,
    /// To its response. Its receipt holds a hash of this.
    pub response: Point,
    /// To the records that it read and wrote.
    pub moves: Point,
}
fields!(RequestPoints: request, response, moves);

/// The next early vectors of the open epoch: the moves of opens or of drops, or a bag's new pages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vectors {
    /// The instances that they belong to. It is no method.
    pub part: Part,
    /// A commitment for each instance.
    pub points: Vec<Point>,
}

impl Wire for Vectors {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.part).list(&self.points)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            part: input.get()?,
            points: input.list(MAX_POINTS)?,
        })
    }
}

/// Ends the open epoch's early vectors, and fixes its challenges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seal {
    /// The head of the chain just before it, from which the challenges are drawn.
    pub head: Hash,
}
fields!(Seal: head);

/// Proves the next `count` unproven instances of a part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// The instances' circuit.
    pub part: Part,
    /// How many they are.
    pub count: u16,
    /// `S`, the commitment to the sum of their outputs.
    pub total: Point,
    /// The proof, with their late commitments.
    pub proof: Proof,
}
fields!(Argument: part, count, total, proof);

impl Wire for Proof {
    fn write(&self, out: Writer) -> Writer {
        out.list(&self.late).list(&self.points).list(&self.scalars)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            late: input.list(MAX_POINTS)?,
            points: input.list(MAX_POINTS)?,
            scalars: input.list(MAX_POINTS)?,
        })
    }
}

/// Every point of an epoch is decompressed by a proof before the close, and not sooner.
impl Wire for Point {
    fn write(&self, out: Writer) -> Writer {
        out.raw(&self.to_bytes())
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.get().map(Self::from_bytes)
    }
}

impl Wire for Part {
    fn write(&self, out: Writer) -> Writer {
        out.raw(&self.to_bytes())
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Self::from_bytes(input.get()?).ok_or_else(|| input.malformed("names an unknown circuit"))
    }
}
