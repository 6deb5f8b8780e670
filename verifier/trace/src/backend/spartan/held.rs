//! The early commitments that a verifier holds, from their entries until their proofs.

use std::collections::{BTreeMap, VecDeque};

use sumac_primitives::Layout;
use sumac_primitives::spartan::{Bag, Instance, Part, Point, SPLITS, commit};

use super::entry::RequestPoints;
use crate::layout::wire::{Reader, Wire, Writer, fields};
use crate::rule::{Rule, Violation};

/// The most opens of an epoch, the most drops, and the most pages of a bag. It bounds a verifier's
/// memory.
pub const MAX_VECTORS: usize = if cfg!(test) { 1 << 3 } else { 1 << 22 };

/// The input's own size is the bound on what a saved chain holds.
const UNBOUNDED: usize = usize::MAX;

/// An instance of the open or the drop circuit.
#[derive(Clone, Copy, Debug)]
struct Timed {
    /// The count of its first slot.
    time: u64,
    moves: Point,
}
fields!(Timed: time, moves);

#[derive(Clone, Debug, Default)]
pub(crate) struct Held {
    /// For each method, those of its requests in the chain's backlog.
    requests: BTreeMap<u8, VecDeque<RequestPoints>>,
    /// The open and drop slots so far, over the service's life.
    time: u64,
    /// The open epoch's opens, and its drops.
    splits: [Vec<Timed>; 2],
    /// Each bag's pages at the last close, and in the open epoch.
    old_pages: [Vec<Point>; 2],
    new_pages: [Vec<Point>; 2],
    /// How many instances of each of [`Part::OF_STATE`] are proven.
    proven: [usize; 4],
}

/// The place of a part in [`Part::OF_STATE`].
fn place(part: Part) -> Option<usize> {
    Part::OF_STATE.iter().position(|other| *other == part)
}

impl Held {
    /// No record, and one gap under the blinding 0.
    pub(super) fn new(layout: &Layout) -> Self {
        let first = commit(&Bag::first_gap(layout), 0.into());
        Self {
            old_pages: [Vec::new(), vec![first]],
            ..Self::default()
        }
    }

    pub(super) fn push_request(&mut self, method: u8, points: RequestPoints) {
        self.requests.entry(method).or_default().push_back(points);
    }

    /// Those of a method's unproven requests, oldest first.
    pub(super) fn requests(&self, method: u8) -> impl Iterator<Item = &RequestPoints> {
        self.requests.get(&method).into_iter().flatten()
    }

    /// How many early vectors the open epoch has of a part, or pages of its bag.
    pub(crate) fn committed(&self, part: Part) -> usize {
        match part {
            Part::Method(_) => 0,
            Part::Open => self.splits[0].len(),
            Part::Drop => self.splits[1].len(),
            Part::Scan(bag) => self.new_pages[bag as usize].len(),
        }
    }

    pub(super) fn push(&mut self, part: Part, points: &[Point]) -> Result<(), Violation> {
        Rule::HeldVectors.require(self.committed(part) + points.len() <= MAX_VECTORS, || {
            format!("the epoch has over {MAX_VECTORS} opens, drops or pages of one bag")
        })?;
        // Or a live key could be dropped, opened again, and read as absent.
        Rule::OpensFirst.require(part != Part::Open || self.splits[1].is_empty(), || {
            "an open comes after a drop of its epoch".into()
        })?;
        let splits = match part {
            Part::Method(_) => return Err(Violation::malformed("a method has no such vectors")),
            Part::Open => &mut self.splits[0],
            Part::Drop => &mut self.splits[1],
            Part::Scan(bag) => {
                self.new_pages[bag as usize].extend(points);
                return Ok(());
            }
        };
        for &moves in points {
            let time = self.time + 1;
            splits.push(Timed { time, moves });
            self.time += SPLITS as u64;
        }
        Ok(())
    }

    /// The instance of the open epoch at `index`, for a part that is no method. A page that one
    /// side lacks is the identity.
    pub(crate) fn instance(&self, part: Part, index: usize) -> Option<Instance> {
        let timed = |splits: &[Timed]| {
            splits.get(index).map(|timed| Instance {
                public: vec![timed.time.into()],
                early: vec![timed.moves],
            })
        };
        match part {
            Part::Method(_) => None,
            Part::Open => timed(&self.splits[0]),
            Part::Drop => timed(&self.splits[1]),
            Part::Scan(bag) => {
                let sides = [&self.old_pages, &self.new_pages];
                let pages = sides.map(|side| side[bag as usize].get(index).copied());
                pages.iter().any(Option::is_some).then(|| Instance {
                    public: Vec::new(),
                    early: pages.map(|page| page.unwrap_or(Point::IDENTITY)).into(),
                })
            }
        }
    }

    /// How many instances of a part that is no method are proven in the open epoch.
    pub(crate) fn proven(&self, part: Part) -> usize {
        place(part).map_or(0, |place| self.proven[place])
    }

    /// Counts the next instances of a part as proven.
    pub(super) fn advance(&mut self, part: Part, count: usize) {
        if let Some(place) = place(part) {
            self.proven[place] += count;
        } else if let Part::Method(method) = part {
            let mut queue = self.requests.remove(&method).unwrap_or_default();
            queue.drain(..count.min(queue.len()));
            // Or each method in turn could leave a queue of the largest size behind.
            queue.shrink_to(2 * queue.len());
            self.requests
                .extend((!queue.is_empty()).then_some((method, queue)));
        }
    }

    /// A part of the state with an instance that no proof covers yet.
    pub(super) fn uncovered(&self) -> Option<Part> {
        let is_uncovered = |part: &Part| self.instance(*part, self.proven(*part)).is_some();
        Part::OF_STATE.into_iter().find(is_uncovered)
    }

    /// The open epoch's pages become the state.
    pub(super) fn close(&mut self) {
        self.old_pages = std::mem::take(&mut self.new_pages);
        (self.splits, self.proven) = Default::default();
    }
}

impl Wire for Held {
    fn write(&self, out: Writer) -> Writer {
        let out = out.length(self.requests.len());
        let out = (self.requests.iter()).fold(out, |out, (method, all)| out.put(method).list(all));
        let out = self.splits.iter().fold(out.put(&self.time), Writer::list);
        let out = (self.old_pages.iter().chain(&self.new_pages)).fold(out, Writer::list);
        self.proven.into_iter().fold(out, Writer::length)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let mut held = Self::default();
        for _ in 0..input.get::<u32>()? {
            held.requests
                .insert(input.get()?, input.list(UNBOUNDED)?.into());
        }
        held.time = input.get()?;
        for splits in &mut held.splits {
            *splits = input.list(UNBOUNDED)?;
        }
        for pages in held.old_pages.iter_mut().chain(&mut held.new_pages) {
            *pages = input.list(UNBOUNDED)?;
        }
        for proven in &mut held.proven {
            *proven = input.get::<u32>()? as usize;
        }
        Ok(held)
    }
}
