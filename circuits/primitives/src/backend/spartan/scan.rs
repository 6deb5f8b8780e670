//! The scan of one page: it produces the old page's entries, and consumes the new one's (clause D9).

use ark_ff::{AdditiveGroup, Field, serial_batch_inversion_and_mul};

use super::{Bag, MAX_LENGTH, Place, R1cs, Seed};
use crate::{Fr, Layout};

const OLD: usize = 1;
const NEW: usize = 2;
const WIRES: usize = 3;

/// For each slot, `x·(γ − f_old) = f_old − f_new` and `d·(γ − f_new) = γ·x`. Then `d` is the old
/// entry's weight less the new one's.
pub(super) fn r1cs(layout: &Layout, bag: Bag, seed: Seed) -> R1cs {
    let (challenges, width) = (seed.challenges(bag), bag.width(layout));
    let (mut rows, mut output) = (Vec::new(), Vec::new());
    for slot in 0..bag.slots(layout) {
        let [old, new] = [OLD, NEW].map(|page| Place::new(page, slot * width));
        let [x, d] = [0, 1].map(|wire| Place::new(WIRES, 2 * slot + wire));
        let mut difference = challenges.form(Fr::ONE, old, width);
        difference.extend(challenges.form(-Fr::ONE, new, width));
        let [below_old, below_new] = [old, new].map(|at| challenges.denominator(at, width));
        rows.push([vec![(x, Fr::ONE)], below_old, difference]);
        rows.push([vec![(d, Fr::ONE)], below_new, vec![(x, challenges.gamma)]]);
        output.push((d, Fr::ONE));
    }
    R1cs {
        public: 0,
        early: 2,
        late: 1,
        length: MAX_LENGTH,
        rows,
        output,
    }
}

/// The late vector and the output of the scan from the page `old` to the page `new`. Both hold
/// whole entries, and may leave out the empty slots at their end. A slot that is the same in both
/// has zeros.
pub fn scan_wires(layout: &Layout, bag: Bag, seed: Seed, old: &[Fr], new: &[Fr]) -> (Vec<Fr>, Fr) {
    if std::ptr::eq(old, new) {
        return Default::default();
    }
    let (challenges, width) = (seed.challenges(bag), bag.width(layout));
    let entries = |slot: usize| {
        [old, new].map(|page| (page.get(slot * width..(slot + 1) * width)).unwrap_or_default())
    };
    let changed: Vec<(usize, [Fr; 2])> = (0..old.len().max(new.len()) / width)
        .map(|slot| (slot, entries(slot)))
        .filter(|(_, [old, new])| old != new)
        .map(|(slot, entries)| (slot, entries.map(|entry| challenges.fingerprint(entry))))
        .collect();
    let below = changed.iter().flat_map(|(_, both)| *both);
    let mut inverses: Vec<Fr> = below.map(|f| challenges.gamma - f).collect();
    serial_batch_inversion_and_mul(&mut inverses, &Fr::ONE);

    let (mut wires, mut output) = (Vec::new(), Fr::ZERO);
    for ((slot, [old, new]), inverses) in changed.into_iter().zip(inverses.chunks(2)) {
        let x = (old - new) * inverses[0];
        let d = challenges.gamma * x * inverses[1];
        wires.resize(2 * slot, Fr::ZERO);
        wires.extend([x, d]);
        output += d;
    }
    (wires, output)
}
