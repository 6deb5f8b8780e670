//! The state in memory, with each page's commitment before it is blinded.

use ark_bn254::G1Affine;
use rayon::prelude::*;
use sumac_circuits::internal::spartan::{Changes, State};
use sumac_kvstore::Store;
use sumac_primitives::Layout;
use sumac_primitives::spartan::{Bag, Point};
use sumac_spartan::commit_sparse;
use sumac_trace::internal::spartan::MAX_VECTORS;

use super::request::Request;
use super::service::Service;
use crate::closed::ClosedEpoch;
use crate::{Result, journal};

pub(super) struct Pages {
    pub(super) state: State,
    /// For each bag. They would give a page away to a guess.
    pub(super) unblinded: [Vec<G1Affine>; 2],
}

/// What an epoch did to the pages.
pub(super) struct Step {
    pub(super) changes: Changes,
    /// [`Pages::unblinded`], as it was before.
    pub(super) before: [Vec<G1Affine>; 2],
}

impl Pages {
    /// The pages at the checkpoint: its snapshot's records, in the slots that it carries.
    pub(super) fn load(layout: Layout, store: &Store, closed: &ClosedEpoch) -> Result<Self> {
        if closed.epoch == 0 {
            let first = sumac_spartan::commit(&Bag::first_gap(&layout), 0.into());
            return Ok(Self {
                state: State::new(layout),
                unblinded: [Vec::new(), vec![first.into()]],
            });
        }
        let mut failure = None;
        let read = store.snapshot(closed.epoch)?.records_from(0);
        let records = read.map_while(|read| {
            let (key, record) = read.map_err(|error| failure = Some(error)).ok()?;
            journal::record(&key, &record)
        });
        let present = records.filter(|record| record.value.is_some());
        let pages = Self::restore(layout, &closed.carried, present);
        failure.map_or(Ok(()), Err)?;
        pages.ok_or_else(|| closed.unreadable())
    }

    fn restore(
        layout: Layout,
        mut saved: &[u8],
        records: impl Iterator<Item = sumac_primitives::Record>,
    ) -> Option<Self> {
        let mut points = || -> Option<Vec<G1Affine>> {
            let count = u32::from_be_bytes(saved.split_off(..4)?.try_into().ok()?) as usize;
            let points = saved
                .split_off(..32 * count.min(MAX_VECTORS))?
                .as_chunks()
                .0;
            points
                .iter()
                .map(|bytes| Point::from_bytes(*bytes).decompress())
                .collect()
        };
        let unblinded = [points()?, points()?];
        let max_slots = unblinded[0].len() * Bag::Records.slots(&layout);
        let state = State::restore(layout, saved, records, max_slots)?;
        let fits = Bag::ALL.map(|bag| state.pages(bag)) == unblinded.each_ref().map(Vec::len);
        fits.then_some(Self { state, unblinded })
    }

    /// What a checkpoint carries: each bag's count of pages and their points, and then the slots.
    pub(super) fn save(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for points in &self.unblinded {
            bytes.extend((points.len() as u32).to_be_bytes());
            bytes.extend(
                points
                    .iter()
                    .flat_map(|point| Point::from(*point).to_bytes()),
            );
        }
        bytes.extend(self.state.save());
        bytes
    }

    /// Takes all the requests of `epoch`. Group work is done only for what they changed.
    pub(super) fn advance(
        &mut self,
        service: &Service,
        epoch: u64,
        requests: &[Request],
    ) -> Result<Step> {
        let accesses = requests
            .iter()
            .map(|request| service.accesses(&request.journalled));
        let accesses = accesses.sum::<Result<usize>>()?;
        let slots = |which, used| service.slots(epoch, which, used, accesses);
        let executed = requests.iter().map(|request| &request.journalled.executed);
        let changes = self.state.advance(executed, slots);

        let before = std::mem::take(&mut self.unblinded);
        self.unblinded = Bag::ALL.map(|bag| {
            let update = |page: usize| {
                let old = before[bag as usize].get(page).copied().unwrap_or_default();
                match &self.state.difference(&changes, bag, page)[..] {
                    [] => old,
                    difference => (commit_sparse(difference) + old).into(),
                }
            };
            (0..self.state.pages(bag))
                .into_par_iter()
                .map(update)
                .collect()
        });
        Ok(Step { changes, before })
    }
}
