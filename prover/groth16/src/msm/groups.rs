//! Sums many groups of points at once. Buckets, the sums of buckets and key generation all come
//! down to this.
//!
//! Each round adds neighbours within each open group, which halves it, and opens further groups
//! until the batch is full. So no two additions of a batch depend on each other, however the
//! points are spread over the groups.

use super::point::{Batch, Point};
use crate::arith::{Arithmetic, Coordinate};

/// How many members ahead a point is prefetched.
const LOOKAHEAD: usize = 24;

/// A point's index, and whether it is subtracted.
#[derive(Clone, Copy, Default)]
pub(super) struct Member(u32);

impl Member {
    #[inline(always)]
    pub(super) fn new(index: usize, negative: bool) -> Self {
        Self((index as u32) << 1 | u32::from(negative))
    }

    #[inline(always)]
    fn index(self) -> usize {
        (self.0 >> 1) as usize
    }

    #[inline(always)]
    fn load<F: Coordinate>(self, points: &[Point<F>], arith: impl Arithmetic) -> Point<F> {
        points[self.index()].negate_if(self.0 & 1 == 1, arith)
    }
}

/// Lists of members, end to end.
#[derive(Default)]
pub(super) struct Groups {
    pub(super) members: Vec<Member>,
    pub(super) ends: Vec<u32>,
}

impl Groups {
    /// Adds a group of the points at `indices`.
    pub(super) fn push(&mut self, indices: impl Iterator<Item = usize>) {
        self.members.extend(indices.map(|i| Member::new(i, false)));
        self.close();
    }

    /// Makes a group of the members added since the last one.
    pub(super) fn close(&mut self) {
        self.ends.push(self.members.len() as u32);
    }
}

/// A group that is partly summed.
struct Open {
    group: u32,
    /// How many partial sums it has.
    len: u32,
}

/// Sums groups, and keeps its buffers for the next call.
pub(super) struct Summer<F, A> {
    arith: A,
    batch: Batch<F, A>,
    /// The partial sums of the open groups, end to end.
    partial: Vec<Point<F>>,
    open: Vec<Open>,
}

impl<F: Coordinate, A: Arithmetic> Summer<F, A> {
    pub(super) fn new(arith: A) -> Self {
        Self {
            arith,
            batch: Batch::new(arith),
            partial: vec![Point::default(); 3 * Batch::<F, A>::FULL],
            open: Vec::new(),
        }
    }

    /// Writes each group's sum to `sums`.
    pub(super) fn sum(&mut self, points: &[Point<F>], groups: &Groups, sums: &mut [Point<F>]) {
        let (mut group, mut start) = (0, 0);
        while group < groups.ends.len() || !self.open.is_empty() {
            let mut slot = self.halve_open_groups(sums);
            while group < groups.ends.len() && self.batch.len() < Batch::<F, A>::FULL {
                let end = groups.ends[group] as usize;
                let members = &groups.members[start..];
                match end - start {
                    0 => sums[group] = Point::default(),
                    1 => sums[group] = self.load(points, members, 0),
                    len => slot = self.open_group(points, members, len, group, slot),
                }
                (group, start) = (group + 1, end);
            }
            self.batch.finish(&mut self.partial);
        }
    }

    /// Queues the next round of each open group, and closes those that are down to one point.
    /// Returns the first free slot. Slots move only towards the front, and the batch copies its
    /// operands, so this works in place.
    fn halve_open_groups(&mut self, sums: &mut [Point<F>]) -> usize {
        let (partial, batch) = (&mut self.partial[..], &mut self.batch);
        let (mut read, mut slot) = (0, 0);
        self.open.retain_mut(|open| {
            if open.len == 1 {
                sums[open.group as usize] = partial[read];
                read += 1;
                return false;
            }
            for _ in 0..open.len / 2 {
                if let Some(sum) = batch.add(&partial[read], &partial[read + 1], slot) {
                    partial[slot] = sum;
                }
                (read, slot) = (read + 2, slot + 1);
            }
            if open.len % 2 == 1 {
                partial[slot] = partial[read];
                (read, slot) = (read + 1, slot + 1);
            }
            open.len = open.len.div_ceil(2);
            true
        });
        slot
    }

    /// Queues the first round of the group of the first `len` members. Returns the next free slot.
    fn open_group(
        &mut self,
        points: &[Point<F>],
        members: &[Member],
        len: usize,
        group: usize,
        slot: usize,
    ) -> usize {
        let end = slot + len.div_ceil(2);
        if self.partial.len() < end {
            self.partial.resize(end, Point::default());
        }
        for pair in 0..len / 2 {
            let p = self.load(points, members, 2 * pair);
            let q = self.load(points, members, 2 * pair + 1);
            if let Some(sum) = self.batch.add(&p, &q, slot + pair) {
                self.partial[slot + pair] = sum;
            }
        }
        if len % 2 == 1 {
            self.partial[end - 1] = self.load(points, members, len - 1);
        }
        self.open.push(Open {
            group: group as u32,
            len: (end - slot) as u32,
        });
        end
    }

    #[inline(always)]
    fn load(&self, points: &[Point<F>], members: &[Member], at: usize) -> Point<F> {
        if let Some(later) = members.get(at + LOOKAHEAD) {
            points[later.index()].prefetch(self.arith);
        }
        members[at].load(points, self.arith)
    }

    /// Overwrites the partial sums. While groups are small next to a batch, no buffer has grown,
    /// so no copy of them remains.
    pub(super) fn wipe(&mut self) {
        self.batch.wipe();
        super::wipe(&mut self.partial);
    }
}
