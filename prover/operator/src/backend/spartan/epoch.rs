//! An epoch between its cut and its close: its instances, and what opens their early vectors.

use std::iter::zip;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use ark_bn254::G1Affine;
use parking_lot::RwLock;
use rayon::prelude::*;
use sumac_circuits::internal::spartan::{Changes, Splits};
use sumac_primitives::spartan::{Bag, Instance, Part, Point, SPLITS, Seed, Split, Statement};
use sumac_primitives::{Fr, field_to_bytes};
use sumac_spartan::{blind_all, commit_all, commit_scalar};
use sumac_trace::internal::NetBlinding;
use sumac_trace::internal::spartan::{BagAudit, MAX_POINTS, Vectors};

use super::pages::{Pages, Step};
use super::request::Request;
use super::service::Service;
use crate::{Error, Result};

/// An instance, and the blindings of its early vectors.
pub(super) struct Opened {
    pub(super) instance: Instance,
    pub(super) blindings: Vec<Fr>,
}

pub(super) struct Epoch {
    pub(super) service: Arc<Service>,
    pub(super) number: u64,
    pub(super) requests: Vec<Request>,
    /// As they are at its cut. Nothing changes them before its close.
    pub(super) pages: Arc<RwLock<Pages>>,
    pub(super) changes: Changes,
    /// How many keys its methods name, which is public.
    pub(super) accesses: usize,
    /// For each of [`Part::OF_STATE`], its instances, and how many of them have a vector of this
    /// epoch. A bag that shrinks has fewer new pages than scans.
    parts: Vec<(Vec<Opened>, usize)>,
}

impl Epoch {
    /// Commits to the opens, the drops and the pages, which have just taken `step`.
    pub(super) fn new(
        service: Arc<Service>,
        number: u64,
        requests: Vec<Request>,
        pages: Arc<RwLock<Pages>>,
        Step {
            changes,
            accesses,
            before,
        }: Step,
    ) -> Self {
        let splits = [(Part::Open, &changes.opens), (Part::Drop, &changes.drops)];
        let splits = splits.map(|(part, splits)| {
            (
                open_splits(&service, number, part, splits),
                splits.instances,
            )
        });
        let after = pages.read().unblinded.clone();
        let scans = Bag::ALL.map(|bag| {
            let sides = [&before[bag as usize][..], &after[bag as usize]];
            (open_scans(&service, number, bag, sides), sides[1].len())
        });
        Self {
            parts: splits.into_iter().chain(scans).collect(),
            service,
            number,
            requests,
            pages,
            changes,
            accesses,
        }
    }

    fn of_state(&self) -> impl Iterator<Item = (Part, &[Opened], usize)> {
        let parts = Part::OF_STATE.into_iter().zip(&self.parts);
        parts.map(|(part, (opened, new))| (part, &opened[..], *new))
    }

    /// The instances of a part that is no method.
    pub(super) fn opened(&self, part: Part) -> &[Opened] {
        let found = self.of_state().find(|(other, ..)| *other == part);
        found.map_or(&[], |(_, opened, _)| opened)
    }

    /// The early vectors that the trace at `path`, which holds `held`, lacks. Fails if they would not
    /// make its instances these.
    pub(super) fn lacking_in(&self, path: &Path, mut held: BagAudit) -> Result<Vec<Vectors>> {
        let unbalanced = |cause: String| Error::Unbalanced {
            epoch: self.number,
            cause,
        };
        let mut lacking = Vec::new();
        while let Some(next) = self.next_vectors(&held).filter(|_| held.seed().is_none()) {
            held.rehearse(&next)
                .map_err(|violation| unbalanced(violation.to_string()))?;
            lacking.push(next);
        }
        self.differs_from(&held).map_or(Ok(lacking), |part| {
            let name = part.name(self.service.schema());
            let cause = format!("its instances of {name} are not those that the store gives");
            // Until the seal, nothing else checks the trace's vectors.
            Err(match held.seed() {
                None => Error::damaged(path, cause),
                Some(_) => unbalanced(cause),
            })
        })
    }

    fn next_vectors(&self, held: &BagAudit) -> Option<Vectors> {
        self.of_state().find_map(|(part, opened, new)| {
            let lacking = opened
                .get(held.committed(part)..new)?
                .iter()
                .take(MAX_POINTS);
            let points =
                Vec::from_iter(lacking.filter_map(|one| one.instance.early.last().copied()));
            (!points.is_empty()).then_some(Vectors { part, points })
        })
    }

    fn differs_from(&self, held: &BagAudit) -> Option<Part> {
        let differs = |(part, opened, _): &(Part, &[Opened], usize)| {
            let traced = (0..).map_while(|index| held.instance(*part, index));
            !traced.eq(opened.iter().map(|one| one.instance.clone()))
        };
        self.of_state().find(differs).map(|(part, ..)| part)
    }

    /// The blinding of the total of a run of instances of a part that is no method.
    pub(super) fn total_blinding(&self, seed: Seed, part: Part, run: Range<usize>) -> Fr {
        let term = |index: usize| {
            self.service
                .total_term(self.number, seed, Some(part), index as u64)
        };
        run.into_par_iter().map(term).sum()
    }

    /// The same for some requests.
    pub(super) fn requests_blinding<'a>(
        &self,
        seed: Seed,
        requests: impl Iterator<Item = &'a Request>,
    ) -> Fr {
        let seqs = Vec::from_iter(requests.map(|request| request.journalled.executed.seq.get()));
        (seqs.into_par_iter())
            .map(|seq| self.service.total_term(self.number, seed, None, seq))
            .sum()
    }

    /// `R`, the sum of the blindings of all its totals.
    pub(super) fn net_blinding(&self, seed: Seed) -> NetBlinding {
        let of_part = |(part, opened, _): (Part, &[Opened], usize)| {
            self.total_blinding(seed, part, 0..opened.len())
        };
        let of_state: Fr = self.of_state().map(of_part).sum();
        NetBlinding(field_to_bytes(
            of_state + self.requests_blinding(seed, self.requests.iter()),
        ))
    }

    /// What a proof of `instances` must show. The operator makes the total itself, since a valid
    /// proof allows junk in it that would spoil the close.
    pub(super) fn statement(
        &self,
        seed: Seed,
        part: Part,
        instances: Vec<Instance>,
        output: Fr,
        blinding: Fr,
    ) -> Statement {
        let charter = &self.service.charter;
        Statement {
            service: charter.service().to_bytes(),
            release: charter.release().hash().to_bytes(),
            seed,
            part,
            instances,
            total: commit_scalar(output, blinding).into(),
        }
    }
}

fn open_splits(service: &Service, epoch: u64, part: Part, splits: &Splits) -> Vec<Opened> {
    let opening = |index: usize| {
        let moves = Split::moves(&service.schema().layout, splits.of(index, 1));
        let blinding = service.split_blinding(epoch, part, index, &moves);
        (moves, blinding)
    };
    let openings: Vec<_> = (0..splits.instances).into_par_iter().map(opening).collect();
    let opened = |(index, (point, (_, blinding))): (usize, (Point, _))| Opened {
        instance: Instance {
            public: vec![(splits.time + (index * SPLITS) as u64).into()],
            early: vec![point],
        },
        blindings: vec![blinding],
    };
    let points = zip(commit_all(&openings), openings);
    points.enumerate().map(opened).collect()
}

/// `sides` are a bag's unblinded pages before and after `epoch`.
fn open_scans(service: &Service, epoch: u64, bag: Bag, sides: [&[G1Affine]; 2]) -> Vec<Opened> {
    let blind = |epoch: u64, pages: &[G1Affine]| {
        let blinding = |(index, page): (usize, &G1Affine)| {
            service.page_blinding(epoch, bag, index, (*page).into())
        };
        let blindings: Vec<Fr> = pages.par_iter().enumerate().map(blinding).collect();
        Vec::from_iter(zip(blind_all(pages, &blindings), blindings))
    };
    let sides = [blind(epoch - 1, sides[0]), blind(epoch, sides[1])];
    let opened = |index: usize| {
        let missing = (Point::IDENTITY, Fr::default());
        let pages = sides
            .iter()
            .map(|side| *side.get(index).unwrap_or(&missing));
        let ((early, blindings), public) = (pages.unzip(), Vec::new());
        Opened {
            instance: Instance { public, early },
            blindings,
        }
    };
    (0..sides[0].len().max(sides[1].len()))
        .map(opened)
        .collect()
}
