//! Running a method on a transaction of the store.

use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};

use sumac_circuits::internal::{Direction, Execution, Invocation, Machine, Store};
use sumac_kvstore::{self as store, Transaction};
use sumac_primitives::{Key, Value};

use crate::{Error, Result};

/// Runs the program, which checks its constraints: what it returns is provable. The inner error is
/// the program's mistake, if the transaction's reads still hold.
pub(crate) fn execute(
    machine: &Machine,
    invocation: &Invocation<'_>,
    transaction: &mut Transaction,
) -> Result<Result<Execution, String>> {
    let mut view = View {
        transaction,
        error: None,
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| machine.execute(invocation, &mut view)));
    view.error.map_or(Ok(()), Err)?;
    Ok(match outcome {
        Ok(outcome) => outcome.map_err(|mistake| mistake.to_string()),
        Err(_) => Err("the program panicked".to_owned()),
    })
}

/// A transaction as a program reads it. A program has no use for errors, so the first is kept here.
struct View<'a> {
    transaction: &'a mut Transaction,
    error: Option<Error>,
}

impl View<'_> {
    fn decode<B, T>(
        &mut self,
        read: store::Result<Option<B>>,
        decode: impl FnOnce(B) -> Option<T>,
    ) -> Option<T> {
        let decode = |bytes| decode(bytes).ok_or_else(|| Error::bug("a record cannot be decoded"));
        let decoded = read
            .map_err(Error::from)
            .and_then(|found| found.map(decode).transpose());
        decoded
            .map_err(|error| self.error.get_or_insert(error))
            .ok()?
    }
}

impl Store for View<'_> {
    fn get(&mut self, key: &Key) -> Option<Value> {
        let read = self.transaction.get(&key.to_bytes());
        self.decode(read, |bytes| Value::from_bytes(&bytes))
    }

    fn seek(&mut self, range: RangeInclusive<Key>, direction: Direction) -> Option<(Key, Value)> {
        let direction = match direction {
            Direction::Ascending => store::Direction::Ascending,
            Direction::Descending => store::Direction::Descending,
        };
        let read = self
            .transaction
            .seek(range.start().to_bytes()..=range.end().to_bytes(), direction);
        self.decode(read, |(key, value)| {
            Key::from_bytes(&key).zip(Value::from_bytes(&value))
        })
    }
}
