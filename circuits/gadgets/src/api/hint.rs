//! Hints: values that the operator finds, and the circuit only checks (clause B8).

use std::{
    collections::BTreeMap,
    ops::{Bound, RangeBounds},
};

use ark_ff::Field;
use sumac_primitives::{Fr, Key, power_of_two};

use super::{Bool, Cx, Data, Table, Var, Variable, data::leaves, from_leaves, leaves_of};
use crate::{
    builder::{self, under},
    check::{Check, WireKind},
    gadgets::{BoundedWire, enforce_form},
    request::{Direction, Hint, Request, SharedStore, Source, TableInfo, verdict},
};

/// # Hints
impl<P: Data> Cx<'_, P> {
    /// Has the operator compute a value with `find`, in plain Rust, and proves that `check` holds
    /// of it. Use it where checking is cheaper than computing, or to search a table.
    ///
    /// **`check` must hold for just one value**, since a dishonest operator ignores `find` and
    /// picks any value that passes. [`Sim::check_soundness`](crate::Sim::check_soundness) looks for
    /// a second one. `check` may read records, but not write them. Nothing in it can reject the
    /// request: a false result, a failed `require` or an overflow leaves the request with no
    /// proof, and the server refuses it. Where the method is switched off, the hint is zero.
    ///
    /// `find` does not run for the proof, so only its result may leave it. A request is refused if
    /// the method uses a value that `find` left in a `Cell`, a thread-local or a `static`.
    #[track_caller]
    pub fn hint<T: Data>(
        &self,
        find: impl FnOnce(&View<'_>) -> T,
        check: impl Fn(Var<T>) -> Bool,
    ) -> Var<T> {
        let (line, request, enabled) = (builder::mark(), self.request, verdict::enabled());
        let values = match request.source {
            Source::Live(store) if enabled.value() => leaves_of(&find(&View { request, store })),
            Source::Replay(executed) => {
                let used = request
                    .hints
                    .borrow()
                    .iter()
                    .map(|hint| hint.leaves.len())
                    .sum();
                executed.hints.get(used..).unwrap_or_default().to_vec()
            }
            Source::Live(_) | Source::Empty => Vec::new(),
        };
        let leaf = |(i, bits): (usize, u32)| {
            let (position, value) = (
                builder::next_wire(),
                values.get(i).copied().unwrap_or_default(),
            );
            let leaf = under(Check::HintRange, || {
                BoundedWire::witness(WireKind::Hint, value, bits)
            });
            under(Check::HintOff, || enabled.or_zero(leaf.wire()));
            (position, leaf)
        };
        let leaves: Vec<_> = T::describe()
            .widths()
            .into_iter()
            .enumerate()
            .map(leaf)
            .collect();
        let wires = Vec::from_iter(leaves.iter().map(|(_, leaf)| leaf.wire()));
        enforce_form(&T::describe(), &wires);
        let hint = Variable::read_leaves(&mut leaves.iter().map(|(_, leaf)| *leaf));
        request.hints.borrow_mut().push(Hint { line, leaves });
        verdict::checking_hint(|| {
            let passes = check(hint);
            builder::move_to(line);
            passes.0
        });
        hint
    }
}

/// What a hint may look at: the values of variables, and the store with this request's writes so
/// far. None of it is proven.
pub struct View<'a> {
    request: &'a Request<'a>,
    store: &'a dyn SharedStore,
}

impl View<'_> {
    /// The value that a variable has for this request.
    pub fn value<V: Variable>(&self, variable: V) -> V::Data {
        from_leaves(leaves(variable).into_iter().map(|leaf| leaf.wire().value()))
    }

    /// The record at `key`.
    pub fn get<K: Data, V: Data>(&self, table: Table<K, V>, key: K) -> Option<V> {
        self.range(table, (Bound::Included(&key), Bound::Included(&key)))
            .next()
            .map(|(_, value)| value)
    }

    /// The records in a range of keys, in order. Use `.rev()` to go down from its end.
    pub fn range<K: Data, V: Data, R: RangeBounds<K>>(
        &self,
        table: Table<K, V>,
        keys: R,
    ) -> impl DoubleEndedIterator<Item = (K, V)> + use<'_, K, V, R> {
        let (table, layout) = (table.info(), self.request.setting.layout);
        let bits: u32 = table.key_widths.iter().sum();
        let rows = |low, high| Rows {
            view: self,
            table: table.clone(),
            low,
            high,
        };
        let key = |key: &K| Fr::from(layout.key(table.tag, &table.key_widths, &leaves_of(key)));
        // A table that only hints name is not in the layout, and holds nothing.
        let rows = (Key::TAG_BITS + bits <= layout.key_bits && table.tag != 0).then(|| {
            let low = match keys.start_bound() {
                Bound::Included(low) => key(low),
                Bound::Excluded(low) => key(low) + Fr::ONE,
                Bound::Unbounded => layout.key_prefix(table.tag),
            };
            let high = match keys.end_bound() {
                Bound::Included(high) => key(high),
                Bound::Excluded(high) => key(high) - Fr::ONE,
                Bound::Unbounded => layout.key_prefix(table.tag) + power_of_two(bits) - Fr::ONE,
            };
            rows(low, high)
        });
        rows.into_iter()
            .flatten()
            .map(|(key, value)| (from_leaves(key), from_leaves(value)))
    }
}

/// The leaves of the keys and values from `low` to `high`, both included.
struct Rows<'a> {
    view: &'a View<'a>,
    table: TableInfo,
    low: Fr,
    high: Fr,
}

impl Rows<'_> {
    fn pop(&mut self, direction: Direction) -> Option<(Vec<Fr>, Vec<Fr>)> {
        let Request { setting, cells, .. } = self.view.request;
        loop {
            let range = Key::from_field(self.low)?..=Key::from_field(self.high)?;
            if range.is_empty() {
                return None;
            }
            let packing = setting.layout.packing(&self.table.value_widths);
            let stored = self.view.store.seek(range.clone(), direction);
            let stored = stored.map(|(key, value)| (key, Some(packing.unpack(value.blocks()))));
            let cells = cells.borrow();
            let own = cells
                .0
                .iter()
                .filter(|cell| cell.table.tag == self.table.tag && cell.first.value());
            let own = own.map(|cell| {
                (
                    setting.key(&cell.table, &cell.key_leaves),
                    cell.current.value(),
                )
            });
            // The request's own records come last, and so replace the stored one.
            let mut nearest = BTreeMap::from_iter(stored);
            nearest.extend(own.filter(|(key, _)| range.contains(key)));
            let (key, value) = direction.first(nearest.into_iter())?;
            match direction {
                Direction::Ascending => self.low = Fr::from(key) + Fr::ONE,
                Direction::Descending => self.high = Fr::from(key) - Fr::ONE,
            }
            if let Some(value) = value {
                return Some((
                    setting.layout.key_leaves(&self.table.key_widths, key),
                    value,
                ));
            }
        }
    }
}

impl Iterator for Rows<'_> {
    type Item = (Vec<Fr>, Vec<Fr>);

    fn next(&mut self) -> Option<Self::Item> {
        self.pop(Direction::Ascending)
    }
}

impl DoubleEndedIterator for Rows<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.pop(Direction::Descending)
    }
}
