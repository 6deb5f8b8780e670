//! A request means what it would on a plain map.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_circuits::{Backend, Fr, Method, commit, prelude::*};

use crate::only;

const MAP: Table<u64, u64> = Table::new(1);

#[derive(Reason)]
enum Refusal {
    Taken,
    WrongOpening,
}

#[derive(Clone, Copy, Data)]
struct Step {
    op: u8,
    key: u64,
    value: u64,
}

/// Each step reads, writes, inserts, deletes or does nothing, whatever keys the others have.
#[method]
fn script(cx: &Cx, steps: Var<[Step; 3]>) -> Var<[(bool, u64); 3]> {
    steps.map(|StepVar { op, key, value }| {
        cx.when(op.equals(1), || cx.put(MAP, key, value));
        cx.when(op.equals(2), || cx.insert(MAP, key, value, Refusal::Taken));
        cx.when(op.equals(3), || cx.delete(MAP, key));
        cx.when(op.lt(4), || (cx.exists(MAP, key), cx.get(MAP, key)))
    })
}

type Map = BTreeMap<u64, u64>;

fn plain(map: &Map, steps: [Step; 3]) -> Option<(Map, [(bool, u64); 3])> {
    let (mut map, mut seen) = (map.clone(), [(false, 0); 3]);
    for (Step { op, key, value }, seen) in steps.into_iter().zip(&mut seen) {
        match op {
            2 if map.contains_key(&key) => return None,
            1 | 2 => drop(map.insert(key, value)),
            3 => drop(map.remove(&key)),
            4 => continue,
            _ => {}
        }
        *seen = map.get(&key).map_or((false, 0), |value| (true, *value));
    }
    Some((map, seen))
}

#[test]
fn random_scripts_on_colliding_keys_agree_with_a_plain_map() {
    for (suite, backend) in [
        (Suite::Mimc, Backend::Groth16),
        (Suite::Poseidon, Backend::Groth16),
        (Suite::Mimc, Backend::Spartan),
    ] {
        let program = Program::new("map").method::<script>();
        let mut sim = Sim::try_with_backend(program, (), suite, backend).unwrap();
        let (mut map, rng) = (BTreeMap::new(), &mut ChaCha8Rng::seed_from_u64(7));
        for round in 0..60 {
            let steps = [(); 3].map(|()| Step {
                op: rng.gen_range(0..5),
                key: rng.gen_range(0..3),
                value: rng.gen_range(0..4),
            });
            let expected = plain(&map, steps).map(|(after, seen)| {
                map = after;
                seen
            });
            assert_eq!(
                sim.call("ann", script(steps)),
                expected.ok_or(Refusal::Taken.into())
            );
            assert_eq!(sim.rows(MAP), Vec::from_iter(map.clone()));
            if round % 7 == 0 {
                sim.audit();
            }
        }
    }
}

#[method]
fn swap(cx: &Cx, a: Var<u64>, b: Var<u64>) {
    cx.transact(MAP, [a, b], |[a, b]| [b + 1, a + 2]);
}

#[method]
fn write_under_lock(cx: &Cx, locked: Var<u64>, written: Var<u64>, writes: Var<bool>) {
    let record = cx.lock(MAP, locked);
    cx.when(writes, || cx.put(MAP, written, 9.into()));
    record.unlock();
}

#[test]
fn two_locks_on_one_key_are_a_rejection_and_never_a_lost_update() {
    let mut sim = Sim::new(
        Program::new("locks")
            .method::<swap>()
            .method::<write_under_lock>(),
        (),
    );
    assert_eq!(sim.call("ann", swap(1, 2)), Ok(()));
    assert_eq!(
        sim.call("ann", swap(1, 1)),
        Err(Failure::LockConflict.into())
    );
    assert_eq!(
        sim.call("ann", write_under_lock(1, 1, true)),
        Err(Failure::LockConflict.into())
    );
    assert_eq!(sim.call("ann", write_under_lock(1, 1, false)), Ok(()));
    assert_eq!(sim.call("ann", write_under_lock(1, 3, true)), Ok(()));
    assert_eq!(sim.rows(MAP), [(1, 1), (2, 2), (3, 9)]);
    sim.audit();
}

/// Reports what a hint sees. Its check pins nothing down, which only a test may allow.
#[method]
fn look(cx: &Cx, added: Var<u64>, removed: Var<u64>) -> Var<[u64; 4]> {
    cx.put(MAP, added, added + 100);
    cx.delete(MAP, removed);
    let find = |view: &sumac_circuits::View| {
        let key = |row: Option<(u64, u64)>| row.map_or(0, |(key, _)| key);
        let (above, below) = (
            view.range(MAP, 3..).next(),
            view.range(MAP, ..u64::MAX).next_back(),
        );
        [
            key(above),
            key(below),
            view.range(MAP, ..).count() as u64,
            view.get(MAP, view.value(added)).unwrap_or(0),
        ]
    };
    cx.hint(find, |_| true.into())
}

#[test]
fn a_hint_sees_ordered_ranges_with_its_requests_own_writes() {
    let mut sim = only::<look>();
    assert_eq!(sim.call("ann", look(5, 0)), Ok([5, 5, 1, 105]));
    assert_eq!(sim.call("ann", look(9, 0)), Ok([5, 9, 2, 109]));
    assert_eq!(sim.call("ann", look(0, 5)), Ok([9, 9, 2, 100]));
    assert_eq!(sim.call("ann", look(3, 9)), Ok([3, 3, 2, 103]));
    assert_eq!(sim.call("ann", look(3, 3)), Ok([0, 0, 1, 0]));
}

const SEALED: Table<Address, (u128, Commitment, Address)> = Table::new(2);

#[method]
fn seal(cx: &Cx, r: Var<Blinding>, secret: Var<(u128, u128)>) -> Var<Commitment> {
    let sealed = cx.commit(r, secret);
    cx.put(SEALED, cx.caller(), (u128::MAX.into(), sealed, cx.caller()));
    sealed
}

#[method]
fn unseal(cx: &Cx, r: Var<Blinding>, secret: Var<(u128, u128)>) {
    cx.decommit(
        cx.get(SEALED, cx.caller()).1,
        r,
        secret,
        Refusal::WrongOpening,
    );
}

#[test]
fn commitments_open_and_can_be_stored_in_wide_records() {
    let suites = [Suite::Mimc, Suite::Poseidon];
    let backends = [Backend::Groth16, Backend::Spartan];
    for (suite, backend) in backends.into_iter().flat_map(|b| suites.map(|s| (s, b))) {
        let program = Program::new("seals").method::<seal>().method::<unseal>();
        let mut sim = Sim::try_with_backend(program, (), suite, backend).unwrap();
        let r = Blinding::from(Fr::from(-5));
        let sealed = commit(suite, r, &(1_u128, 2_u128));
        assert_eq!(sim.call("ann", seal(r, (1, 2))), Ok(sealed));
        assert_eq!(
            sim.rows(SEALED),
            [(
                Sim::address("ann"),
                (u128::MAX, sealed, Sim::address("ann"))
            )]
        );
        assert_eq!(
            sim.call("ann", unseal(r, (2, 1))),
            Err(Refusal::WrongOpening.into())
        );
        assert_eq!(
            sim.call("bob", unseal(r, (1, 2))),
            Err(Refusal::WrongOpening.into())
        );
        assert_eq!(sim.call("ann", unseal(r, (1, 2))), Ok(()));
        sim.audit();
    }
}

#[method]
fn write_one(cx: &Cx, a: Var<u64>, b: Var<u64>) {
    cx.put(MAP, a, b);
}

#[method]
fn write_two(cx: &Cx, a: Var<u64>, b: Var<u64>) {
    cx.put(MAP, a, b);
    cx.put(MAP, b, a);
}

#[method]
fn read_and_write(cx: &Cx, a: Var<u64>, b: Var<u64>) {
    cx.put(MAP, a, b);
    cx.put(MAP, a, cx.get(MAP, a));
}

#[test]
fn one_more_access_costs_under_1000_constraints_and_one_more_audited_record_under_620() {
    fn each<M: Method>() -> (usize, usize) {
        let costs = Program::new("cost")
            .method::<M>()
            .costs(Suite::Mimc)
            .unwrap();
        (costs.methods[0].1.each, costs.audit.each)
    }
    let ((one, audit), (two, _)) = (each::<write_one>(), each::<write_two>());
    assert_eq!((two - one, audit), (960, 589));
    assert_eq!(
        each::<read_and_write>().0,
        one,
        "naming a key again is free"
    );
}

#[test]
fn a_zero_tag_is_never_consumed() {
    #[method]
    fn redeem(cx: &Cx, voucher: Var<Commitment>) {
        cx.consume("voucher", voucher);
    }
    let mut sim = only::<redeem>();
    assert_eq!(sim.call("ann", redeem(Fr::from(1).into())), Ok(()));
    assert_eq!(
        sim.call("ann", redeem(Commitment::default())),
        Err(Failure::ZeroTag.into())
    );
}
