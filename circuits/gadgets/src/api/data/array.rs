//! Arrays at an index that is a variable.

use sumac_primitives::Fr;

use super::{Bool, Uint, Unsigned, Variable};
use crate::{
    api::{Failure, Reason},
    builder,
    gadgets::{Bit, Wire},
    request::verdict,
};

/// Reads and writes an array of variables at an index that is a variable.
///
/// An index past the end rejects the request with [`Failure::OutOfBounds`]. Every element is paid
/// for: two constraints, and one for each of its scalars.
///
/// It is not in the prelude, where it would clash with a program's own `at`.
pub trait Array: Sealed {
    /// The variable for one element.
    type Element: Variable;

    /// The element at `index`.
    fn at<I: Unsigned>(&self, index: Uint<I>) -> Self::Element;

    /// Replaces the element at `index`.
    fn set_at<I: Unsigned>(&mut self, index: Uint<I>, value: Self::Element);
}

/// No other crate can name it, which seals [`Array`].
pub trait Sealed {}

impl<V: Variable, const N: usize> Sealed for [V; N] {}

impl<V: Variable, const N: usize> Array for [V; N] {
    type Element = V;

    #[track_caller]
    fn at<I: Unsigned>(&self, index: Uint<I>) -> V {
        // Loops, since a closure would lose the caller's line.
        let mut found = V::zero();
        for (is_it, element) in places::<N>(index).into_iter().zip(self) {
            found = is_it.select(*element, found);
        }
        found
    }

    #[track_caller]
    fn set_at<I: Unsigned>(&mut self, index: Uint<I>, value: V) {
        for (is_it, element) in places::<N>(index).into_iter().zip(self) {
            *element = is_it.select(value, *element);
        }
    }
}

/// For each position, whether it is `index`. The request is rejected if none is.
#[track_caller]
fn places<const N: usize>(index: Uint<impl Unsigned>) -> [Bool; N] {
    builder::mark();
    let index = index.leaf().wire();
    let places = std::array::from_fn(|at| Bool(Bit::is_zero(index + -Fr::from(at as u64))));
    let count = |count, is_it: &Bool| count + is_it.0.wire();
    // At most one of them is set.
    let is_inside = Bit::assume(places.iter().fold(Wire::ZERO, count));
    verdict::require(is_inside, Failure::OutOfBounds.name());
    places
}
