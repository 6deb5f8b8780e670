//! A trace as an onlooker sorts it.

use std::collections::HashSet;

use ark_bn254::G1Projective;
use sumac_primitives::field_to_bytes;
use sumac_primitives::spartan::{Part, Point};
use sumac_trace::internal::spartan::{Argument, RequestPoints, Seal, Vectors};
use sumac_trace::internal::{Close, Entry};

use crate::local::Local;

/// The entries of one epoch.
#[derive(Default)]
pub(super) struct Epoch {
    pub(super) requests: Vec<RequestPoints>,
    pub(super) vectors: Vec<Vectors>,
    pub(super) seal: Option<Seal>,
    pub(super) arguments: Vec<Argument>,
    pub(super) close: Option<Close>,
}

/// Each epoch that is cut, from the first.
pub(super) fn epochs(local: &Local) -> Vec<Epoch> {
    let (mut epochs, mut requests) = (Vec::<Epoch>::new(), Vec::new());
    for entry in local.entries() {
        match (entry, epochs.last_mut()) {
            (Entry::Request(request), _) => requests.extend(request.points),
            (Entry::Cut(_), _) => epochs.push(Epoch {
                requests: std::mem::take(&mut requests),
                ..Epoch::default()
            }),
            (Entry::Vectors(vectors), Some(epoch)) => epoch.vectors.push(vectors),
            (Entry::Seal(seal), Some(epoch)) => epoch.seal = Some(seal),
            (Entry::Argument(argument), Some(epoch)) => epoch.arguments.push(argument),
            (Entry::Close(close), Some(epoch)) => epoch.close = Some(close),
            _ => {}
        }
    }
    epochs
}

impl Epoch {
    /// The commitments to its opens, to its drops, or to a bag's new pages.
    pub(super) fn of(&self, part: Part) -> Vec<Point> {
        let lists = self.vectors.iter().filter(|vectors| vectors.part == part);
        lists.flat_map(|vectors| vectors.points.clone()).collect()
    }

    /// The commitments to all its vectors, early and late, and its proofs' totals.
    pub(super) fn commitments(&self) -> Vec<Point> {
        let requests = self
            .requests
            .iter()
            .flat_map(|one| [one.request, one.response, one.moves]);
        let state = Part::OF_STATE.into_iter().flat_map(|part| self.of(part));
        let late = self.arguments.iter().flat_map(|one| one.proof.late.clone());
        let totals = self.arguments.iter().map(|one| one.total);
        requests.chain(state).chain(late).chain(totals).collect()
    }

    /// Those, and every other point and scalar of its proofs.
    pub(super) fn elements(&self) -> Vec<[u8; 32]> {
        let proofs = || self.arguments.iter().map(|one| &one.proof);
        let inner = proofs().flat_map(|proof| proof.points.clone());
        let points = self
            .commitments()
            .into_iter()
            .chain(inner)
            .map(Point::to_bytes);
        let scalars = proofs().flat_map(|proof| proof.scalars.iter().copied().map(field_to_bytes));
        points.chain(scalars).collect()
    }
}

/// Whether no point or scalar of these epochs comes twice, or is the identity or zero.
pub(super) fn all_differ(epochs: &[Epoch]) -> bool {
    let mut seen = HashSet::from([Point::IDENTITY.to_bytes(), [0; 32]]);
    epochs
        .iter()
        .flat_map(Epoch::elements)
        .all(|bytes| seen.insert(bytes))
}

pub(super) fn curve(point: Point) -> G1Projective {
    point.decompress().unwrap().into()
}
