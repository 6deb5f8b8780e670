//! The shuffle: each pair of parties permutes once, so no party knows the whole (clause O4).

use rand::RngCore;
use rand::seq::SliceRandom;

use crate::error::Result;
use crate::fault::{Fault, planted};
use crate::link::Step;
use crate::pair::{Half, Pair};
use crate::party::{Party, Role};
use crate::shared::Shared;

/// The bytes of a position, which is little-endian.
pub(crate) const POSITION_BYTES: usize = 4;

/// The pairs, in the order in which they permute. The holders come last.
const PAIRS: [Pair; 3] = [
    Pair {
        without: Role::SECOND_HOLDER,
    },
    Pair {
        without: Role::FIRST_HOLDER,
    },
    Pair::HOLDERS,
];

/// A uniform permutation of `0..count`.
pub(crate) fn permutation(count: usize, rng: &mut impl RngCore) -> Vec<u32> {
    let mut order: Vec<u32> = (0..count as u32).collect();
    match planted(Fault::BiasedPermutations) {
        true => _ = order.partial_shuffle(rng, count / 4),
        false => order.shuffle(rng),
    }
    order
}

/// One party's view of a permutation, which may be applied to several lists.
pub(crate) struct Shuffle {
    count: usize,
    /// For each pair, where each of its outputs comes from. That of the other two parties is empty.
    sources: [Vec<u32>; 3],
}

impl Shuffle {
    pub(crate) fn draw(party: &mut Party, count: usize) -> Self {
        let mut sources = PAIRS.map(|pair| match pair.partner(party.role) {
            Some(partner) => permutation(count, party.common(partner)),
            None => Vec::new(),
        });
        if planted(Fault::TwoTurns) {
            sources[2].sort_unstable();
        }
        Self { count, sources }
    }

    /// Shuffles items of `width` bytes.
    pub(crate) fn apply(&self, party: &mut Party, items: Shared, width: usize) -> Result<Shared> {
        let half = self.apply_for_holders(party, items, width)?;
        Pair::HOLDERS.reshare(party, Step::Shuffle, half, self.count * width)
    }

    /// The same, but the result stays with the holders.
    pub(crate) fn apply_for_holders(
        &self,
        party: &mut Party,
        items: Shared,
        width: usize,
    ) -> Result<Half> {
        let mut half = PAIRS[0].fold(party.role, items);
        for (turn, sources) in self.sources.iter().enumerate() {
            if let Some(before) = turn.checked_sub(1) {
                half = PAIRS[before].pass(PAIRS[turn], party, half, self.count * width)?;
            }
            let mut permuted = Vec::with_capacity(half.len());
            for &source in sources {
                permuted.extend_from_slice(&half[source as usize * width..][..width]);
            }
            half = permuted;
        }
        Ok(half)
    }

    /// The shared positions that the items from `first` on are moved to. It runs the shuffle backwards
    /// over the numbers of the positions.
    pub(crate) fn positions(&self, party: &mut Party, first: usize) -> Result<Shared> {
        let length = self.count * POSITION_BYTES;
        let mut half = match party.role {
            Role::BUILDER => Half::new(),
            Role::FIRST_HOLDER => (0..self.count as u32).flat_map(u32::to_le_bytes).collect(),
            _ => vec![0; length],
        };
        for (turn, sources) in self.sources.iter().enumerate().rev() {
            let mut restored = vec![[0; POSITION_BYTES]; sources.len()];
            for (&source, position) in sources.iter().zip(half.as_chunks().0) {
                restored[source as usize] = *position;
            }
            half = restored.into_flattened();
            if let Some(before) = turn.checked_sub(1) {
                half = PAIRS[turn].pass(PAIRS[before], party, half, length)?;
            }
        }
        let skipped = first * POSITION_BYTES;
        half.drain(..skipped.min(half.len()));
        PAIRS[0].reshare(party, Step::Shuffle, half, length - skipped)
    }

    /// Has the holders permute once more, and gives them the new position of each old one.
    pub(crate) fn move_again(&mut self, party: &mut Party) -> Vec<u32> {
        let Some(partner) = Pair::HOLDERS.partner(party.role) else {
            return Vec::new();
        };
        let mut moved = permutation(self.count, party.common(partner));
        if planted(Fault::NoPi) {
            moved.sort_unstable();
        }
        let [.., sources] = &mut self.sources;
        for (&to, source) in moved.iter().zip(sources.clone()) {
            sources[to as usize] = source;
        }
        moved
    }
}
