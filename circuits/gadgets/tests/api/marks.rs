//! Notices, queries and the names of tables: what a program says beside its circuits.

use sumac_circuits::internal::{Machine, Synthesizer};
use sumac_circuits::{Method, Mistake, prelude::*};
use sumac_primitives::groth16::CircuitId;

use crate::only;

const COUNTS: Table<Address, u8> = Table::new(1).named("counts");

fn machine<M: Method>() -> Result<Machine, Mistake> {
    Machine::new(&Program::new("test").method::<M>(), Suite::Mimc)
}

#[track_caller]
fn assert_names<M: Method>(mark: &str, text: &str) {
    let mistake = machine::<M>().err().unwrap();
    crate::assert_names(&mistake, include_str!("marks.rs"), mark, text);
}

#[test]
fn a_notice_counts_once_and_only_in_a_block_that_is_on_of_an_accepted_request() {
    #[method]
    fn tell(cx: &Cx, one: Var<Address>, other: Var<Address>, both: Var<bool>, n: Var<u8>) {
        cx.notify(one);
        cx.when(both, || cx.notify(other));
        cx.put(COUNTS, one, n + 1);
    }
    let (mut sim, mut pair) = (only::<tell>(), ["bob", "cat"].map(Sim::address));
    pair.sort();
    let [low, high] = pair;
    for (call, notified) in [
        (tell(high, low, true, 0), &[low, high][..]),
        (tell(high, low, false, 0), &[high]),
        (tell(low, low, true, 0), &[low]),
        (tell(high, low, true, 255), &[]),
    ] {
        assert_eq!(sim.call("ann", call).is_ok(), !notified.is_empty());
        assert_eq!(sim.notified(), notified);
    }
}

#[test]
fn no_mark_changes_a_circuit_or_a_schema() {
    mod plain {
        use sumac_circuits::prelude::*;

        const COUNTS: Table<Address, u8> = Table::new(1);

        #[method]
        pub(super) fn count(cx: &Cx, of: Var<Address>, on: Var<bool>) -> Var<u8> {
            cx.when(on, || cx.get(COUNTS, of))
        }
    }
    #[method(query)]
    fn count(cx: &Cx, of: Var<Address>, on: Var<bool>) -> Var<u8> {
        cx.when(on, || {
            cx.notify(of);
            cx.get(COUNTS, of)
        })
    }
    let [plain, marked] = [machine::<plain::count>(), machine::<count>()].map(Result::unwrap);
    assert_eq!(plain.schema(), marked.schema());
    let rows = |machine| {
        let shape = Synthesizer(machine).shape(CircuitId::Batch { method: 0, size: 2 });
        shape.map(|shape| (shape.wires, shape.matrices)).unwrap()
    };
    assert!(rows(&plain) == rows(&marked));
    assert_eq!((plain.is_query(0), plain.table_name(1)), (false, None));
    assert_eq!(
        (marked.is_query(0), marked.table_name(1)),
        (true, Some("counts"))
    );
}

#[test]
fn a_query_that_may_write_is_refused_at_that_line() {
    #[method(query)]
    fn peek(cx: &Cx, reset: Var<bool>) -> Var<u8> {
        cx.when(reset, || cx.delete(COUNTS, cx.caller())); // writes
        cx.get(COUNTS, cx.caller())
    }
    assert_names::<peek>("writes", "`peek` is a query");
}

#[test]
fn a_name_of_a_table_is_its_own_and_cannot_pass_for_a_tag() {
    const TWIN: Table<u8, u8> = Table::new(2).named("counts"); // twin
    const NUMBER: Table<u8, u8> = Table::new(2).named("1"); // number
    #[method]
    fn twin(cx: &Cx, n: Var<u8>) {
        cx.put(COUNTS, cx.caller(), cx.get(TWIN, n));
    }
    #[method]
    fn number(cx: &Cx, n: Var<u8>) {
        cx.put(NUMBER, n, n);
    }
    assert_names::<twin>("twin", "already has the name `counts`");
    assert_names::<number>("number", "starts with a letter");
}

#[test]
fn notices_are_bounded() {
    #[method]
    fn shout(cx: &Cx) {
        (0..257).for_each(|_| cx.notify(cx.caller())); // many
    }
    assert_names::<shout>("many", "at most 256");
}
