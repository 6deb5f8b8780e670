//! What a value must be beyond fitting its leaves, so that it has one encoding (clause B9).

use ark_ff::{BigInteger, PrimeField};
use sumac_primitives::{BLOCK_BITS, Fr, Packing, Type, power_of_two};

use super::{Bit, Wire, pack, range_check};
use crate::{
    builder::under,
    check::{Check, WireKind},
};

/// The bits of an ASCII character, and the one code above the space that is not printable.
const ASCII_BITS: usize = 7;
const DELETE: u8 = 0x7f;

/// Enforces that `leaves` are a value of type `ty`, as `Type::check` does. Assumes that they fit
/// their widths. It costs a row for each block of an option, one for each bit of an enum with spare
/// tags, and twelve for each character of a text.
pub(crate) fn enforce_form(ty: &Type, mut leaves: &[Wire]) {
    for (ty, leaves) in ty.restricted(&mut leaves) {
        let widths = ty.widths();
        match ty {
            Type::Text(_) => text(leaves, &widths),
            Type::Enum(names) if names.len() == 1 << widths[0] => {}
            Type::Enum(names) => under(Check::EnumTag, || {
                let last = Wire::constant(Fr::from(names.len() as u64) - Fr::from(1));
                range_check(last - leaves[0], widths[0]);
            }),
            _ => {
                for block in pack(&Packing::new(&widths[1..], BLOCK_BITS), &leaves[1..]) {
                    under(Check::NoneIsZero, || Bit::assume(leaves[0]).or_zero(block));
                }
            }
        }
    }
}

fn text(leaves: &[Wire], widths: &[u32]) {
    let mut goes_on = Bit::TRUE;
    for (leaf, width) in leaves.iter().zip(widths) {
        for bits in characters(*leaf, *width as usize / 8) {
            // From the space up, one of the two highest bits is set.
            let is_used = !(!bits[0] & !bits[1]);
            let is_delete = Bit::is_zero(number(&bits) + -Fr::from(DELETE));
            // Below the space only zero may pass, and DELETE, whose low bits are all set, never.
            let is_odd = (!is_used).wire() + is_delete.wire();
            under(Check::TextPrintable, || {
                number(&bits[2..]).enforce_product(is_odd, Wire::ZERO);
            });
            under(Check::TextEnd, || goes_on.or_zero(is_used.wire()));
            goes_on = is_used;
        }
    }
}

/// The bits of each of a leaf's `count` bytes, highest first. No byte is above 127.
fn characters(leaf: Wire, count: usize) -> Vec<[Bit; ASCII_BITS]> {
    let honest = leaf.value().into_bigint();
    under(Check::TextBytes, || {
        let character = |byte: usize| {
            let bit = |at| honest.get_bit(8 * byte + ASCII_BITS - 1 - at);
            std::array::from_fn(|at| Bit::witness(WireKind::Derived, bit(at)))
        };
        let characters: Vec<[Bit; ASCII_BITS]> = (0..count).rev().map(character).collect();
        let bytes = Vec::from_iter(characters.iter().map(|bits| number(bits)));
        Wire::join(&bytes, &vec![8; count]).enforce_product(Wire::ONE, leaf);
        characters
    })
}

/// The number with these bits, highest first. Free.
fn number(bits: &[Bit]) -> Wire {
    let terms = (0..).zip(bits.iter().rev());
    let terms = terms.map(|(at, bit)| (power_of_two(at), bit.wire()));
    Wire::sum(&Vec::from_iter(terms))
}
