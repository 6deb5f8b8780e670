//! Elligator-2 onto Baby Jubjub, with the sign of `v` forced (clause P5).
//!
//! With `p − 1 = 2²⁸·t`, every non-zero element is `w·ω^k` for one `w` of odd order and one
//! `k < 2²⁸`. It is a square when `k` is even, and its two roots then have the exponents `k/2` and
//! `k/2 + 2²⁷`. The map takes the first.

use std::{collections::HashMap, sync::LazyLock};

use ark_ed_on_bn254::EdwardsProjective;
use ark_ff::{
    AdditiveGroup, BigInt, FftField, Field, MontFp, Zero, serial_batch_inversion_and_mul,
};

use crate::Fr;

/// The curve is `v² = u³ + A·u² + u`.
pub const A: Fr = MontFp!("168698");
/// The map's non-square.
pub const Z: Fr = MontFp!("5");
/// `ω = 5^t`, of order 2²⁸.
pub const OMEGA: Fr = Fr::TWO_ADIC_ROOT_OF_UNITY;
/// The forced root is `z^(2²⁸)·ω^j` with `j` of this many bits.
pub const SIGN_BITS: u32 = Fr::TWO_ADICITY - 1;
/// The smaller root of `A + 2`. It scales `u/v` to the Edwards curve with `a = 1`.
pub const X_SCALE: Fr =
    MontFp!("7214280148105020021932206872019688659210616427216992810330019057549499971851");

/// `−2⁻²⁹ mod t`.
const ODD_ROOT_EXPONENT: BigInt<4> =
    BigInt!("55571947435088954950960215106597942853658278720299316829521806788835");
/// Logarithms to the base `ω` are found this many bits at a time.
const WINDOW: u32 = 7;
const WINDOWS: u32 = Fr::TWO_ADICITY / WINDOW;

/// The image of a field element, with what a circuit needs to show that its sign is the forced one.
pub struct Image {
    /// The Montgomery `u`.
    pub u: Fr,
    /// The Montgomery `v`.
    pub v: Fr,
    /// `j` in `v = z^(2²⁸)·ω^j`.
    pub j: u32,
    z_inverse: Fr,
}

impl Image {
    /// Maps `r` to the curve.
    pub fn of(r: Fr) -> Self {
        Self::from_first(-A / denominator(&r))
    }

    /// Maps many elements, with one inversion for all.
    pub(crate) fn of_all(elements: &[Fr]) -> impl Iterator<Item = Self> {
        let mut firsts: Vec<Fr> = elements.iter().map(denominator).collect();
        serial_batch_inversion_and_mul(&mut firsts, &-A);
        firsts.into_iter().map(Self::from_first)
    }

    /// From the first of the two candidates for `u`.
    fn from_first(first: Fr) -> Self {
        Self::above(first)
            .or_else(|| Self::above(-A - first))
            .expect("one of the two is on the curve")
    }

    /// The point with this `u` and the forced sign, if there is one.
    fn above(u: Fr) -> Option<Self> {
        let square = u * (u * (u + A) + Fr::ONE);
        if square.is_zero() {
            return Some(Self {
                u,
                v: Fr::ZERO,
                j: 0,
                z_inverse: Fr::ZERO,
            });
        }
        let z_inverse = square.pow(ODD_ROOT_EXPONENT);
        // For square = w²·ω^k, this is 1/w.
        let odd_root_inverse = square_times(z_inverse, Fr::TWO_ADICITY);
        let k = LOGARITHMS.of(square * odd_root_inverse.square());
        k.is_multiple_of(2).then(|| {
            let v = square * odd_root_inverse * LOGARITHMS.inverse_power(k / 2);
            Self {
                u,
                v,
                j: k / 2,
                z_inverse,
            }
        })
    }

    /// `z` in `v = z^(2²⁸)·ω^j`.
    pub fn z(&self) -> Fr {
        self.z_inverse.inverse().unwrap_or_default()
    }

    /// The point on the Edwards curve: `x = X_SCALE·u/v` and `y = (u − 1)/(u + 1)`.
    pub fn edwards(&self) -> EdwardsProjective {
        if self.v.is_zero() {
            return EdwardsProjective::new_unchecked(Fr::ZERO, -Fr::ONE, Fr::ZERO, Fr::ONE);
        }
        let (x, below, above) = (X_SCALE * self.u, self.u - Fr::ONE, self.u + Fr::ONE);
        EdwardsProjective::new_unchecked(x * above, below * self.v, x * below, self.v * above)
    }
}

/// Never zero, since `−1/Z` is not a square.
fn denominator(r: &Fr) -> Fr {
    Fr::ONE + Z * r.square()
}

fn square_times(x: Fr, times: u32) -> Fr {
    (0..times).fold(x, |x, _| x.square())
}

/// Tables for discrete logarithms among the powers of `ω`.
struct Logarithms {
    /// `ω^(d·2²¹)` to `d`.
    digits: HashMap<Fr, u32>,
    /// `ω^(−d·2^(7i))` at `[i][d]`.
    inverse_powers: Vec<Vec<Fr>>,
}

static LOGARITHMS: LazyLock<Logarithms> = LazyLock::new(|| {
    let powers = |base: Fr| {
        std::iter::successors(Some(Fr::ONE), move |power| Some(*power * base)).take(1 << WINDOW)
    };
    let inverse = OMEGA.inverse().expect("ω is not zero");
    Logarithms {
        digits: powers(square_times(OMEGA, WINDOW * (WINDOWS - 1)))
            .zip(0..)
            .collect(),
        inverse_powers: (0..WINDOWS)
            .map(|i| powers(square_times(inverse, WINDOW * i)).collect())
            .collect(),
    }
});

impl Logarithms {
    /// The `k` of `ω^k`, from its lowest digit up.
    fn of(&self, mut power: Fr) -> u32 {
        let mut k = 0;
        for (i, inverse_powers) in (0..).zip(&self.inverse_powers) {
            let digit = self.digits[&square_times(power, WINDOW * (WINDOWS - 1 - i))];
            power *= inverse_powers[digit as usize];
            k |= digit << (WINDOW * i);
        }
        k
    }

    /// `ω^(−k)`.
    fn inverse_power(&self, k: u32) -> Fr {
        let digit = |i: u32| (k >> (WINDOW * i)) as usize % (1 << WINDOW);
        (0..)
            .zip(&self.inverse_powers)
            .map(|(i, powers)| powers[digit(i)])
            .product()
    }
}
