//! Packing small values into field elements (clause P4).

use crate::{FIELD_BITS, Fr, bit_range, power_of_two};

/// Every number of this many bits is a field element.
pub const BLOCK_BITS: u32 = FIELD_BITS - 1;

/// Where each of a list of leaves goes in a list of blocks.
///
/// Leaves fill a block in order, from its lowest bit. One that does not fit starts the next block,
/// and a whole field element has a block to itself. There is always a first block, even if it
/// stays empty. Packing is injective as long as each leaf fits its width.
#[derive(Clone, Debug)]
pub struct Packing {
    /// Each leaf's block, shift and width.
    places: Vec<(usize, u32, u32)>,
}

impl Packing {
    /// Places leaves of these widths, with room for `first_bits` bits in the first block.
    pub fn new(widths: &[u32], first_bits: u32) -> Self {
        let (mut block, mut used, mut room) = (0, 0, first_bits);
        let place = |&width: &u32| {
            if used + width > room {
                (block, used, room) = (block + 1, 0, BLOCK_BITS);
            }
            used += width;
            (block, used - width, width)
        };
        Self {
            places: widths.iter().map(place).collect(),
        }
    }

    /// How many blocks the leaves take.
    pub fn blocks(&self) -> usize {
        self.places.last().map_or(1, |(block, ..)| block + 1)
    }

    /// How many bits of the first block they take.
    pub(crate) fn first_bits(&self) -> u32 {
        self.places
            .iter()
            .filter(|(block, ..)| *block == 0)
            .map(|(.., width)| width)
            .sum()
    }

    /// The leaves of one block, as their weights and their positions in the list.
    pub fn terms(&self, block: usize) -> impl Iterator<Item = (Fr, usize)> {
        let placed = self
            .places
            .iter()
            .enumerate()
            .filter(move |(_, place)| place.0 == block);
        placed.map(|(leaf, &(_, shift, _))| (power_of_two(shift), leaf))
    }

    /// Packs `leaves`, which must have the widths given to [`Self::new`].
    pub fn pack(&self, leaves: &[Fr]) -> Vec<Fr> {
        let block = |block| {
            self.terms(block)
                .map(|(weight, leaf)| weight * leaves[leaf])
                .sum()
        };
        (0..self.blocks()).map(block).collect()
    }

    /// The leaves that [`Self::pack`] made `blocks` from. Missing blocks count as zero.
    pub fn unpack(&self, blocks: &[Fr]) -> Vec<Fr> {
        let leaf = |&(block, shift, width): &(usize, u32, u32)| {
            bit_range(blocks.get(block).copied().unwrap_or_default(), shift, width)
        };
        self.places.iter().map(leaf).collect()
    }
}
