//! For benchmarks: pages of records that no request wrote.
//!
//! The trace knows nothing of them. So the first epoch's scans claim the pages of an empty service
//! and compute with these: its totals balance and it closes, but no verifier accepts its proofs.
//! Later epochs are like any others.

use ark_bn254::G1Affine;
use rayon::prelude::*;
use sumac_circuits::internal::spartan::State;
use sumac_primitives::spartan::Bag;
use sumac_primitives::{Layout, Record};

/// The state of `count` records, by rising key, and the commitments to its pages.
pub(super) fn pages(
    layout: Layout,
    count: usize,
    records: impl Iterator<Item = Record>,
) -> Option<(State, [Vec<G1Affine>; 2])> {
    let state = State::unproven(layout, count, records)?;
    let commitments = Bag::ALL.map(|bag| {
        let commit = |page| sumac_spartan::commit(state.page(bag, page), 0.into()).into();
        (0..state.pages(bag)).into_par_iter().map(commit).collect()
    });
    Some((state, commitments))
}
