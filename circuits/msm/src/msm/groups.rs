//! Sums many groups of points at once. Buckets, the sums of buckets and key generation all come
//! down to this.
//!
//! Each round adds neighbours within each open group, which halves it, and opens further groups
//! until the batch is full. So no two additions of a batch depend on each other, however the
//! points are spread over the groups.

use super::point::{Batch, Point};
use crate::arith::{Arithmetic, Coordinate, Cpu};
use crate::with_arithmetic;

/// How many members ahead a point is prefetched.
const LOOKAHEAD: usize = 16;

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
    fn is_negative(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Reads the members' points in order.
struct Stream<'a, F> {
    points: &'a [Point<F>],
    members: &'a [Member],
    at: usize,
}

impl<F: Coordinate> Stream<'_, F> {
    #[inline(always)]
    fn next(&mut self, arith: impl Arithmetic) -> Point<F> {
        if let Some(later) = self.members.get(self.at + LOOKAHEAD) {
            self.points[later.index()].prefetch(arith);
        }
        let member = self.members[self.at];
        self.at += 1;
        self.points[member.index()].negate_if(member.is_negative(), arith)
    }
}

/// Lists of members, end to end.
#[derive(Default)]
pub(super) struct Groups {
    pub(super) members: Vec<Member>,
    pub(super) ends: Vec<u32>,
}

impl Groups {
    /// Becomes `count` groups, by a counting sort of members that each name their group.
    pub(super) fn sort(
        &mut self,
        entries: impl Iterator<Item = (u32, Member)> + Clone,
        count: usize,
    ) {
        self.ends.clear();
        self.ends.resize(count, 0);
        let cursors = &mut self.ends[..];
        (entries.clone()).for_each(|(group, _)| cursors[group as usize] += 1);
        let mut total = 0;
        for cursor in cursors.iter_mut() {
            total += std::mem::replace(cursor, total);
        }
        self.members.resize(total as usize, Member::default());
        let members = &mut self.members[..];
        entries.for_each(|(group, member)| {
            let cursor = &mut cursors[group as usize];
            members[*cursor as usize] = member;
            *cursor += 1;
        });
    }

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
pub(super) struct Summer<F> {
    cpu: Cpu,
    batch: Batch<F>,
    /// The partial sums of the open groups, end to end.
    partial: Vec<Point<F>>,
    open: Vec<Open>,
}

impl<F: Coordinate> Summer<F> {
    pub(super) fn new(cpu: Cpu) -> Self {
        Self {
            cpu,
            batch: Batch::new(),
            partial: Vec::with_capacity(3 * Batch::<F>::FULL),
            open: Vec::new(),
        }
    }

    /// Writes each group's sum to `sums`.
    pub(super) fn sum(&mut self, points: &[Point<F>], groups: &Groups, sums: &mut [Point<F>]) {
        with_arithmetic!(self.cpu, |arith| self.sum_with(points, groups, sums, arith));
    }

    fn sum_with(
        &mut self,
        points: &[Point<F>],
        groups: &Groups,
        sums: &mut [Point<F>],
        arith: impl Arithmetic,
    ) {
        let members = &groups.members[..];
        let mut stream = Stream {
            points,
            members,
            at: 0,
        };
        let mut group = 0;
        while group < groups.ends.len() || !self.open.is_empty() {
            let mut slot = self.halve_open_groups(sums, arith);
            while group < groups.ends.len() && self.batch.len() < Batch::<F>::FULL {
                match groups.ends[group] as usize - stream.at {
                    0 => sums[group] = Point::default(),
                    1 => sums[group] = stream.next(arith),
                    len => slot = self.open_group(&mut stream, len, group, slot, arith),
                }
                group += 1;
            }
            self.batch.finish(&mut self.partial, arith);
        }
    }

    /// Queues the next round of each open group, and closes those that are down to one point.
    /// Returns the first free slot. Slots move only towards the front, and the batch copies its
    /// operands, so this works in place.
    fn halve_open_groups(&mut self, sums: &mut [Point<F>], arith: impl Arithmetic) -> usize {
        let (partial, batch) = (&mut self.partial[..], &mut self.batch);
        let (mut read, mut slot) = (0, 0);
        self.open.retain_mut(|open| {
            if open.len == 1 {
                sums[open.group as usize] = partial[read];
                read += 1;
                return false;
            }
            for _ in 0..open.len / 2 {
                if let Some(sum) = batch.add(&partial[read], &partial[read + 1], slot, arith) {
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

    /// Queues the first round of a group of the next `len` points. Returns the next free slot.
    fn open_group(
        &mut self,
        stream: &mut Stream<F>,
        len: usize,
        group: usize,
        slot: usize,
        arith: impl Arithmetic,
    ) -> usize {
        let end = slot + len.div_ceil(2);
        if self.partial.len() < end {
            self.partial.resize(end, Point::default());
        }
        for pair in 0..len / 2 {
            let p = stream.next(arith);
            let q = stream.next(arith);
            if let Some(sum) = self.batch.add(&p, &q, slot + pair, arith) {
                self.partial[slot + pair] = sum;
            }
        }
        if len % 2 == 1 {
            self.partial[end - 1] = stream.next(arith);
        }
        self.open.push(Open {
            group: group as u32,
            len: (end - slot) as u32,
        });
        end
    }

    /// Overwrites the partial sums. While groups are small next to a batch, no buffer has grown,
    /// so no copy of them remains.
    pub(super) fn wipe(&mut self) {
        self.batch.wipe();
        super::wipe(&mut self.partial);
    }
}
