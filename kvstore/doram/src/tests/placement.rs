//! The builder's cuckoo table (clause O8).

use rand::Rng;
use rand::seq::SliceRandom;

use super::harness::rng;
use super::verdict::{Verdict, assert_catches, ensure, is_uniform};
use crate::cuckoo::{SLOT_BYTES, SLOTS_PER_RECORD, Tag, place, slots_of};
use crate::fault::{Fault, PLANTED};

/// Tags that pick among the first `1 / crowding` of each column, shuffled among as many spares.
fn crowded_tags(count: usize, crowding: u64, rng: &mut impl Rng) -> Vec<Tag> {
    let mut half = || u128::from(rng.r#gen::<u64>() / crowding);
    let mut tags: Vec<Tag> = (0..count)
        .map(|_| (half() << 64 | half()).to_le_bytes())
        .collect();
    tags.resize(2 * count, Tag::default());
    tags.shuffle(rng);
    tags
}

/// By union-find over the slots: a component has room for as many tags as it has slots.
fn least_left_over(tags: &[Tag], slots: usize) -> usize {
    let (mut parents, mut room): (Vec<usize>, _) = ((0..slots).collect(), vec![1isize; slots]);
    for tag in tags.iter().filter(|tag| **tag != Tag::default()) {
        let [first, second] = slots_of(tag, slots).map(|mut slot| {
            while parents[slot] != slot {
                slot = parents[slot];
            }
            slot
        });
        parents[second] = first;
        let joined = std::mem::take(&mut room[second]);
        room[first] += joined - 1;
    }
    room.iter().map(|room| room.min(&0).unsigned_abs()).sum()
}

#[test]
fn a_placement_leaves_over_as_few_tags_as_can_be() {
    let (mut rng, mut overflows) = (rng(1), 0);
    for _ in 0..2000 {
        let count = rng.gen_range(2..60);
        let tags = crowded_tags(count, rng.gen_range(1..6), &mut rng);
        let least = least_left_over(&tags, SLOTS_PER_RECORD * count);
        assert!(place(&tags, count, least, &mut rng).is_some());
        if let Some(fewer) = least.checked_sub(1) {
            assert!(place(&tags, count, fewer, &mut rng).is_none());
            overflows += 1;
        }
    }
    assert!(overflows > 500, "{overflows}");
}

#[test]
fn each_member_is_in_one_of_its_slots_or_in_a_sorted_stash_of_fixed_size() {
    let mut rng = rng(2);
    for count in 8..200 {
        let tags = crowded_tags(count, 2, &mut rng);
        let placement = place(&tags, count, 8, &mut rng).unwrap();
        assert!(placement.stash.len() == 8 && placement.stash.is_sorted());
        let slots = placement.slots.as_chunks::<SLOT_BYTES>().0;
        assert_eq!(slots.len(), 4 * count);
        for (position, tag) in (0u32..).zip(&tags) {
            let entry = [&tag[..], &position.to_le_bytes()].concat();
            let is_member = *tag != Tag::default();
            let holds_it = |slot: &usize| is_member && slots[*slot][..] == entry;
            let in_slots = slots_of(tag, slots.len()).into_iter().filter(holds_it);
            let in_stash = placement.stash.iter().filter(|it| **it == position);
            assert_eq!(in_slots.count() + in_stash.count(), usize::from(is_member));
        }
        let filled = slots.iter().filter(|slot| **slot != [0; SLOT_BYTES]);
        assert_eq!(filled.count(), count - 8);
    }
}

#[test]
fn a_member_with_a_zero_tag_or_a_twin_is_not_placed() {
    let (first, second, spare) = ([1; 16], [200; 16], Tag::default());
    assert!(place(&[first, second, spare], 2, 1, &mut rng(1)).is_some());
    assert!(place(&[first, spare, spare], 2, 1, &mut rng(1)).is_none());
    assert!(place(&[first, first, spare], 2, 1, &mut rng(1)).is_none());
}

/// Three tags want the same two slots. A holder sees the position of the one that is left over, and
/// those of the others when they are asked for.
fn the_stash_is_anywhere(fault: Option<Fault>) -> Verdict {
    let mut rng = rng(3);
    PLANTED.set(fault);
    let stashed = (0..600).map(|_| {
        let tags = crowded_tags(3, 1 << 32, &mut rng);
        place(&tags, 3, 1, &mut rng).unwrap().stash[0] as usize
    });
    let is_uniform = is_uniform(6, stashed);
    PLANTED.set(None);
    ensure(is_uniform, "the stash's positions are biased")
}

#[test]
fn o8_the_order_of_placing_keeps_positions_from_giving_members_away() {
    let faults = [(Fault::PlacedInOrder, "the stash's positions are biased")];
    assert_catches(the_stash_is_anywhere, &faults);
}
