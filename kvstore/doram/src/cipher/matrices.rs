//! LowMC's matrices, from the shrinking generator of its specification.

use std::array;
use std::sync::LazyLock;

pub(super) const ROUNDS: usize = 13;
pub(super) const SBOXES: usize = 42;
pub(super) const BITS: usize = 128;

const REGISTER_BITS: u32 = 80;
const TAPS: [u32; 6] = [0, 13, 23, 38, 51, 62];
const SKIPPED_BITS: usize = 160;

/// An invertible matrix over GF(2).
pub(super) struct Matrix {
    /// Row r gives bit r of the output.
    pub(super) rows: [u128; BITS],
    /// `columns[i][o][c]` is half `o` of the column for bit `c` of the input's half `i`.
    columns: [[[u64; 64]; 2]; 2],
}

/// One for each round.
pub(super) static MATRICES: LazyLock<[Matrix; ROUNDS]> = LazyLock::new(|| {
    let mut generator = Generator::new();
    array::from_fn(|_| {
        loop {
            let rows = array::from_fn(|_| generator.row());
            if is_invertible(rows) {
                break Matrix::new(rows);
            }
        }
    })
});

impl Matrix {
    fn new(rows: [u128; BITS]) -> Self {
        let half = |first_row: usize, column: usize| {
            let bit = |row: usize| ((rows[first_row + row] >> column & 1) as u64) << row;
            (0..64).map(bit).sum()
        };
        let columns =
            array::from_fn(|i| array::from_fn(|o| array::from_fn(|c| half(64 * o, 64 * i + c))));
        Self { rows, columns }
    }

    /// It neither branches on `block` nor indexes memory by it.
    #[inline(always)]
    pub(super) fn times(&self, block: u128) -> u128 {
        let (mut low, mut high) = (0, 0);
        for (half, columns) in [block as u64, (block >> 64) as u64]
            .iter()
            .zip(&self.columns)
        {
            for (bit, (to_low, to_high)) in columns[0].iter().zip(&columns[1]).enumerate() {
                let mask = (half >> bit & 1).wrapping_neg();
                low ^= mask & to_low;
                high ^= mask & to_high;
            }
        }
        u128::from(high) << 64 | u128::from(low)
    }
}

/// The last 80 bits of the sequence, with the oldest lowest.
struct Generator(u128);

impl Generator {
    fn new() -> Self {
        let mut generator = Self((1 << REGISTER_BITS) - 1);
        (0..SKIPPED_BITS).for_each(|_| _ = generator.step());
        generator
    }

    fn step(&mut self) -> u128 {
        let bit = TAPS.iter().fold(0, |sum, tap| sum ^ self.0 >> tap) & 1;
        self.0 = self.0 >> 1 | bit << (REGISTER_BITS - 1);
        bit
    }

    /// Of each pair of bits, the second counts if the first is set.
    fn row(&mut self) -> u128 {
        let (mut row, mut filled) = (0, 0);
        while filled < BITS {
            let (counts, bit) = (self.step(), self.step());
            row |= (counts & bit) << filled;
            filled += counts as usize;
        }
        row
    }
}

fn is_invertible(mut rows: [u128; BITS]) -> bool {
    (0..BITS).all(|done| {
        let (row, pivot) = (rows[done], rows[done] & rows[done].wrapping_neg());
        for later in rows[done + 1..].iter_mut().filter(|it| **it & pivot != 0) {
            *later ^= row;
        }
        row != 0
    })
}
