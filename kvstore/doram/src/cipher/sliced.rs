//! LowMC on many blocks under one key, bit-sliced: a slice holds one bit of each of 512 blocks, and a
//! group is the 128 slices of those blocks.

use super::BLOCK_BYTES;
use super::matrices::{BITS, MATRICES, Matrix, ROUNDS, SBOXES};
use crate::circuit::Circuit;
use crate::cpu::Cpu;
use crate::shared::{Shared, xor};

const SLICE_BYTES: usize = 64;
const GROUP_BYTES: usize = BITS * SLICE_BYTES;

type Slice = [u8; SLICE_BYTES];
type Group = [Slice; BITS];

/// For the method of the four Russians: all 16 sums of each four slices.
#[repr(align(64))]
struct Sums([[Slice; 16]; BITS / 4]);

pub(super) struct Sliced<'a> {
    cpu: Cpu,
    key: &'a Shared,
    /// The groups of each share.
    state: [Vec<Group>; 2],
    sums: Box<Sums>,
    round: usize,
    length: usize,
}

impl<'a> Sliced<'a> {
    pub(super) fn new(cpu: Cpu, key: &'a Shared, blocks: &Shared) -> Self {
        let slice_share = |side: usize| {
            let groups = blocks.0[side].chunks(GROUP_BYTES).map(|blocks| {
                let mut group = [[0; SLICE_BYTES]; BITS];
                for (index, block) in blocks.as_chunks::<BLOCK_BYTES>().0.iter().enumerate() {
                    for (place, byte) in block.iter().enumerate() {
                        group[8 * place + index / SLICE_BYTES][index % SLICE_BYTES] = *byte;
                    }
                }
                transpose(&mut group);
                add_key(&mut group, &key.0[side]);
                group
            });
            groups.collect()
        };
        Self {
            cpu,
            key,
            state: [0, 1].map(slice_share),
            sums: Box::new(Sums([[[0; SLICE_BYTES]; 16]; BITS / 4])),
            round: 0,
            length: blocks.len(),
        }
    }
}

impl Circuit for Sliced<'_> {
    fn term(&mut self) -> Option<Vec<u8>> {
        if self.round == ROUNDS {
            return None;
        }
        let [first, second] = &self.state;
        let mut term = vec![[[[0; SLICE_BYTES]; 3]; SBOXES]; first.len()];
        self.cpu.run(
            #[inline(always)]
            || {
                for (term, (first, second)) in term.iter_mut().zip(first.iter().zip(second)) {
                    let boxes = first.as_chunks().0.iter().zip(second.as_chunks().0);
                    for (term, ([c0, b0, a0], [c1, b1, a1])) in term.iter_mut().zip(boxes) {
                        term[0] = product([a0, a1], [b0, b1]);
                        term[1] = product([a0, a1], [c0, c1]);
                        term[2] = product([b0, b1], [c0, c1]);
                    }
                }
            },
        );
        Some(term.into_flattened().into_flattened().into_flattened())
    }

    fn advance(&mut self, products: Shared) {
        let matrix = &MATRICES[self.round];
        self.round += 1;
        for (side, groups) in self.state.iter_mut().enumerate() {
            let products = products.0[side].as_chunks::<SLICE_BYTES>().0;
            let key = &self.key.0[side][self.round * BLOCK_BYTES..];
            self.cpu.run(
                #[inline(always)]
                || {
                    for (group, products) in groups.iter_mut().zip(products.chunks(3 * SBOXES)) {
                        substitute(group, products);
                        multiply(group, matrix, &mut self.sums);
                        add_key(group, key);
                    }
                },
            );
        }
    }

    fn output(&mut self) -> Shared {
        Shared(self.state.each_mut().map(|groups| {
            let mut share = vec![0; self.length];
            for (blocks, group) in share.chunks_mut(GROUP_BYTES).zip(groups) {
                transpose(group);
                let blocks = blocks.as_chunks_mut::<BLOCK_BYTES>().0;
                for (index, block) in blocks.iter_mut().enumerate() {
                    for (place, byte) in block.iter_mut().enumerate() {
                        *byte = group[8 * place + index / SLICE_BYTES][index % SLICE_BYTES];
                    }
                }
            }
            share
        }))
    }
}

/// Takes each eight slices as 64 matrices of 8 × 8 bits, and transposes those. It is its own inverse.
fn transpose(group: &mut Group) {
    for eight in group.as_chunks_mut::<8>().0 {
        for (width, mask) in [(4, 0x0f), (2, 0x33), (1, 0x55)] {
            for row in (0..8).filter(|row| row & width == 0) {
                let (upper, lower) = eight.split_at_mut(row + width);
                for (upper, lower) in upper[row].iter_mut().zip(&mut lower[0]) {
                    let swapped = (*upper >> width ^ *lower) & mask;
                    *upper ^= swapped << width;
                    *lower ^= swapped;
                }
            }
        }
    }
}

#[inline(always)]
fn sum(mut first: Slice, second: &Slice) -> Slice {
    xor(&mut first, second);
    first
}

#[inline(always)]
fn product([x0, x1]: [&Slice; 2], [y0, y1]: [&Slice; 2]) -> Slice {
    let mut term = [0; SLICE_BYTES];
    for (lane, term) in term.iter_mut().enumerate() {
        *term = x0[lane] & (y0[lane] ^ y1[lane]) ^ x1[lane] & y0[lane];
    }
    term
}

#[inline(always)]
fn substitute(group: &mut Group, products: &[Slice]) {
    for ([c, b, a], [ab, ac, bc]) in
        (group.as_chunks_mut().0.iter_mut()).zip(products.as_chunks().0)
    {
        let a_and_b = sum(*a, b);
        (*a, *b, *c) = (sum(*a, bc), sum(a_and_b, ac), sum(sum(a_and_b, c), ab));
    }
}

/// Only the matrix, which is public, indexes memory.
#[inline(always)]
fn multiply(group: &mut Group, matrix: &Matrix, Sums(sums): &mut Sums) {
    for (sums, four) in sums.iter_mut().zip(group.as_chunks::<4>().0) {
        for (bit, slice) in four.iter().enumerate() {
            for lower in 0..1 << bit {
                sums[1 << bit | lower] = sum(sums[lower], slice);
            }
        }
    }
    for (slice, row) in group.iter_mut().zip(&matrix.rows) {
        let mut total = [0; SLICE_BYTES];
        for ([low, high], byte) in sums.as_chunks().0.iter().zip(row.to_le_bytes()) {
            total = sum(total, &low[usize::from(byte & 15)]);
            total = sum(total, &high[usize::from(byte >> 4)]);
        }
        *slice = total;
    }
}

#[inline(always)]
fn add_key(group: &mut Group, key: &[u8]) {
    for (bit, slice) in group.iter_mut().enumerate() {
        let mask = (key[bit / 8] >> (bit % 8) & 1).wrapping_neg();
        *slice = sum(*slice, &[mask; SLICE_BYTES]);
    }
}
