//! Signed integers, shifts and `mul_div` compute what Rust's own do.

use num_bigint::BigUint;
use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use sumac_circuits::{Backend, Failure::*, Method, prelude::*};

/// The lowest bits of a number that is at an edge of a type with `bits` bits, or of any size.
fn draw(rng: &mut ChaCha8Rng, bits: u32) -> u128 {
    let edge = 1_u128 << *[0, 1, bits / 2, bits - 1].choose(rng).unwrap();
    let number = match rng.gen_range(0..4) {
        0 => edge,
        1 => edge.wrapping_add_signed(rng.gen_range(-2..3)),
        _ => rng.r#gen::<u128>() >> (128 - rng.gen_range(1..=bits)),
    };
    *[number, number, number.wrapping_neg()].choose(rng).unwrap()
}

/// An amount to shift by.
fn places(rng: &mut ChaCha8Rng, bits: u32) -> u32 {
    let any = rng.gen_range(0..bits);
    let edges = [0, 1, bits - 1, bits, bits + 1, u32::MAX];
    *[any, *edges.choose(rng).unwrap()].choose(rng).unwrap()
}

/// Runs `case` on a seeded generator, by turns under each backend.
fn cases<M: Method>(rounds: usize, case: impl Fn(&mut Sim, &mut ChaCha8Rng)) {
    let program = Program::new("test").method::<M>();
    let sim = |backend| Sim::try_with_backend(program.clone(), (), Suite::Poseidon, backend);
    let mut sims = [Backend::Groth16, Backend::Spartan].map(|backend| sim(backend).unwrap());
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    (0..rounds).for_each(|round| case(&mut sims[round % 2], rng));
}

/// Each line is a test: a method's arguments with how to draw them, its body, and the same in Rust.
macro_rules! agree {
    ($($name:ident($($arg:ident: $ty:ty = $draw:ident($bits:expr)),*) -> $result:ty: $body:expr => $rust:expr;)*) => {$(
        #[test]
        fn $name() {
            #[method]
            fn run(_cx: &Cx, $($arg: Var<$ty>),*) -> Var<$result> {
                $body
            }
            cases::<run>(150, |sim, rng| {
                $(let $arg = $draw(rng, $bits) as $ty;)*
                let expected: Result<$result, Failure> = $rust;
                let found = sim.call("ann", run($($arg),*));
                assert_eq!(found, expected.map_err(Into::into), "{:?}", [$($arg.to_string()),*]);
            });
        }
    )*};
}

macro_rules! shifts {
    ($t:ty) => {
        /// Rust's own drops the bits that it shifts out.
        fn shl(a: $t, n: u32) -> Result<$t, Failure> {
            a.checked_shl(n).filter(|x| x >> n == a).ok_or(Overflow)
        }

        agree! {
            shift_left(a: $t = draw(BITS), n: u32 = places(BITS)) -> $t: a << n => shl(a, n);
            shift_right(a: $t = draw(BITS), n: u32 = places(BITS)) -> $t: a >> n => a.checked_shr(n).ok_or(Overflow);
            shift_by_constants(a: $t = draw(BITS)) -> [$t; 4]: [a >> 0, a >> 3, a >> (BITS - 1), a << 2]
                => shl(a, 2).map(|left| [a, a >> 3, a >> (BITS - 1), left]);
        }
    };
}

macro_rules! signed {
    ($($name:ident: $t:ty, $u:ty;)*) => {$(mod $name {
        #![allow(clippy::unnecessary_cast, clippy::unnecessary_fallible_conversions, clippy::useless_conversion)]
        use super::*;

        const BITS: u32 = <$t>::BITS;

        fn divided(a: $t, b: $t) -> Result<($t, $t), Failure> {
            let failure = if b == 0 { DivisionByZero } else { Overflow };
            a.checked_div(b).zip(a.checked_rem(b)).ok_or(failure)
        }

        shifts!($t);
        agree! {
            add(a: $t = draw(BITS), b: $t = draw(BITS)) -> $t: a + b => a.checked_add(b).ok_or(Overflow);
            sub(a: $t = draw(BITS), b: $t = draw(BITS)) -> $t: a - b => a.checked_sub(b).ok_or(Overflow);
            mul(a: $t = draw(BITS), b: $t = draw(BITS)) -> $t: a * b => a.checked_mul(b).ok_or(Overflow);
            div_rem(a: $t = draw(BITS), b: $t = draw(BITS)) -> ($t, $t): a.div_rem(b) => divided(a, b);
            div_by_minus_one(a: $t = draw(BITS)) -> ($t, $t): a.div_rem(-1) => divided(a, -1);
            with_constants(a: $t = draw(BITS)) -> $t: a / -7 * 3 + -5 => Ok(a / -7 * 3 - 5);
            neg(a: $t = draw(BITS)) -> $t: -a => a.checked_neg().ok_or(Overflow);
            abs(a: $t = draw(BITS)) -> ($u, bool): (a.unsigned_abs(), a.is_negative()) => Ok((a.unsigned_abs(), a < 0));
            order(a: $t = draw(BITS), b: $t = draw(BITS)) -> ([bool; 6], $t, $t):
                ([a.lt(b), a.le(b), a.gt(b), a.ge(b), a.equals(b), a.precedes(b)], a.min(b), a.max(b))
                => Ok(([a < b, a <= b, a > b, a >= b, a == b, (a as $u) < b as $u], a.min(b), a.max(b)));
            cast(a: $t = draw(BITS)) -> i32: a.cast() => a.try_into().or(Err(Overflow));
            to_unsigned(a: $t = draw(BITS)) -> u64: a.to_unsigned() => a.try_into().or(Err(Overflow));
            to_signed(a: u64 = draw(64)) -> $t: a.to_signed() => a.try_into().or(Err(Overflow));
        }
    })*};
}

signed! {
    of_i8: i8, u8;
    of_i64: i64, u64;
    of_i128: i128, u128;
}

/// `a·b/d` in numbers of any size.
fn exactly<T: Into<BigUint> + TryFrom<BigUint>>(
    numbers: [T; 3],
    rounding: Rounding,
) -> Result<T, Failure> {
    let [a, b, d] = numbers.map(Into::into);
    if d == BigUint::ZERO {
        return Err(DivisionByZero);
    }
    let (quotient, twice) = (&a * &b / &d, &a * &b % &d * 2_u8);
    let goes_up = match rounding {
        Rounding::Down => false,
        Rounding::Up => twice != BigUint::ZERO,
        Rounding::HalfUp => twice >= d,
        _ => twice > d || (twice == d && quotient.bit(0)),
    };
    (quotient + u8::from(goes_up)).try_into().or(Err(Overflow))
}

macro_rules! unsigned {
    ($($name:ident: $t:ty;)*) => {$(mod $name {
        #![allow(clippy::unnecessary_cast)]
        use super::{Rounding::*, *};

        const BITS: u32 = <$t>::BITS;

        shifts!($t);
        agree! {
            down(a: $t = draw(BITS), b: $t = draw(BITS), d: $t = draw(BITS)) -> $t: a.mul_div(b, d, Down) => exactly([a, b, d], Down);
            up(a: $t = draw(BITS), b: $t = draw(BITS), d: $t = draw(BITS)) -> $t: a.mul_div(b, d, Up) => exactly([a, b, d], Up);
            half_up(a: $t = draw(BITS), b: $t = draw(BITS), d: $t = draw(BITS)) -> $t: a.mul_div(b, d, HalfUp) => exactly([a, b, d], HalfUp);
            half_even(a: $t = draw(BITS), b: $t = draw(BITS), d: $t = draw(BITS)) -> $t: a.mul_div(b, d, HalfEven) => exactly([a, b, d], HalfEven);
            ties(a: $t = draw(BITS)) -> [$t; 2]: [HalfUp, HalfEven].map(|rounding| a.mul_div(3, 6, rounding))
                => Ok([HalfUp, HalfEven].map(|rounding| exactly([a, 3, 6], rounding).unwrap()));
        }
    })*};
}

unsigned! {
    of_u8: u8;
    of_u64: u64;
    of_u128: u128;
}

#[test]
fn mul_div_is_exact_where_the_quotient_just_fits_and_costs_what_is_stated() {
    #[method]
    fn ratio(_cx: &Cx, a: Var<u128>, b: Var<u128>, d: Var<u128>) -> Var<u128> {
        a.mul_div(b, d, Rounding::HalfEven)
    }
    #[method]
    fn first(_cx: &Cx, a: Var<u128>, _b: Var<u128>, _d: Var<u128>) -> Var<u128> {
        a
    }
    let edges = [1, 2, 1 << 64, 1 << 127, u128::MAX - 1, u128::MAX];
    let mut sim = crate::only::<ratio>();
    for at in 0..edges.len().pow(3) {
        let [a, b, d] = [1, 6, 36].map(|step| edges[at / step % 6]);
        let expected = exactly([a, b, d], Rounding::HalfEven).map_err(Into::into);
        assert_eq!(sim.call("ann", ratio(a, b, d)), expected, "{a} {b} {d}");
    }
    let program = Program::new("test").method::<ratio>().method::<first>();
    let costs = program.costs(Suite::Mimc).unwrap();
    let [with, without] = ["ratio", "first"].map(|name| costs.method(name).unwrap().each);
    assert!(with - without <= 1_560, "{}", with - without);
}
