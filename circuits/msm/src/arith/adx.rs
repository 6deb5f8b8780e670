//! Arithmetic with `mulx`, `adcx` and `adox`, which run two carry chains side by side.
//!
//! The algorithm is that of the portable path. `{m}` points to a [`Modulus`]: p at offset 0, 2p at
//! 32, and the inverse at 64.

#![allow(unsafe_code)]

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::arch::{asm, is_x86_feature_detected};

use super::{Arithmetic, Limbs, Modulus};

/// Exists only on a CPU with BMI2 and ADX.
#[derive(Clone, Copy, Debug)]
pub struct Adx(());

impl Adx {
    pub(super) fn detect() -> Option<Self> {
        (is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("adx")).then_some(Self(()))
    }
}

/// Sets `t0..t4` to `a·b[0]`.
#[rustfmt::skip]
macro_rules! first_product {
    () => { concat!(
        "mov rdx, [{b}]\n",
        "mulx {t1}, {t0}, [{a}]\n",
        "mulx {t2}, {lo}, [{a} + 8]\n",  "add {t1}, {lo}\n",
        "mulx {t3}, {lo}, [{a} + 16]\n", "adc {t2}, {lo}\n",
        "mulx {t4}, {lo}, [{a} + 24]\n", "adc {t3}, {lo}\n",
        "adc {t4}, 0\n",
    ) };
}

/// Adds `x·rdx` to four limbs. The fifth is still owed `hi` and both carries.
#[rustfmt::skip]
macro_rules! row {
    ($x:literal, $t0:literal $t1:literal $t2:literal $t3:literal) => { concat!(
        "xor {lo:e}, {lo:e}\n",
        "mulx {hi}, {lo}, [", $x, "]\n",      "adox ", $t0, ", {lo}\n", "adcx ", $t1, ", {hi}\n",
        "mulx {hi}, {lo}, [", $x, " + 8]\n",  "adox ", $t1, ", {lo}\n", "adcx ", $t2, ", {hi}\n",
        "mulx {hi}, {lo}, [", $x, " + 16]\n", "adox ", $t2, ", {lo}\n", "adcx ", $t3, ", {hi}\n",
        "mulx {hi}, {lo}, [", $x, " + 24]\n", "adox ", $t3, ", {lo}\n",
    ) };
}

/// Adds `a` times the limb of `b` at an offset, when the fifth limb is zero.
#[rustfmt::skip]
macro_rules! product {
    ($at:literal, $t0:literal $t1:literal $t2:literal $t3:literal $t4:literal) => { concat!(
        "mov rdx, [{b} + ", $at, "]\n",
        row!("{a}", $t0 $t1 $t2 $t3),
        "adcx {hi}, ", $t4, "\n", "adox ", $t4, ", {hi}\n",
    ) };
}

/// Adds `c` times the limb of `d` at an offset.
#[rustfmt::skip]
macro_rules! second_product {
    ($at:literal, $t0:literal $t1:literal $t2:literal $t3:literal $t4:literal) => { concat!(
        "mov rdx, [{d} + ", $at, "]\n",
        row!("{c}", $t0 $t1 $t2 $t3),
        "mov {lo:e}, 0\n", "adcx ", $t4, ", {hi}\n", "adox ", $t4, ", {lo}\n",
    ) };
}

/// Adds the multiple of p that clears the lowest limb. That register is the next fifth limb.
#[rustfmt::skip]
macro_rules! reduce {
    ($t0:literal $t1:literal $t2:literal $t3:literal $t4:literal) => { concat!(
        "mov rdx, [{m} + 64]\n", "imul rdx, ", $t0, "\n",
        row!("{m}", $t0 $t1 $t2 $t3),
        "adcx ", $t4, ", {hi}\n", "adox ", $t4, ", ", $t0, "\n",
    ) };
}

impl Arithmetic for Adx {
    #[inline(always)]
    fn add(self, m: &Modulus, a: &Limbs, b: &Limbs) -> Limbs {
        let [mut a0, mut a1, mut a2, mut a3] = *a;
        // SAFETY: it reads only `m`, and writes only the registers that it declares.
        unsafe {
            asm!(
                "add {a0}, {b0}", "adc {a1}, {b1}", "adc {a2}, {b2}", "adc {a3}, {b3}",
                "mov {b0}, {a0}", "mov {b1}, {a1}", "mov {b2}, {a2}", "mov {b3}, {a3}",
                "sub {b0}, [{m} + 32]", "sbb {b1}, [{m} + 40]",
                "sbb {b2}, [{m} + 48]", "sbb {b3}, [{m} + 56]",
                "cmovnc {a0}, {b0}", "cmovnc {a1}, {b1}", "cmovnc {a2}, {b2}", "cmovnc {a3}, {b3}",
                m = in(reg) m,
                a0 = inout(reg) a0, a1 = inout(reg) a1, a2 = inout(reg) a2, a3 = inout(reg) a3,
                b0 = inout(reg) b[0] => _, b1 = inout(reg) b[1] => _,
                b2 = inout(reg) b[2] => _, b3 = inout(reg) b[3] => _,
                options(pure, readonly, nostack),
            );
        }
        [a0, a1, a2, a3]
    }

    #[inline(always)]
    fn sub(self, m: &Modulus, a: &Limbs, b: &Limbs) -> Limbs {
        let [mut a0, mut a1, mut a2, mut a3] = *a;
        // SAFETY: it reads only `m`, and writes only the registers that it declares.
        unsafe {
            asm!(
                "sub {a0}, {b0}", "sbb {a1}, {b1}", "sbb {a2}, {b2}", "sbb {a3}, {b3}",
                "sbb {b0}, {b0}", "mov {b1}, {b0}", "mov {b2}, {b0}", "mov {b3}, {b0}",
                "and {b0}, [{m} + 32]", "and {b1}, [{m} + 40]",
                "and {b2}, [{m} + 48]", "and {b3}, [{m} + 56]",
                "add {a0}, {b0}", "adc {a1}, {b1}", "adc {a2}, {b2}", "adc {a3}, {b3}",
                m = in(reg) m,
                a0 = inout(reg) a0, a1 = inout(reg) a1, a2 = inout(reg) a2, a3 = inout(reg) a3,
                b0 = inout(reg) b[0] => _, b1 = inout(reg) b[1] => _,
                b2 = inout(reg) b[2] => _, b3 = inout(reg) b[3] => _,
                options(pure, readonly, nostack),
            );
        }
        [a0, a1, a2, a3]
    }

    #[inline(always)]
    fn negate_if(self, m: &Modulus, a: &Limbs, negate: bool) -> Limbs {
        let [mut r0, mut r1, mut r2, mut r3] = m.twice;
        // SAFETY: it touches only the registers that it declares.
        unsafe {
            asm!(
                "sub {r0}, {a0}", "sbb {r1}, {a1}", "sbb {r2}, {a2}", "sbb {r3}, {a3}",
                "test {negate:e}, {negate:e}",
                "cmovz {r0}, {a0}", "cmovz {r1}, {a1}", "cmovz {r2}, {a2}", "cmovz {r3}, {a3}",
                negate = in(reg) u32::from(negate),
                a0 = in(reg) a[0], a1 = in(reg) a[1], a2 = in(reg) a[2], a3 = in(reg) a[3],
                r0 = inout(reg) r0, r1 = inout(reg) r1, r2 = inout(reg) r2, r3 = inout(reg) r3,
                options(pure, nomem, nostack),
            );
        }
        [r0, r1, r2, r3]
    }

    #[inline(always)]
    fn mul(self, m: &Modulus, a: &Limbs, b: &Limbs) -> Limbs {
        let (r0, r1, r2, r3);
        // SAFETY: `self` shows that the CPU has these instructions. They read only `m`, `a` and
        // `b`, and write only the registers declared.
        unsafe {
            asm!(
                first_product!(),
                reduce!("{t0}" "{t1}" "{t2}" "{t3}" "{t4}"),
                product!(8, "{t1}" "{t2}" "{t3}" "{t4}" "{t0}"),
                reduce!("{t1}" "{t2}" "{t3}" "{t4}" "{t0}"),
                product!(16, "{t2}" "{t3}" "{t4}" "{t0}" "{t1}"),
                reduce!("{t2}" "{t3}" "{t4}" "{t0}" "{t1}"),
                product!(24, "{t3}" "{t4}" "{t0}" "{t1}" "{t2}"),
                reduce!("{t3}" "{t4}" "{t0}" "{t1}" "{t2}"),
                m = in(reg) m, a = in(reg) a, b = in(reg) b,
                t4 = out(reg) r0, t0 = out(reg) r1, t1 = out(reg) r2, t2 = out(reg) r3,
                t3 = out(reg) _, lo = out(reg) _, hi = out(reg) _, out("rdx") _,
                options(pure, readonly, nostack),
            );
        }
        [r0, r1, r2, r3]
    }

    #[inline(always)]
    fn mul_add(self, m: &Modulus, a: &Limbs, b: &Limbs, c: &Limbs, d: &Limbs) -> Limbs {
        let (r0, r1, r2, r3);
        // SAFETY: `self` shows that the CPU has these instructions. They read only `m` and the
        // four operands, and write only the registers declared.
        unsafe {
            asm!(
                first_product!(),
                second_product!(0, "{t0}" "{t1}" "{t2}" "{t3}" "{t4}"),
                reduce!("{t0}" "{t1}" "{t2}" "{t3}" "{t4}"),
                product!(8, "{t1}" "{t2}" "{t3}" "{t4}" "{t0}"),
                second_product!(8, "{t1}" "{t2}" "{t3}" "{t4}" "{t0}"),
                reduce!("{t1}" "{t2}" "{t3}" "{t4}" "{t0}"),
                product!(16, "{t2}" "{t3}" "{t4}" "{t0}" "{t1}"),
                second_product!(16, "{t2}" "{t3}" "{t4}" "{t0}" "{t1}"),
                reduce!("{t2}" "{t3}" "{t4}" "{t0}" "{t1}"),
                product!(24, "{t3}" "{t4}" "{t0}" "{t1}" "{t2}"),
                second_product!(24, "{t3}" "{t4}" "{t0}" "{t1}" "{t2}"),
                reduce!("{t3}" "{t4}" "{t0}" "{t1}" "{t2}"),
                // The sum is below 2.6p: take 2p off, if that does not borrow.
                "mov {t3}, {t4}", "mov {lo}, {t0}", "mov {hi}, {t1}", "mov rdx, {t2}",
                "sub {t3}, [{m} + 32]", "sbb {lo}, [{m} + 40]",
                "sbb {hi}, [{m} + 48]", "sbb rdx, [{m} + 56]",
                "cmovnc {t4}, {t3}", "cmovnc {t0}, {lo}", "cmovnc {t1}, {hi}", "cmovnc {t2}, rdx",
                m = in(reg) m, a = in(reg) a, b = in(reg) b, c = in(reg) c, d = in(reg) d,
                t4 = out(reg) r0, t0 = out(reg) r1, t1 = out(reg) r2, t2 = out(reg) r3,
                t3 = out(reg) _, lo = out(reg) _, hi = out(reg) _, out("rdx") _,
                options(pure, readonly, nostack),
            );
        }
        [r0, r1, r2, r3]
    }

    #[inline(always)]
    fn prefetch<T>(self, value: &T) {
        // SAFETY: every x86-64 CPU has SSE, and a prefetch has no visible effect.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast()) }
    }
}
