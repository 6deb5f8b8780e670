//! What the gadgets cost on their own, for the benchmarks.

use std::panic::Location;

use sumac_primitives::{Fr, Suite, hash::Domain};

use super::{Hasher, Point, Wire};
use crate::{
    builder::{self, Lies, Mode},
    check::WireKind,
    mistake::Mistake,
};

/// The constraints of hashing one block, of mapping to the curve, of adding two points, and of
/// committing to one block.
pub fn primitive_costs(suite: Suite) -> Result<[usize; 4], Mistake> {
    let wire = || Wire::witness(WireKind::Secret, Fr::from(1));
    let point = || Point {
        x: wire(),
        y: wire(),
    };
    let rows = |gadget: &dyn Fn()| {
        let built = builder::build(Mode::Rows, &Lies::new(), Location::caller(), 0, gadget);
        built.map(|((), builder)| builder.row_count())
    };
    Ok([
        rows(&|| _ = Hasher::new(suite, Domain::RECORD, &[]).finish(&[wire()]))?,
        rows(&|| _ = Point::elligator(wire()))?,
        rows(&|| _ = point() + point())?,
        rows(&|| _ = Hasher::new(suite, Domain::MESSAGE, &[wire()]).finish(&[wire()]))?,
    ])
}
