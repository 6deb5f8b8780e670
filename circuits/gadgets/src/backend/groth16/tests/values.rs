//! Lies about enums, text, options, wide quotients, long keys and the time.

use ark_ff::{Field, PrimeField};
use num_bigint::BigUint;
use sumac_primitives::{Fr, bit_range, power_of_two};

use super::{
    batch::{assert_no_free_wire, proving_with},
    liar::Liar,
    lies,
};
use crate::{
    Array, Call,
    check::{Check, Check::*},
    prelude::*,
};

#[derive(Data)]
enum Side {
    Buy,
    Sell,
    Both,
}

#[derive(Reason)]
enum Refusal {
    Early,
}

#[method]
fn side(_cx: &Cx, _side: Var<Side>) {}

#[method]
fn maybe(_cx: &Cx, _value: Var<Option<(Side, [u128; 2])>>) {}

/// Its first leaf has two bytes.
#[method]
fn name(_cx: &Cx, _text: Var<Text<12>>) {}

#[method]
fn hinted(cx: &Cx) -> Var<Side> {
    cx.hint(|_| Side::Both, |side: Var<Side>| !side.is_zero())
}

#[method]
fn imported(_cx: &Cx, tag: Var<u8>) -> Var<Side> {
    Var::<Side>::from_fp(&tag.to_fp())
}

#[method]
fn ratio(_cx: &Cx, a: Var<u128>, b: Var<u128>, d: Var<u128>) -> Var<u128> {
    a.mul_div(b, d, Rounding::Down)
}

#[method]
fn signed(_cx: &Cx, a: Var<i128>, n: Var<u8>) -> Var<i128> {
    [a * a, a >> n.cast(), a / -3].at(n)
}

#[method]
fn key(cx: &Cx, id: Var<u64>) -> Var<LongKey> {
    cx.long_key(id)
}

#[method]
fn after(cx: &Cx, time: Var<u64>) {
    cx.require(cx.now().ge(time), Refusal::Early);
}

fn proving<R: Data>(call: Call<R>) -> Liar {
    let program = Program::new("probe")
        .method::<side>()
        .method::<maybe>()
        .method::<name>();
    let program = program
        .method::<hinted>()
        .method::<imported>()
        .method::<ratio>();
    proving_with(
        &program.method::<signed>().method::<key>().method::<after>(),
        call,
    )
}

fn text(text: &str) -> Liar {
    proving(name(Text::new(text)))
}

/// A product of 255 bits, which is more than the field holds.
fn wide() -> Liar {
    proving(ratio(u128::MAX, (1 << 127) - 9, (1 << 127) - 4))
}

/// Cuts a key from the hash plus `p`, where that sum still has 254 bits.
fn plus_p() -> Liar {
    let lie = |id| {
        let (mut liar, mut start) = (proving(key(id)), 208);
        let low = LongKey::of(Suite::Mimc, &id).to_string();
        let low = BigUint::parse_bytes(&low.as_bytes()[2..], 16).unwrap();
        let sum = Fr::from((low + BigUint::from(Fr::MODULUS)) % (BigUint::from(1_u8) << start));
        for (leaf, width) in LongKey::describe().widths().into_iter().enumerate() {
            start -= width;
            liar = liar.set(LowRange, leaf, bit_range(sum, start, width));
        }
        liar
    };
    let has_254_bits = |liar: &Liar| !liar.broken().contains(&Some(HighRange));
    (0..20).map(lie).find(has_254_bits).unwrap()
}

lies! {
    an_enums_spare_tag: EnumTag => proving(side(Side::Sell)).set(ArgumentRange, 0, 3);
    a_spare_tag_inside_an_option: EnumTag => proving(maybe(Some((Side::Buy, [1, 2])))).set(ArgumentRange, 1, 3);
    a_spare_tag_in_a_hint: EnumTag => proving(hinted()).set(HintRange, 0, 3);
    a_spare_tag_from_a_gadget: EnumTag => proving(imported(1)).set(ArgumentRange, 0, 3);
    the_payload_of_a_none: NoneIsZero => proving(maybe(None)).set(ArgumentRange, 1, 1);
    a_payload_in_a_nones_second_block: NoneIsZero => proving(maybe(None)).set(ArgumentRange, 3, 1);
    a_byte_behind_a_texts_end: TextEnd => text("").set(ArgumentRange, 0, 0x0041);
    a_byte_behind_the_end_in_a_later_leaf: TextEnd => text("A").set(ArgumentRange, 1, Fr::from(0x41) * power_of_two(72));
    a_control_character: TextPrintable => text("A").set(ArgumentRange, 0, 0x411b);
    a_delete_character: TextPrintable => text("A").set(ArgumentRange, 0, 0x417f);
    a_byte_beyond_ascii: TextBytes => text("A").set(ArgumentRange, 0, 0xc100);
    the_characters_of_another_text: TextBytes => text("A").set(ArgumentRange, 0, 0x0041).copy(TextBytes, &text("A"));

    a_wide_quotient_too_small: RemainderBelow => wide().change(QuotientRange, 1, |q| q - Fr::ONE);
    a_wide_quotient_too_large: RemainderRange => wide().change(QuotientRange, 1, |q| q + Fr::ONE);
    a_wide_remainder_out_of_the_air: Division => wide().change(RemainderRange, 1, |r| r + Fr::ONE);
    a_wide_quotient_in_the_field: QuotientRange =>
        proving(ratio(23, 1, 5)).set(QuotientRange, 1, Fr::from(23) / Fr::from(5));
    a_long_key_from_the_hash_plus_p: BelowModulus => plus_p();
}

#[test]
fn no_derived_wire_of_these_operations_is_free() {
    assert_no_free_wire([wide(), proving(signed(-77, 1)), proving(key(1))]);
}

#[test]
fn the_time_is_a_public_input_that_a_rejection_leaves_and_the_proof_rests_on() {
    const TIME: usize = 4;
    let [accepted, rejected] = [1_000, 1_001].map(|time| proving(after(time)));
    for liar in [&accepted, &rejected] {
        assert_eq!(liar.public_inputs()[TIME], Fr::from(1_000));
    }
    // A second later, there would have been no rejection.
    assert!(!rejected.claim_other(TIME).broken().is_empty());
}
