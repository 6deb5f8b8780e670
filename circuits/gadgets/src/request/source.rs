//! Where a running method gets its records and hints.

use std::{cell::RefCell, collections::BTreeMap, ops::RangeInclusive};

use sumac_primitives::{ExecutedRequest, Key, Record, Value};

/// The end of a range from which a search starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the lowest key up.
    Ascending,
    /// From the highest key down.
    Descending,
}

impl Direction {
    /// The first item from this end.
    pub(crate) fn first<I: DoubleEndedIterator>(self, mut items: I) -> Option<I::Item> {
        match self {
            Self::Ascending => items.next(),
            Self::Descending => items.next_back(),
        }
    }
}

/// The state that a request executes on. An implementation keeps its I/O errors on the side, and
/// discards the execution that met one.
pub trait Store {
    /// The value of a key, or `None` if it is absent or was never written.
    fn get(&mut self, key: &Key) -> Option<Value>;

    /// The first present record from one end of a range, which is not empty.
    fn seek(&mut self, range: RangeInclusive<Key>, direction: Direction) -> Option<(Key, Value)>;
}

impl Store for &BTreeMap<Key, Record> {
    fn get(&mut self, key: &Key) -> Option<Value> {
        BTreeMap::get(self, key)?.value.clone()
    }

    fn seek(&mut self, range: RangeInclusive<Key>, direction: Direction) -> Option<(Key, Value)> {
        direction.first(
            self.range(range)
                .filter_map(|(key, r)| Some((*key, r.value.clone()?))),
        )
    }
}

/// A [`Store`] behind a shared reference, which keeps `Cx` covariant in its one lifetime.
pub(crate) trait SharedStore {
    fn get(&self, key: &Key) -> Option<Value>;
    fn seek(&self, range: RangeInclusive<Key>, direction: Direction) -> Option<(Key, Value)>;
}

impl SharedStore for RefCell<&mut dyn Store> {
    fn get(&self, key: &Key) -> Option<Value> {
        self.borrow_mut().get(key)
    }

    fn seek(&self, range: RangeInclusive<Key>, direction: Direction) -> Option<(Key, Value)> {
        self.borrow_mut().seek(range, direction)
    }
}

/// Where a running method gets its records and hints.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// The request is being executed: hints are computed.
    Live(&'a dyn SharedStore),
    /// The request is being proven, from what its execution found.
    Replay(&'a ExecutedRequest),
    /// The slot is empty, and nothing in it is enabled.
    Empty,
}

impl Source<'_> {
    pub(crate) fn get(self, key: Key) -> Option<Value> {
        match self {
            Self::Live(store) => store.get(&key),
            Self::Replay(request) => {
                let access = request.accesses.iter().find(|access| access.key == key)?;
                access.old.as_ref()?.value.clone()
            }
            Self::Empty => None,
        }
    }
}
