//! The cleansing: it drops dummies and absent records, and shows only a power of two above the number
//! of the others (clause O14).
//!
//! Here a list of bits has a byte for each, in which only the lowest bit may be set.

use crate::error::{Error, Result};
use crate::fault::{Fault, planted};
use crate::link::Step;
use crate::party::Party;
use crate::record::{ALIBIS, FLAG_BYTE, PRESENT};
use crate::shared::Shared;
use crate::shuffle::Shuffle;
use crate::table::append_dummies;

/// The keep bit travels in the place of the alibis, which the build that follows clears.
const KEEP: usize = ALIBIS;

/// Gives the present records that are no dummies, among as many dummies as make their number a power
/// of two, and at least `least`.
pub(crate) fn cleanse(
    party: &mut Party,
    mut records: Shared,
    width: usize,
    least: usize,
) -> Result<Shared> {
    let is_real = party.role.flip(bits(&records, width, FLAG_BYTE, 7), 1);
    let mut keep = and(party, &is_real, &bits(&records, width, PRESENT, 0))?;
    let count = count(party, keep.clone())?;
    for digit in count.iter().filter(|_| planted(Fault::CountOpened)) {
        party.open(Step::Size, digit)?;
    }
    let size = open_size(party, &count, least)?;
    keep.extend(&padding(party, &count, size)?);

    append_dummies(party.role, &mut records, width, size);
    for (records, keep) in records.0.iter_mut().zip(&keep.0) {
        for (record, keep) in records.chunks_mut(width).zip(keep) {
            record[KEEP] = *keep;
        }
    }
    let mut records = Shuffle::draw(party, keep.len()).apply(party, records, width)?;
    let keep = party.open(Step::Keep, &bits(&records, width, KEEP, 0))?;
    if planted(Fault::DummyFlagsOpened) {
        party.open(Step::Keep, &bits(&records, width, FLAG_BYTE, 7))?;
    }
    let kept: Vec<usize> = (0..keep.len()).filter(|it| keep[*it] == 1).collect();
    if kept.len() != size {
        return Err(Error::Inconsistent("the kept records are miscounted"));
    }
    for share in &mut records.0 {
        for (to, from) in kept.iter().enumerate() {
            share.copy_within(from * width..(from + 1) * width, to * width);
        }
        share.truncate(size * width);
    }
    Ok(records)
}

/// One bit of each record.
fn bits(records: &Shared, width: usize, byte: usize, bit: u8) -> Shared {
    records.map(|share| share.chunks(width).map(|it| it[byte] >> bit & 1).collect())
}

fn and(party: &mut Party, first: &Shared, second: &Shared) -> Result<Shared> {
    party.replicate(Step::Count, first.and_term(second))
}

/// The number of set bits, in binary from the lowest digit on. Full adders turn three bits of one weight
/// into one of that weight and one of the next.
fn count(party: &mut Party, mut bits: Shared) -> Result<Vec<Shared>> {
    let mut digits = Vec::new();
    while !bits.is_empty() {
        let mut carries = Shared::default();
        while bits.len() > 1 {
            if bits.len() == 2 {
                bits.extend(&Shared::zeros(1));
            }
            let third = bits.len() / 3;
            let [a, b, c] = [0, 1, 2].map(|part| bits.slice(part * third..(part + 1) * third));
            let (a_xor_c, b_xor_c) = (&a ^ &c, &b ^ &c);
            carries.extend(&(&and(party, &a_xor_c, &b_xor_c)? ^ &c));
            bits = bits.slice(3 * third..bits.len());
            bits.extend(&(&a_xor_c ^ &b));
        }
        digits.push(std::mem::replace(&mut bits, carries));
    }
    Ok(digits)
}

fn digit(count: &[Shared], place: usize) -> Shared {
    count.get(place).cloned().unwrap_or(Shared::zeros(1))
}

/// The least power of two that covers both `count` and `least`. From the top down, it opens whether the
/// count is above each power, until it is.
fn open_size(party: &mut Party, count: &[Shared], least: usize) -> Result<usize> {
    // Whether any digit below each place is set.
    let mut any_below = vec![Shared::zeros(1)];
    for (place, digit) in count.iter().enumerate() {
        let both = and(party, digit, &any_below[place])?;
        any_below.push(&(digit ^ &any_below[place]) ^ &both);
    }
    for place in (least.ilog2() as usize..count.len()).rev() {
        // The count is at most 2^(place + 1), so these two cases exclude each other.
        let between = and(party, &count[place], &any_below[place])?;
        let is_above = &between ^ &digit(count, place + 1);
        if party.open(Step::Size, &is_above)? == [1] {
            return Ok(2 << place);
        }
    }
    Ok(least)
}

/// For each j below `size`, in some order, whether j ≥ `count`. It compares all of j's prefixes, a digit
/// at a time.
fn padding(party: &mut Party, count: &[Shared], size: usize) -> Result<Shared> {
    let places = size.ilog2() as usize;
    let mut equal = party.role.flip(digit(count, places), 1);
    let mut greater = Shared::zeros(1);
    for place in (0..places).rev() {
        let digit = digit(count, place).map(|share| share.repeat(equal.len()));
        let equal_with_one = and(party, &equal, &digit)?;
        equal = &equal ^ &equal_with_one;
        greater.extend(&(&greater ^ &equal));
        equal.extend(&equal_with_one);
    }
    Ok(&greater ^ &equal)
}
