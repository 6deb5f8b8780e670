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
    /// Whether a benchmark gave the service records before its first request.
    is_preloaded: bool,
}

/// What an epoch did to the pages.
pub(super) struct Step {
    pub(super) changes: Changes,
    /// How many keys its methods name.
    pub(super) accesses: usize,
    /// [`Pages::unblinded`], as it was before.
    pub(super) before: [Vec<G1Affine>; 2],
}

impl Pages {
    /// The pages at the checkpoint: its snapshot's records, in the slots that it carries.
    pub(super) fn load(layout: Layout, store: &Store, closed: &ClosedEpoch) -> Result<Self> {
        let mut failure = None;
        let read = store.snapshot(closed.epoch)?.records_from(0);
        let records = read.map_while(|read| {
            let (key, record) = read.map_err(|error| failure = Some(error)).ok()?;
            journal::record(&key, &record)
        });
        let present = records.filter(|record| record.value.is_some());
        let pages = match closed.epoch {
            #[cfg(feature = "preload")]
            0 if let count @ 1.. = store.snapshot(0)?.records_from(0).count() => {
                super::preload::pages(layout, count, present).map(|(state, unblinded)| Self {
                    state,
                    unblinded,
                    is_preloaded: true,
                })
            }
            0 => Some(Self::new(layout)),
            _ => Self::restore(layout, &closed.carried, present),
        };
        failure.map_or(Ok(()), Err)?;
        pages.ok_or_else(|| closed.unreadable())
    }

    fn new(layout: Layout) -> Self {
        let first = sumac_spartan::commit(&Bag::first_gap(&layout), 0.into());
        Self {
            state: State::new(layout),
            unblinded: [Vec::new(), vec![first.into()]],
            is_preloaded: false,
        }
    }

    /// Whether `epoch` is the one that brings preloaded records into the trace, by false proofs.
    pub(super) fn is_sham(&self, epoch: u64) -> bool {
        self.is_preloaded && epoch == 1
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
        fits.then_some(Self {
            state,
            unblinded,
            is_preloaded: false,
        })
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

        let mut before = std::mem::take(&mut self.unblinded);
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
        if self.is_sham(epoch) {
            before = Self::new(service.schema().layout).unblinded;
        }
        Ok(Step {
            changes,
            accesses,
            before,
        })
    }
}
