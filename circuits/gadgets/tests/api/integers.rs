//! Variables compute what Rust's checked integers do.

use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use sumac_circuits::{
    Fr, SynthesisError,
    ark_r1cs_std::{fields::FieldVar, prelude::ToBitsGadget},
    prelude::*,
};

use crate::only;

#[method]
fn arithmetic(cx: &Cx, op: Var<u8>, a: Var<u64>, b: Var<u64>) -> Var<u64> {
    type Op = fn(Var<u64>, Var<u64>) -> Var<u64>;
    let ops: [Op; 8] = [
        |a, b| a + b,
        |a, b| a - b,
        |a, b| a * b,
        |a, b| a / b,
        |a, b| a % b,
        |a, b| a.min(b),
        |a, b| a.max(b),
        |a, _| a.cast::<u16>().cast(),
    ];
    (0..).zip(ops).fold(0.into(), |sum, (i, run)| {
        sum + cx.when(op.equals(i), || run(a, b))
    })
}

#[method]
fn order(_cx: &Cx, a: Var<u128>, b: Var<u128>) -> Var<[bool; 6]> {
    [
        a.lt(b),
        a.le(b),
        a.gt(b),
        a.ge(b),
        a.equals(b),
        a.precedes(b),
    ]
}

#[method]
fn logic(_cx: &Cx, a: Var<bool>, b: Var<bool>) -> Var<[bool; 5]> {
    [a & b, a | b, a ^ b, !a, (a, b).precedes((b, a))]
}

#[derive(Reason)]
enum Refusal {
    First,
    Second,
}

#[method]
fn picky(cx: &Cx, a: Var<bool>, b: Var<bool>) -> Var<u8> {
    cx.publish("seven", Var::<u8>::from(7));
    cx.require(a, Refusal::First);
    cx.require(b, Refusal::Second);
    Var::<u8>::from(200) + 55
}

#[method]
fn collatz(cx: &Cx, start: Var<u16>) -> Var<(u16, u8)> {
    cx.repeat(
        8,
        (start, 0.into()),
        |(n, _)| n.gt(1),
        |_, (n, steps): Var<(u16, u8)>| {
            let (half, odd) = n.div_rem(2);
            let odd = odd.equals(1);
            (odd.select(cx.when(odd, || n * 3 + 1), half), steps + 1)
        },
    )
}

#[method]
fn with_arkworks(_cx: &Cx, x: Var<u8>) -> Result<Var<(u32, bool, Fr)>, SynthesisError> {
    let cube = x.to_fp().pow_by_constant([3])?;
    let odd = Bool::from_boolean(&cube.to_bits_le()?[0]);
    let negated = odd.to_boolean().select(&cube.negate()?, &cube)?;
    Ok((
        Var::<u32>::from_fp(&cube),
        odd,
        Var::<Fr>::from_fp(&negated),
    ))
}

#[test]
fn arithmetic_is_checked() {
    let (mut sim, rng) = (only::<arithmetic>(), &mut ChaCha8Rng::seed_from_u64(1));
    for op in (0..8).cycle().take(160) {
        let [a, b] = [(); 2].map(|()| {
            *[
                0,
                1,
                65_535,
                65_536,
                1 << 32,
                u64::MAX,
                rng.r#gen(),
                rng.r#gen::<u64>() >> 32,
            ]
            .choose(rng)
            .unwrap()
        });
        let expected = match op {
            0 => a.checked_add(b).ok_or(Failure::Overflow),
            1 => a.checked_sub(b).ok_or(Failure::Overflow),
            2 => a.checked_mul(b).ok_or(Failure::Overflow),
            3 => a.checked_div(b).ok_or(Failure::DivisionByZero),
            4 => a.checked_rem(b).ok_or(Failure::DivisionByZero),
            5 => Ok(a.min(b)),
            6 => Ok(a.max(b)),
            _ => u16::try_from(a).map(u64::from).or(Err(Failure::Overflow)),
        };
        assert_eq!(
            sim.call("ann", arithmetic(op, a, b)),
            expected.map_err(Into::into),
            "{op} {a} {b}"
        );
    }
    sim.check_soundness("ann", &arithmetic(3, 1_000, 7))
        .unwrap();
}

#[test]
fn comparisons_hold_at_the_extremes() {
    let mut sim = only::<order>();
    let values = [0, 1, 1 << 127, u128::MAX];
    for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
        assert_eq!(
            sim.call("ann", order(a, b)),
            Ok([a < b, a <= b, a > b, a >= b, a == b, a < b])
        );
    }
}

#[test]
fn truth_tables_hold() {
    let mut sim = only::<logic>();
    for (a, b) in [(false, false), (false, true), (true, false), (true, true)] {
        assert_eq!(
            sim.call("ann", logic(a, b)),
            Ok([a & b, a | b, a ^ b, !a, (a, b) < (b, a)])
        );
    }
}

#[test]
fn the_first_reason_wins_and_a_rejection_publishes_zero() {
    let mut sim = only::<picky>();
    assert_eq!(sim.call("ann", picky(true, true)), Ok(255));
    assert_eq!(sim.published("seven"), Some(7_u8));
    assert_eq!(
        sim.call("ann", picky(false, false)),
        Err(Refusal::First.into())
    );
    assert_eq!(
        sim.call("ann", picky(true, false)),
        Err(Refusal::Second.into())
    );
    assert_eq!(sim.published("seven"), Some(0_u8));
}

#[test]
fn a_loop_stops_at_its_condition_or_its_bound() {
    let mut sim = only::<collatz>();
    assert_eq!(sim.call("ann", collatz(1)), Ok((1, 0)));
    assert_eq!(sim.call("ann", collatz(5)), Ok((1, 5)));
    assert_eq!(sim.call("ann", collatz(7)), Ok((40, 8)));
    assert_eq!(sim.call("ann", collatz(32_768)), Ok((128, 8)));
    assert_eq!(
        sim.call("ann", collatz(32_769)),
        Err(Failure::Overflow.into())
    );
}

#[test]
fn arkworks_gadgets_run_inside_a_method() {
    let mut sim = only::<with_arkworks>();
    assert_eq!(
        sim.call("ann", with_arkworks(4)),
        Ok((64, false, Fr::from(64)))
    );
    assert_eq!(
        sim.call("ann", with_arkworks(255)),
        Ok((16_581_375, true, Fr::from(-16_581_375)))
    );
    sim.check_soundness("ann", &with_arkworks(5)).unwrap();
}
