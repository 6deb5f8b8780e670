//! Tables, and the ways in which a method reads and writes them.

use std::{
    marker::PhantomData,
    ops::{Deref, DerefMut},
    panic::Location,
};

use sumac_primitives::TableSchema;

use super::{Bool, Cx, Data, Reason, Var, Variable, data::wires};
use crate::{
    builder,
    gadgets::{Bit, BoundedWire},
    mistake::Line,
    request::{Contents, Request, TableInfo},
};

/// A map from `K` to `V` in the service's state. Declare it as a constant:
///
/// ```
/// # use sumac_circuits::prelude::*;
/// const BIDS: Table<(u32, Address), u64> = Table::new(2).named("bids");
/// ```
///
/// A key has at most 208 bits. Keys are ordered by their first field, then their second, and so on.
pub struct Table<K, V> {
    tag: u8,
    sparse: bool,
    name: Option<&'static str>,
    line: Line,
    types: PhantomData<fn() -> (K, V)>,
}

impl<K, V> Clone for Table<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Table<K, V> {}

impl<K: Data, V: Data> Table<K, V> {
    /// A table with a tag, from 1, that no other table of the program has.
    #[track_caller]
    pub const fn new(tag: u8) -> Self {
        Self {
            tag,
            sparse: false,
            name: None,
            line: Location::caller(),
            types: PhantomData,
        }
    }

    /// Like [`Self::new`], but writing zero deletes the record, so that audits need not carry it.
    /// Such a table cannot remember that a key was used, and has no [`Cx::insert`].
    #[track_caller]
    pub const fn sparse(tag: u8) -> Self {
        Self {
            sparse: true,
            ..Self::new(tag)
        }
    }

    /// The same table, under a name for `sumac state`: an ASCII letter, then up to 63 letters,
    /// digits, `_` or `-`. The name is no part of a circuit or a schema, so it may change.
    #[must_use]
    pub const fn named(self, name: &'static str) -> Self {
        Self {
            name: Some(name),
            ..self
        }
    }

    pub(crate) fn info(self) -> TableInfo {
        let schema = TableSchema::new(self.tag, K::describe(), V::describe());
        let (key_widths, value_widths) = (schema.key.widths(), schema.value.widths());
        TableInfo {
            tag: self.tag,
            name: self.name,
            line: self.line,
            schema,
            key_widths,
            value_widths,
        }
    }
}

/// A record that a method is changing. It dereferences to the record's variable, which is zero if
/// the record is absent. Nothing is written until [`Self::unlock`].
#[must_use = "a locked record must be unlocked"]
pub struct Lock<'a, V: Data> {
    request: &'a Request<'a>,
    id: usize,
    sparse: bool,
    exists: Bit,
    value: Var<V>,
}

impl<V: Data> Lock<'_, V> {
    /// Whether the record was present when it was locked.
    pub fn exists(&self) -> Bool {
        Bool(self.exists)
    }

    /// Writes the record, and makes it if it was absent.
    #[track_caller]
    pub fn unlock(self) {
        self.unlock_or_delete(false.into());
    }

    /// Deletes the record.
    #[track_caller]
    pub fn delete(self) {
        self.unlock_or_delete(true.into());
    }

    /// Deletes the record if `delete` is true, and otherwise writes it.
    #[track_caller]
    pub fn unlock_or_delete(self, delete: Bool) {
        let value = delete.select(Var::<V>::zero(), self.value);
        let absent = if self.sparse { value.is_zero() } else { delete };
        self.request.unlock(
            self.id,
            &Contents {
                present: !absent.0,
                leaves: wires(value),
            },
        );
    }
}

impl<V: Data> Deref for Lock<'_, V> {
    type Target = Var<V>;

    fn deref(&self) -> &Var<V> {
        &self.value
    }
}

impl<V: Data> DerefMut for Lock<'_, V> {
    fn deref_mut(&mut self) -> &mut Var<V> {
        &mut self.value
    }
}

/// # The store
///
/// A request is one transaction on a plain map: it reads its own writes, also when two keys turn
/// out to be equal. Each key that it names costs one access, whether it is read or written. Naming
/// the same key variables again, in the same block or one inside it, costs almost nothing.
impl<'a, P: Data> Cx<'a, P> {
    /// Opens a key's cell. Returns it, whether the record is present, and the record.
    #[track_caller]
    fn open<K: Data, V: Data>(&self, table: Table<K, V>, key: Var<K>) -> (usize, Bit, Var<V>) {
        builder::mark();
        let info = table.info();
        let cell = self.request.open(&info, wires(key));
        let Contents { present, leaves } = self.request.cells.borrow().read(cell);
        // A record's leaves were range-checked when it was read, or fitted when it was written.
        let mut leaves = leaves
            .into_iter()
            .zip(info.value_widths)
            .map(|(w, bits)| BoundedWire::assume(w, bits));
        (cell, present, Variable::read_leaves(&mut leaves))
    }

    /// The record at `key`, or zero if it is absent.
    #[track_caller]
    pub fn get<K: Data, V: Data>(&self, table: Table<K, V>, key: Var<K>) -> Var<V> {
        self.open(table, key).2
    }

    /// Whether there is a record at `key`.
    #[track_caller]
    pub fn exists<K: Data, V: Data>(&self, table: Table<K, V>, key: Var<K>) -> Bool {
        Bool(self.open(table, key).1)
    }

    /// The record at `key`, or a rejection for `reason` if it is absent.
    #[track_caller]
    pub fn get_or<K: Data, V: Data>(
        &self,
        table: Table<K, V>,
        key: Var<K>,
        reason: impl Reason,
    ) -> Var<V> {
        let (_, present, value) = self.open(table, key);
        self.require(Bool(present), reason);
        value
    }

    /// Locks the record at `key`, to change it. While the lock is held, locking or writing an
    /// equal key rejects the request with [`Failure::LockConflict`](crate::Failure::LockConflict).
    #[track_caller]
    pub fn lock<K: Data, V: Data>(&self, table: Table<K, V>, key: Var<K>) -> Lock<'a, V> {
        let (cell, exists, value) = self.open(table, key);
        let id = self.request.lock(cell, Location::caller());
        Lock {
            request: self.request,
            id,
            sparse: table.sparse,
            exists,
            value,
        }
    }

    /// Writes `value` at `key`.
    #[track_caller]
    pub fn put<K: Data, V: Data>(&self, table: Table<K, V>, key: Var<K>, value: Var<V>) {
        self.update(table, key, |_| value);
    }

    /// Writes `value` at `key`, or rejects the request for `reason` if there is a record already.
    #[track_caller]
    pub fn insert<K: Data, V: Data>(
        &self,
        table: Table<K, V>,
        key: Var<K>,
        value: Var<V>,
        reason: impl Reason,
    ) {
        let mut record = self.lock(table, key);
        if table.sparse {
            builder::report(
                "`insert` needs a `Table::new`: a sparse table forgets a key whose value is zero",
            );
        }
        self.require(!record.exists(), reason);
        *record = value;
        record.unlock();
    }

    /// Deletes the record at `key`, if there is one.
    #[track_caller]
    pub fn delete<K: Data, V: Data>(&self, table: Table<K, V>, key: Var<K>) {
        self.lock(table, key).delete();
    }

    /// Replaces the record at `key`, or zero if it is absent, with what `change` makes of it.
    #[track_caller]
    pub fn update<K: Data, V: Data>(
        &self,
        table: Table<K, V>,
        key: Var<K>,
        change: impl FnOnce(Var<V>) -> Var<V>,
    ) {
        self.transact(table, [key], |[value]| [change(value)]);
    }

    /// Locks several keys at once, and replaces their records with what `change` makes of them.
    /// Two equal keys reject the request; where that may happen, update them one after the other.
    #[track_caller]
    pub fn transact<K: Data, V: Data, const N: usize>(
        &self,
        table: Table<K, V>,
        keys: [Var<K>; N],
        change: impl FnOnce([Var<V>; N]) -> [Var<V>; N],
    ) {
        // Loops, since a closure would lose the caller's line.
        let mut locks = Vec::with_capacity(N);
        for key in keys {
            locks.push(self.lock(table, key));
        }
        let values = change(std::array::from_fn(|i| *locks[i]));
        for (mut lock, value) in locks.into_iter().zip(values) {
            *lock = value;
            lock.unlock();
        }
    }
}
