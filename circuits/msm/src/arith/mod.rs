//! Field arithmetic for the inner loops.
//!
//! Elements are four limbs in Montgomery form with `R = 2²⁵⁶`, as in arkworks, but are only kept
//! **at most 2p**. Both of BN254's primes are below `0.19·R`, so the product of two such values
//! comes out below 2p without a final subtraction.

#[cfg(target_arch = "x86_64")]
mod adx;
mod coordinate;
mod portable;
#[cfg(test)]
mod tests;

use ark_bn254::{FqConfig, FrConfig};
use ark_ff::{BigInt, BigInteger, Fp256, MontBackend, MontConfig};

pub use coordinate::{Base, Coordinate, Quadratic};

/// An integer of 256 bits, the lowest limb first.
pub type Limbs = [u64; 4];

/// A prime, laid out for the assembly to read.
#[repr(C)]
pub struct Modulus {
    p: Limbs,
    twice: Limbs,
    /// `−1/p mod 2⁶⁴`.
    inverse: u64,
}

/// The base field.
pub(crate) const FQ: &Modulus = &Modulus::of::<FqConfig>();
/// The scalar field.
pub const FR: &Modulus = &Modulus::of::<FrConfig>();

impl Modulus {
    const fn of<C: MontConfig<4>>() -> Self {
        let p = C::MODULUS.0;
        let [a, b, c, d] = p;
        Self {
            p,
            twice: [a << 1, b << 1 | a >> 63, c << 1 | b >> 63, d << 1 | c >> 63],
            inverse: C::INV,
        }
    }
}

/// The arkworks element that `limbs` stands for.
#[inline]
pub fn to_ark<C: MontConfig<4>>(limbs: Limbs) -> Fp256<MontBackend<C, 4>> {
    let mut value = BigInt(limbs);
    while value >= C::MODULUS {
        value.sub_with_borrow(&C::MODULUS);
    }
    Fp256::new_unchecked(value)
}

/// One instruction set's arithmetic. Holding a value proves that the CPU has those instructions.
///
/// Every operand is at most 2p, and so is every result. A result is below 2p if it is a product,
/// or if the first operand is.
pub trait Arithmetic: Copy + Send + Sync {
    /// `a + b`.
    fn add(self, m: &Modulus, a: &Limbs, b: &Limbs) -> Limbs;
    /// `a − b`.
    fn sub(self, m: &Modulus, a: &Limbs, b: &Limbs) -> Limbs;
    /// `2p − a` if `negate`, else `a`, without a branch.
    fn negate_if(self, m: &Modulus, a: &Limbs, negate: bool) -> Limbs;
    /// `a·b / R`.
    fn mul(self, m: &Modulus, a: &Limbs, b: &Limbs) -> Limbs;
    /// `(a·b + c·d) / R`, with one reduction.
    fn mul_add(self, m: &Modulus, a: &Limbs, b: &Limbs, c: &Limbs, d: &Limbs) -> Limbs;
    /// Hints that the cache line at the start of `value` is needed soon.
    fn prefetch<T>(self, _value: &T) {}
}

/// The instruction set in use. It is chosen at run time, so that no build flag is needed.
#[derive(Clone, Copy, Debug)]
pub enum Cpu {
    /// Plain Rust.
    Portable(portable::Portable),
    /// x86-64 with BMI2 and ADX.
    #[cfg(target_arch = "x86_64")]
    Adx(adx::Adx),
}

impl Cpu {
    const PORTABLE: Self = Self::Portable(portable::Portable);

    /// The fastest that this machine has.
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(adx) = adx::Adx::detect() {
            return Self::Adx(adx);
        }
        Self::PORTABLE
    }

    /// The portable arithmetic and the fastest, which must agree.
    pub fn all() -> [Self; 2] {
        [Self::PORTABLE, Self::detect()]
    }
}

/// Evaluates an expression with `$arith` bound to the [`Arithmetic`] of a [`Cpu`].
#[macro_export]
macro_rules! with_arithmetic {
    ($cpu:expr, |$arith:ident| $body:expr) => {
        match $cpu {
            $crate::Cpu::Portable($arith) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::Cpu::Adx($arith) => $body,
        }
    };
}
