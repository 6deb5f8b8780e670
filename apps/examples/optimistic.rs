//! Optimistic transactions on the key-value program, after appendix A.3 of the Spice paper.
//!
//! Each value carries a version. A client reads keys in separate requests, computes for as long as
//! it likes, and then commits: the commit locks the keys, and writes only if no version has moved.
//! After a conflict the client reads and tries again.

use sumac_circuits::prelude::*;

/// The keys of one transaction.
const KEYS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Data)]
struct Versioned {
    value: u64,
    version: u64,
}

/// One key of a transaction: the version that the client read, and the value to leave.
#[derive(Data)]
struct Change {
    key: u64,
    version: u64,
    value: u64,
}

#[derive(Reason)]
enum Refusal {
    Conflict,
}

const STORE: Table<u64, Versioned> = Table::new(1);

/// Returns a key's value and version. Both are 0 for a key that was never written.
#[method]
fn get(cx: &Cx, key: Var<u64>) -> Var<Versioned> {
    cx.get(STORE, key)
}

/// Writes a key, whatever its version.
#[method]
fn put(cx: &Cx, key: Var<u64>, value: Var<u64>) {
    cx.update(STORE, key, |old| replace(old, value));
}

/// Applies every change, or none if any key has changed since it was read.
#[method]
fn commit(cx: &Cx, changes: Var<[Change; KEYS]>) {
    cx.transact(STORE, changes.map(|change| change.key), |records| {
        std::array::from_fn(|i| {
            cx.require(
                records[i].version.equals(changes[i].version),
                Refusal::Conflict,
            );
            replace(records[i], changes[i].value)
        })
    });
}

/// The version moves only with the value, so a key that is only read disturbs no other reader.
fn replace(old: Var<Versioned>, value: Var<u64>) -> Var<Versioned> {
    let version = value.equals(old.value).select(old.version, old.version + 1);
    VersionedVar { value, version }
}

fn program() -> Program {
    Program::new("optimistic")
        .method::<get>()
        .method::<put>()
        .method::<commit>()
}

fn main() -> std::process::ExitCode {
    sumac_cli::run([program()])
}

#[test]
fn a_transaction_on_a_stale_read_aborts_and_its_retry_commits() {
    let mut sim = Sim::new(program(), ());
    sim.call("ann", put(1, 100)).unwrap();
    let move_30 = |sim: &mut Sim| {
        let [from, to] = [1, 2].map(|key| sim.call("ann", get(key)).unwrap());
        let change = |key, read: Versioned, value| Change {
            key,
            version: read.version,
            value,
        };
        commit([
            change(1, from, from.value - 30),
            change(2, to, to.value + 30),
        ])
    };
    let stale = move_30(&mut sim);
    sim.call("bob", put(2, 5)).unwrap();
    assert_eq!(sim.call("ann", stale), Err(Refusal::Conflict.into()));
    let retry = move_30(&mut sim);
    sim.check_soundness("ann", &retry).unwrap();
    assert_eq!(sim.call("ann", retry), Ok(()));
    let [from, to] = [70, 35].map(|value| Versioned { value, version: 2 });
    assert_eq!(sim.rows(STORE), [(1, from), (2, to)]);
    sim.audit();
}
