//! The cuckoo table that the builder makes of tags in the clear (clause O8).

use rand::RngCore;
use rand::seq::{SliceRandom, index};

use crate::cipher::BLOCK_BYTES;
use crate::fault::{Fault, planted};
use crate::shuffle::POSITION_BYTES;

/// A slot holds a tag and then its record's position, or zeros.
pub(crate) const SLOT_BYTES: usize = BLOCK_BYTES + POSITION_BYTES;
/// A table has two columns, each with two slots for each record.
pub(crate) const SLOTS_PER_RECORD: usize = 4;

const EMPTY: u32 = u32::MAX;

pub(crate) type Tag = [u8; BLOCK_BYTES];

/// The two slots of a tag, among `slots`. Each half of the tag picks one, in a column of its own.
pub(crate) fn slots_of(tag: &Tag, slots: usize) -> [usize; 2] {
    let (tag, column) = (u128::from_le_bytes(*tag), slots / 2);
    let reach = match planted(Fault::CrowdedSlots) {
        true => column / 3,
        false => column,
    };
    let pick = |half: u64| ((u128::from(half) * reach as u128) >> 64) as usize;
    [pick(tag as u64), column + pick((tag >> 64) as u64)]
}

/// A table, and what is left out of it.
pub(crate) struct Placement {
    pub(crate) slots: Vec<u8>,
    /// The positions of the stash, sorted.
    pub(crate) stash: Vec<u32>,
}

/// Places the `count` tags that are not zero, but for a stash of exactly `stash_size`. It gives `None`
/// if no placement leaves so few over, or if there are not `count` different ones.
///
/// The order is random and private. In the order of their positions, late tags would be left over more
/// often, and a holder could tell members from spares by their positions.
pub(crate) fn place(
    tags: &[Tag],
    count: usize,
    stash_size: usize,
    rng: &mut impl RngCore,
) -> Option<Placement> {
    let is_member = |position: &u32| tags[*position as usize] != Tag::default();
    let mut members: Vec<u32> = (0..tags.len() as u32).filter(is_member).collect();
    if members.len() != count || has_twins(tags, &members) {
        return None;
    }
    if !planted(Fault::PlacedInOrder) {
        members.shuffle(rng);
    }
    let mut table = vec![EMPTY; SLOTS_PER_RECORD * count];
    let (placed, mut stash): (Vec<u32>, Vec<u32>) =
        (members.iter()).partition(|&&position| insert(&mut table, tags, position));
    if stash.len() > stash_size {
        return None;
    }
    let padding = index::sample(rng, placed.len(), stash_size - stash.len());
    stash.extend(padding.iter().map(|index| placed[index]));
    stash.sort_unstable();

    let mut slots = vec![[0; SLOT_BYTES]; table.len()];
    for (slot, position) in slots.iter_mut().zip(table) {
        if position != EMPTY && stash.binary_search(&position).is_err() {
            slot[..BLOCK_BYTES].copy_from_slice(&tags[position as usize]);
            slot[BLOCK_BYTES..].copy_from_slice(&position.to_le_bytes());
        }
    }
    let slots = slots.into_flattened();
    Some(Placement { slots, stash })
}

/// Whether two members have one tag. Both would match a query, and garble its position.
fn has_twins(tags: &[Tag], members: &[u32]) -> bool {
    let number = |position: &u32| u128::from_le_bytes(tags[*position as usize]);
    let mut sorted: Vec<u128> = members.iter().map(number).collect();
    sorted.sort_unstable();
    sorted.windows(2).any(|pair| pair[0] == pair[1])
}

/// Inserts a tag, if any arrangement has room for it.
///
/// Take tags as edges between slots. A walk of evictions ends at a free slot, or runs round a cycle and
/// comes back to evict the new tag. If that happens from both its slots, its component already has as
/// many tags as slots.
fn insert(table: &mut [u32], tags: &[Tag], new: u32) -> bool {
    let size = table.len();
    let slots = |position: u32| slots_of(&tags[position as usize], size);
    slots(new).into_iter().any(|mut slot| {
        let mut homeless = new;
        loop {
            std::mem::swap(&mut homeless, &mut table[slot]);
            if homeless == EMPTY || homeless == new {
                break homeless == EMPTY;
            }
            let [first, second] = slots(homeless);
            slot = if slot == first { second } else { first };
        }
    })
}
