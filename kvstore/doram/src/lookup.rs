//! The holders' test of two slots against a tag, with tables that the builder deals (clause O10).
//!
//! To test a shared byte, the holders get shares of a random byte r, and of 256 bits that are zero only
//! at r. They open the byte XOR r, and read the bit there: a share of "the byte is not zero". Eight such
//! bits make a byte for the next round, so a difference of 16 bytes becomes 2, then 1, then one bit.

use crate::cipher::BLOCK_BYTES;
use crate::cuckoo::{SLOT_BYTES, Tag, slots_of};
use crate::error::Result;
use crate::fault::{Fault, planted};
use crate::link::{Peer, Step};
use crate::pair::{Half, Pair};
use crate::party::{Party, Role};
use crate::shared::{Shared, xor, xored};
use crate::shuffle::POSITION_BYTES;

/// The bytes that are tested for one slot, in each round.
const ROUNDS: [usize; 3] = [BLOCK_BYTES, 2, 1];
const TESTS: usize = 2 * (ROUNDS[0] + ROUNDS[1] + ROUNDS[2]);
const VECTOR_BYTES: usize = 32;
/// The outcome for one slot: its position, and a byte whose lowest bit says that it matches.
pub(crate) const OUTCOME_BYTES: usize = POSITION_BYTES + 1;

/// A holder's share of the byte r of each test, which it draws with the builder.
fn draw_masks(party: &mut Party, with: Peer) -> Vec<u8> {
    match planted(Fault::ReusedDealtByte) {
        true => party.draw(with, 1).repeat(TESTS),
        false => party.draw(with, TESTS),
    }
}

/// The builder's part of a look-up. It gives the shared outcomes of both slots.
pub(crate) fn deal(party: &mut Party) -> Result<Shared> {
    let (first, second) = (Peer::Next, Peer::Previous);
    let masks = xored(&draw_masks(party, first), &draw_masks(party, second));
    let mut vectors = party.draw(first, TESTS * VECTOR_BYTES);
    for (vector, mask) in vectors.chunks_mut(VECTOR_BYTES).zip(masks) {
        xor(vector, &[u8::MAX; VECTOR_BYTES]);
        vector[usize::from(mask / 8)] ^= 1 << (mask % 8);
    }
    party.send(second, Step::Deal, &vectors)?;
    Pair::HOLDERS.reshare(party, Step::Matches, Half::new(), 2 * OUTCOME_BYTES)
}

/// A holder's part, with its half of the table.
pub(crate) fn compare(party: &mut Party, slots: &[u8], tag: &Tag) -> Result<Shared> {
    let is_first = party.role == Role::FIRST_HOLDER;
    let (builder, partner) = match is_first {
        true => (Peer::Previous, Peer::Next),
        false => (Peer::Next, Peer::Previous),
    };
    let masks = draw_masks(party, builder);
    let vectors = match is_first {
        true => party.draw(builder, TESTS * VECTOR_BYTES),
        false => party.receive(builder, Step::Deal, TESTS * VECTOR_BYTES)?,
    };

    let slots = slots.as_chunks::<SLOT_BYTES>().0;
    let slots = slots_of(tag, slots.len()).map(|slot| slots[slot].split_at(BLOCK_BYTES));
    let mut differences = slots.map(|(stored, _)| stored).concat();
    if is_first {
        (differences.chunks_mut(BLOCK_BYTES)).for_each(|stored| xor(stored, tag));
    }
    let mut tested = 0;
    for bytes in ROUNDS {
        xor(&mut differences, &masks[tested..]);
        let opened = party.exchange(partner, Step::Compare, &differences)?;
        let packed = bytes.div_ceil(8);
        differences = vec![0; 2 * packed];
        for (index, byte) in opened.into_iter().enumerate() {
            let vector = &vectors[(tested + index) * VECTOR_BYTES..];
            let is_not_zero = vector[usize::from(byte / 8)] >> (byte % 8) & 1;
            let (slot, bit) = (index / bytes, index % bytes);
            differences[slot * packed + bit / 8] |= is_not_zero << (bit % 8);
        }
        tested += 2 * bytes;
    }

    let mut outcomes = Half::new();
    for ((_, position), differs) in slots.into_iter().zip(differences) {
        outcomes.extend_from_slice(position);
        outcomes.push(differs ^ u8::from(is_first));
    }
    Pair::HOLDERS.reshare(party, Step::Matches, outcomes, 2 * OUTCOME_BYTES)
}
