//! The two multisets that make up the state, and the weights of their entries (clauses D1 and D2).

use ark_ff::{AdditiveGroup, Field};
use sha2::{Digest, Sha512};

use super::{Form, MAX_LENGTH, Place};
use crate::field::field_from_wide;
use crate::hash::labels;
use crate::{Fr, Layout, power_of_two};

/// A multiset of entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bag {
    /// Each record's blocks.
    Records = 0,
    /// `(lo, hi, stamp)` for each open interval between neighbouring keys.
    Gaps = 1,
}

impl Bag {
    /// Both, in the order of their numbers.
    pub const ALL: [Self; 2] = [Self::Records, Self::Gaps];

    /// The field elements of an entry.
    pub fn width(self, layout: &Layout) -> usize {
        match self {
            Self::Records => layout.value_blocks + usize::from(!layout.inline),
            Self::Gaps => 3,
        }
    }

    /// The entries of a page. A scan has two wires for each, and they fit one vector too.
    pub fn slots(self, layout: &Layout) -> usize {
        MAX_LENGTH / self.width(layout).max(2)
    }

    /// The one gap that a service starts with.
    pub fn first_gap(layout: &Layout) -> [Fr; 3] {
        [Fr::ZERO, power_of_two(layout.key_bits), Fr::ZERO]
    }
}

/// What an epoch's challenges are drawn from: the head of the trace that its seal states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed(pub [u8; 32]);

impl Seed {
    /// A bag's own challenges.
    pub fn challenges(self, bag: Bag) -> Challenges {
        let [alpha, gamma] = [0, 1].map(|which| {
            let hash = Sha512::new_with_prefix(labels::CHALLENGE)
                .chain_update(self.0)
                .chain_update([bag as u8, which]);
            field_from_wide(&hash.finalize().into())
        });
        Challenges { alpha, gamma }
    }
}

/// An entry `e` has the fingerprint `f = Σ αʲ·eⱼ`, and the weight `f/(γ − f)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Challenges {
    /// `α`.
    pub alpha: Fr,
    /// `γ`.
    pub gamma: Fr,
}

impl Challenges {
    /// `f`.
    pub fn fingerprint(&self, entry: &[Fr]) -> Fr {
        let step = |high: Fr, low: &Fr| high * self.alpha + low;
        entry.iter().rfold(Fr::ZERO, step)
    }

    /// `scale·f`, for the entry that takes `width` places from `start`.
    pub(super) fn form(&self, scale: Fr, start: Place, width: usize) -> Form {
        let powers = std::iter::successors(Some(scale), |power| Some(*power * self.alpha));
        let places = (start.position..).map(|position| Place { position, ..start });
        places.zip(powers).take(width).collect()
    }

    /// `γ − f`, for the same.
    pub(super) fn denominator(&self, start: Place, width: usize) -> Form {
        let mut form = self.form(-Fr::ONE, start, width);
        form.push((Place::ONE, self.gamma));
        form
    }
}
