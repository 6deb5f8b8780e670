//! Moves: the entries that an instance takes out of the bags and puts into them (clause D3).

use ark_ff::{AdditiveGroup, Field, serial_batch_inversion_and_mul};

use super::{Bag, Seed};
use crate::{ExecutedRequest, Fr, Layout};

/// The slots of one instance of the open circuit, and of the drop circuit.
pub const SPLITS: usize = 4;
/// The width of a gap's stamp.
pub const STAMP_BITS: u32 = 48;

/// One entry of a moves vector. The entries follow each other in it, with nothing between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// The entry's bag.
    pub bag: Bag,
    /// Whether the entry is produced, and not consumed.
    pub produces: bool,
}

impl Move {
    /// What its weight counts for in the output.
    pub(super) fn sign(self) -> Fr {
        if self.produces { Fr::ONE } else { -Fr::ONE }
    }
}

/// The moves vector of a request, without the zeros at its end. Each place where its method names
/// a key has the old record and then the new one; `cells` says at which it made each access.
pub fn request_moves(layout: &Layout, request: &ExecutedRequest, cells: &[u32]) -> Vec<Fr> {
    let mut moves = Vec::new();
    for (access, cell) in request.accesses.iter().zip(cells) {
        moves.resize(*cell as usize * 2 * Bag::Records.width(layout), Fr::ZERO);
        // A key that had no record is opened, and then has an absent one of seq 0.
        let (value, seq) = (access.old.as_ref())
            .map_or((None, Fr::ZERO), |old| (old.value.as_ref(), old.seq.into()));
        let key = access.key.into();
        moves.extend(layout.blocks(key, value, seq));
        moves.extend(layout.blocks(key, access.new.as_ref(), request.seq.into()));
    }
    moves
}

/// A gap, its two halves on either side of a key, and that key's absent record. An open makes the
/// last three of the first, and a drop the other way round. In an unused slot all is zero.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Split {
    /// The key below, or 0.
    pub lo: Fr,
    /// The key that is opened or dropped.
    pub key: Fr,
    /// The key above, or `2^key_bits`.
    pub hi: Fr,
    /// The stamps of `(lo, hi)`, `(lo, key)` and `(key, hi)`.
    pub stamps: [Fr; 3],
    /// The record's.
    pub seq: Fr,
}

impl Split {
    /// The moves vector of the instance that has these slots.
    pub fn moves(layout: &Layout, splits: &[Self]) -> Vec<Fr> {
        let entries = |split: &Self| {
            let (Self { lo, key, hi, .. }, [whole, left, right]) = (*split, split.stamps);
            let gaps = [lo, hi, whole, lo, key, left, key, hi, right];
            gaps.into_iter().chain(layout.blocks(key, None, split.seq))
        };
        splits.iter().flat_map(entries).collect()
    }
}

/// The weight of each of `moves`, whose entries `vector` holds.
pub(super) fn weights(layout: &Layout, seed: Seed, moves: &[Move], mut vector: &[Fr]) -> Vec<Fr> {
    let challenges = Bag::ALL.map(|bag| seed.challenges(bag));
    let fraction = |step: &Move| {
        let (entry, rest) = vector.split_at(step.bag.width(layout).min(vector.len()));
        vector = rest;
        let challenges = challenges[step.bag as usize];
        let f = challenges.fingerprint(entry);
        (f, challenges.gamma - f)
    };
    let (mut weights, mut below): (Vec<Fr>, Vec<Fr>) = moves.iter().map(fraction).unzip();
    serial_batch_inversion_and_mul(&mut below, &Fr::ONE);
    (weights.iter_mut().zip(below)).for_each(|(weight, inverse)| *weight *= inverse);
    weights
}

/// The output of an instance with these `moves`, whose entries `vector` holds.
pub fn output_of(layout: &Layout, seed: Seed, moves: &[Move], vector: &[Fr]) -> Fr {
    let weights = weights(layout, seed, moves, vector).into_iter().zip(moves);
    weights.map(|(weight, step)| weight * step.sign()).sum()
}
