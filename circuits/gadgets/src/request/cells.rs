//! A request's view of the store: a plain map, whichever keys turn out equal (clause S5).
//!
//! Each place where a method names a key makes a *cell*. Of the enabled cells with one key, only
//! the first holds the record; the later ones read and write through to it.

use sumac_primitives::{BLOCK_BITS, Fr, Packing};

use super::{TableInfo, verdict};
use crate::{
    builder::{self, under},
    check::{Check, WireKind},
    gadgets::{Bit, Wire, pack, range_check},
    mistake::Line,
};

/// A record's contents. Each leaf fits its type, and all are zero unless it is present.
#[derive(Clone)]
pub(crate) struct Contents {
    pub(crate) present: Bit,
    pub(crate) leaves: Vec<Wire>,
}

impl Contents {
    /// What the prover claims that a record held (clauses S2 and S3).
    fn witness(widths: &[u32], found: Option<Vec<Fr>>) -> Self {
        let present = under(Check::PresentBit, || {
            Bit::witness(WireKind::Given, found.is_some())
        });
        let values = found.unwrap_or_else(|| vec![Fr::default(); widths.len()]);
        let leaves = under(Check::OldValueRange, || {
            let leaf = |(value, width): (Fr, &u32)| {
                let leaf = Wire::witness(WireKind::Given, value);
                range_check(leaf, *width);
                leaf
            };
            values.into_iter().zip(widths).map(leaf).collect::<Vec<_>>()
        });
        for block in pack(&Packing::new(widths, BLOCK_BITS), &leaves) {
            under(Check::AbsentIsZero, || present.or_zero(block));
        }
        Self { present, leaves }
    }

    /// `self` if `condition` is set, otherwise `other`.
    pub(crate) fn or_else(&self, condition: Bit, other: &Self) -> Self {
        let leaves = self.leaves.iter().zip(&other.leaves);
        Self {
            // One of two bits.
            present: Bit::assume(condition.select(self.present.wire(), other.present.wire())),
            leaves: leaves
                .map(|(yes, no)| condition.select(*yes, *no))
                .collect(),
        }
    }

    pub(crate) fn wires(&self) -> impl Iterator<Item = Wire> {
        self.leaves.iter().copied().chain([self.present.wire()])
    }

    /// The leaves' values in this run, if the record is present.
    pub(crate) fn value(&self) -> Option<Vec<Fr>> {
        self.present
            .value()
            .then(|| self.leaves.iter().map(|leaf| leaf.value()).collect())
    }
}

/// How a cell stands to an earlier one of its table.
struct Link {
    earlier: usize,
    same_key: Bit,
    /// This cell is enabled, and the earlier one holds its record.
    through: Bit,
}

/// One place where a method names a key.
pub(crate) struct Cell {
    pub(crate) line: Line,
    pub(crate) table: TableInfo,
    pub(crate) key_leaves: Vec<Wire>,
    /// The packed key, without its table's tag.
    pub(crate) key: Wire,
    /// The cell is enabled, and no earlier enabled one has its key.
    pub(crate) first: Bit,
    pub(crate) old: Contents,
    /// The record after the writes so far. It means nothing unless `first` is set.
    pub(crate) current: Contents,
    guard: Bit,
    links: Vec<Link>,
}

impl Cell {
    /// The wires that a backend reads.
    pub(crate) fn wires(&self) -> impl Iterator<Item = Wire> {
        let contents = self.old.wires().chain(self.current.wires());
        [self.key, self.first.wire()].into_iter().chain(contents)
    }

    /// For each wire of the record, whether it is still the one that was read.
    pub(crate) fn unwritten(&self) -> impl Iterator<Item = bool> {
        let pairs = self.old.wires().zip(self.current.wires());
        pairs.map(|(old, current)| old.is(current))
    }
}

/// The cells of one request.
#[derive(Default)]
pub(crate) struct Cells(pub(crate) Vec<Cell>);

impl Cells {
    /// The cell for a key whose leaves fit their types. `find` looks its record up.
    ///
    /// The very same wires, in the same block or one inside it, get the same cell at no cost: the
    /// earlier access is enabled whenever this one is.
    pub(crate) fn open(
        &mut self,
        table: &TableInfo,
        key_leaves: Vec<Wire>,
        find: impl FnOnce(&[Wire]) -> Option<Vec<Fr>>,
    ) -> usize {
        let siblings = || {
            self.0
                .iter()
                .enumerate()
                .filter(|(_, cell)| cell.table.tag == table.tag)
        };
        let is_same = |cell: &Cell| {
            cell.key_leaves
                .iter()
                .zip(&key_leaves)
                .all(|(a, b)| a.is(*b))
        };
        if let Some((index, _)) =
            siblings().find(|(_, c)| is_same(c) && verdict::is_within(c.guard))
        {
            return index;
        }
        let key = Wire::join(&key_leaves, &table.key_widths);
        let enabled = verdict::enabled();
        let link = |(earlier, cell): (usize, &Cell)| {
            let same_key = under(Check::SameKey, || Bit::is_zero(key - cell.key));
            Link {
                earlier,
                same_key,
                through: same_key & cell.first & enabled,
            }
        };
        let links: Vec<Link> = siblings().map(link).collect();
        // At most one earlier cell is the first with this key.
        let first = Bit::assume(
            links
                .iter()
                .fold(enabled.wire(), |rest, l| rest - l.through.wire()),
        );
        let old = Contents::witness(
            &table.value_widths,
            first.value().then(|| find(&key_leaves)).flatten(),
        );
        let (table, guard, current) = (table.clone(), verdict::guard(), old.clone());
        self.0.push(Cell {
            line: builder::line(),
            table,
            key_leaves,
            key,
            first,
            old,
            current,
            guard,
            links,
        });
        self.0.len() - 1
    }

    /// The record that a cell's key has now.
    pub(crate) fn read(&self, cell: usize) -> Contents {
        let cell = &self.0[cell];
        let follow = |own, link: &Link| self.0[link.earlier].current.or_else(link.through, &own);
        cell.links.iter().fold(cell.current.clone(), follow)
    }

    /// Gives a cell's key new contents, if `condition` is set. After a rejection it does not
    /// matter what is written, since every record then keeps its old contents.
    pub(crate) fn write(&mut self, cell: usize, contents: &Contents, condition: Bit) {
        let through = self.0[cell]
            .links
            .iter()
            .map(|link| (link.earlier, link.through & condition));
        for (target, condition) in through.chain([(cell, condition)]).collect::<Vec<_>>() {
            self.0[target].current = contents.or_else(condition, &self.0[target].current);
        }
    }

    /// Whether two cells have one key.
    pub(crate) fn same_key(&self, a: usize, b: usize) -> Bit {
        if a == b {
            return Bit::TRUE;
        }
        let link = self.0[a.max(b)]
            .links
            .iter()
            .find(|link| link.earlier == a.min(b));
        link.map_or(Bit::FALSE, |link| link.same_key)
    }
}
