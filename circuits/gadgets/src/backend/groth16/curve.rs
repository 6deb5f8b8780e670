//! Baby Jubjub: the map onto it, its group law, and blinded digests (clauses P5 and P6).

use std::{ops, sync::LazyLock};

use ark_ec::{AdditiveGroup, CurveGroup, PrimeGroup, twisted_edwards::TECurveConfig};
use ark_ed_on_bn254::{EdwardsAffine, EdwardsConfig, EdwardsProjective};
use ark_ff::Field;
use sumac_primitives::{
    Fr,
    groth16::{
        DigestBlinding,
        elligator::{A, Image, OMEGA, SIGN_BITS, X_SCALE, Z},
    },
};

use crate::{
    builder::under,
    check::{Check, WireKind},
    gadgets::{Bit, Wire},
};

/// A blinding is multiplied into the generator this many bits at a time.
const WINDOW: u32 = 3;

/// `k·8^i·G` at `[i][k]`.
///
/// Every one of rayon's threads may be waiting for this, so it must be made without them. That
/// rules out arkworks' `normalize_batch`.
static MULTIPLES: LazyLock<Vec<Vec<EdwardsAffine>>> = LazyLock::new(|| {
    let mut base = EdwardsProjective::generator();
    let window = |_| {
        let multiples =
            std::iter::successors(Some(EdwardsProjective::ZERO), |sum| Some(*sum + base));
        let multiples: Vec<_> = multiples.take(1 << WINDOW).collect();
        base += multiples[multiples.len() - 1];
        multiples.into_iter().map(CurveGroup::into_affine).collect()
    };
    (0..DigestBlinding::BITS.div_ceil(WINDOW))
        .map(window)
        .collect()
});

/// A point that is known to be on the Edwards curve, in its subgroup or not.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub(crate) x: Wire,
    pub(crate) y: Wire,
}

impl Point {
    pub(crate) const IDENTITY: Self = Self {
        x: Wire::ZERO,
        y: Wire::ONE,
    };

    /// Elligator-2, with no choice left to the prover. Assumes that `r` is not zero, where `x`
    /// would be free, so `r` must be a hash and never a masked one. 63 rows.
    pub(crate) fn elligator(r: Wire) -> Self {
        let image = Image::of(r.value());
        let first = Wire::constant(-A).over((r * Z).mul_add(r, Wire::ONE));
        let u = under(Check::Candidate, || {
            let u = Wire::witness(WireKind::Secret, image.u);
            (u - first).enforce_product(u + first + A, Wire::ZERO);
            u
        });
        let v = under(Check::Sign, || forced_root(&image));
        // The right side is a square at just one of the two candidates.
        under(Check::OnCurve, || {
            (u + A).mul_add(u, Wire::ONE).enforce_product(u, v * v)
        });
        // Neither u = −1 nor, for r ≠ 0, v = 0 is on the curve.
        Self {
            x: (u * X_SCALE).over(v),
            y: (u - Wire::ONE).over(u + Wire::ONE),
        }
    }

    /// The point if `bit` is set, otherwise the identity. Two rows.
    pub(crate) fn masked(self, bit: Bit) -> Self {
        Self {
            x: bit.mask(self.x),
            y: bit.select(self.y, Wire::ONE),
        }
    }

    /// `8·self + ρ·G`, for a `ρ` of the prover's choice. About 1,020 rows.
    pub(crate) fn blinded(self, blinding: DigestBlinding) -> Self {
        let bit = |i| {
            under(Check::BlindingBit, || {
                Bit::witness(WireKind::Secret, blinding.bit(i))
            })
        };
        let cleared = (0..3).fold(self, |point, _| point + point);
        (0..)
            .zip(MULTIPLES.iter())
            .fold(cleared, |sum, (window, multiples)| {
                sum + Self::look_up(multiples, [0, 1, 2].map(|i| bit(WINDOW * window + i)))
            })
    }

    /// The entry of an eight-point table that three bits name. Three rows.
    fn look_up(table: &[EdwardsAffine], [low, middle, high]: [Bit; 3]) -> Self {
        let both = low & middle;
        let coordinate = |of: fn(&EdwardsAffine) -> Fr| {
            let [lower, upper] = [0, 4].map(|start| {
                let [a, b, c, d] = [0, 1, 2, 3].map(|i| of(&table[start + i]));
                let slopes = [
                    (b - a, low),
                    (c - a, middle),
                    (d - c - b + a, both),
                    (a, Bit::TRUE),
                ];
                Wire::sum(&slopes.map(|(slope, bit)| (slope, bit.wire())))
            });
            high.select(upper, lower)
        };
        Self {
            x: coordinate(|point| point.x),
            y: coordinate(|point| point.y),
        }
    }

    /// Makes the public inputs at `index` and after it the point's coordinates. Two rows.
    pub(crate) fn publish(self, index: usize) {
        self.x.publish_product(Wire::ONE, index);
        self.y.publish_product(Wire::ONE, index + 1);
    }
}

/// A wire of the form `z^(2²⁸)·ω^j` with `j < 2²⁷`, by Horner's rule. Of `v` and `−v` exactly one
/// has that form. 55 rows.
fn forced_root(image: &Image) -> Wire {
    let z = Wire::witness(WireKind::Secret, image.z());
    (0..SIGN_BITS).rev().fold(z * z, |a, bit| {
        let square = a * a;
        let factor = if image.j >> bit & 1 == 1 {
            OMEGA
        } else {
            Fr::ONE
        };
        let next = Wire::witness(WireKind::Secret, square.value() * factor);
        (next - square * OMEGA).enforce_product(next - square, Wire::ZERO);
        next
    })
}

/// The complete Edwards law: on the curve, neither divisor is ever zero. Six rows.
impl ops::Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (xy, yx) = (self.x * other.y, self.y * other.x);
        let cross = (self.y - self.x) * (other.x + other.y);
        let twist = xy * yx * <EdwardsConfig as TECurveConfig>::COEFF_D;
        Self {
            x: (xy + yx).over(Wire::ONE + twist),
            y: (cross + xy - yx).over(Wire::ONE - twist),
        }
    }
}

impl ops::Neg for Point {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            x: Wire::ZERO - self.x,
            y: self.y,
        }
    }
}
