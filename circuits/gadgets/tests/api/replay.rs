//! A request whose proof would differ from its execution is refused when it is executed.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use sumac_circuits::{
    Call, Fr, Method, Mistake, SynthesisError,
    ark_r1cs_std::{GR1CSVar, alloc::AllocVar, eq::EqGadget, fields::fp::FpVar},
    internal::{Invocation, Machine},
    prelude::*,
};

use crate::only;

const COUNTS: Table<u8, u64> = Table::new(1);
const OTHERS: Table<u8, u64> = Table::new(2);

fn program<M: Method>() -> Program {
    Program::new("test").method::<M>()
}

fn machine<M: Method>() -> Machine {
    Machine::new(&program::<M>(), Suite::Mimc).unwrap()
}

/// All that a server checks before it accepts a request.
fn execute<R: Data>(machine: &Machine, call: &Call<R>) -> Result<(), Mistake> {
    let call = Invocation {
        method: 0,
        caller: Address::default(),
        time: 0,
        args: call.args(),
        params: &[],
    };
    machine.execute(&call, &mut &BTreeMap::new()).map(drop)
}

#[track_caller]
fn assert_names(mistake: &Mistake, mark: &str, text: &str) {
    crate::assert_names(mistake, include_str!("replay.rs"), mark, text);
}

/// Asserts that a server refuses `call`, also when it is sent again, and that a simulator does.
#[track_caller]
fn assert_refused<M: Method, R: Data>(call: Call<R>, mark: &str, text: &str) {
    let (machine, mut sim) = (machine::<M>(), only::<M>());
    for _ in 0..2 {
        let refusal = execute(&machine, &call).expect_err("the request is accepted");
        assert_names(&refusal, mark, text);
    }
    assert!(sim.try_call("ann", call).is_err());
}

const ANOTHER: &str = "would be another in the proof";

#[test]
fn a_table_picked_by_a_value() {
    #[method]
    fn count(cx: &Cx, key: Var<u8>) -> Result<(), SynthesisError> {
        let is_other = key.to_fp().value()? == Fr::from(7);
        cx.put(if is_other { OTHERS } else { COUNTS }, key, 1.into()); // table
        Ok(())
    }
    assert_refused::<count, _>(count(7), "table", "the table that is named here");
    let mut sim = only::<count>();
    let mistake = sim.try_call("ann", count(7)).unwrap_err();
    assert_names(&mistake, "table", "the table that is named here");
    assert_eq!(sim.call("ann", count(6)), Ok(()));
    sim.audit();
}

/// The value is the right one, but a batch spends no wire on masking a constant.
#[test]
fn a_constant_in_place_of_an_equal_variable() {
    #[method] // constant
    fn echo(_cx: &Cx, key: Var<u8>) -> Result<Var<u8>, SynthesisError> {
        Ok(if key.to_fp().value()? == Fr::from(7) {
            7.into()
        } else {
            key
        })
    }
    assert_refused::<echo, _>(echo(7), "constant", "depends on a value");
}

/// The value is the right one, but a batch spends no wire on a record that is only read.
#[test]
fn a_write_that_is_left_out_when_it_would_change_nothing() {
    #[method]
    fn store(cx: &Cx, key: Var<u8>, value: Var<u64>) -> Result<(), SynthesisError> {
        let mut record = cx.lock(COUNTS, key); // unwritten
        if record.to_fp().value()? != value.to_fp().value()? || key.to_fp().value()? == 0.into() {
            *record = value;
        }
        record.unlock();
        Ok(())
    }
    assert_refused::<store, _>(store(1, 0), "unwritten", "depends on a value");
}

#[test]
fn a_value_that_find_leaves_in_a_cell() {
    #[method]
    fn half(cx: &Cx, even: Var<u64>) -> Result<(), SynthesisError> {
        let left = Cell::new(0);
        let find = |view: &sumac_circuits::View<'_>| {
            left.set(view.value(even) / 2);
            left.get()
        };
        let half = cx.hint(find, |half| (half + half).equals(even));
        let copy = FpVar::new_witness(cx.cs(), || Ok(Fr::from(left.get())))?; // cell
        copy.enforce_equal(&half.to_fp())
    }
    assert_refused::<half, _>(half(8), "cell", ANOTHER);
    let mut sim = only::<half>();
    assert_names(&sim.try_call("ann", half(8)).unwrap_err(), "cell", ANOTHER);
    assert_eq!(sim.call("ann", half(0)), Ok(()));
}

/// Both runs satisfy every row, and they give different answers.
#[test]
fn a_value_that_find_leaves_for_a_free_wire() {
    #[method]
    fn echo(cx: &Cx, n: Var<u64>) -> Result<Var<u64>, SynthesisError> {
        let left = Cell::new(0);
        cx.hint(|view| left.set(view.value(n)), |()| true.into());
        let copy = FpVar::new_witness(cx.cs(), || Ok(Fr::from(left.get())))?; // free
        Ok(Var::<u64>::from_fp(&copy))
    }
    assert_refused::<echo, _>(echo(8), "free", ANOTHER);
}

/// Each request has its own entry, so neither a second run on this thread nor an empty slot differs.
#[test]
fn a_value_that_find_leaves_in_a_thread_local() {
    thread_local! {
        static HALVES: RefCell<BTreeMap<Fr, u64>> = RefCell::default();
    }
    #[method]
    fn half(cx: &Cx, even: Var<u64>) -> Result<(), SynthesisError> {
        let find = |view: &sumac_circuits::View<'_>| {
            let even = view.value(even);
            HALVES.with_borrow_mut(|halves| halves.insert(even.into(), even / 2));
            even / 2
        };
        let half = cx.hint(find, |half| (half + half).equals(even));
        let even = even.to_fp().value()?;
        let left = HALVES.with_borrow(|halves| halves.get(&even).copied().unwrap_or(0));
        let copy = FpVar::new_witness(cx.cs(), || Ok(Fr::from(left)))?; // thread-local
        copy.enforce_equal(&half.to_fp())
    }
    assert_refused::<half, _>(half(8), "thread-local", ANOTHER);
}

/// A replay at once would still find the value, and the prover's would not.
#[test]
fn a_value_that_find_leaves_in_a_static() {
    static LEFT: AtomicU64 = AtomicU64::new(0);
    #[method]
    fn echo(cx: &Cx, n: Var<u64>) -> Result<Var<u64>, SynthesisError> {
        cx.hint(|view| LEFT.store(view.value(n), SeqCst), |()| true.into());
        let copy = FpVar::new_witness(cx.cs(), || Ok(Fr::from(LEFT.load(SeqCst))))?; // static
        Ok(Var::<u64>::from_fp(&copy))
    }
    assert_refused::<echo, _>(echo(8), "static", ANOTHER);
}

#[test]
fn a_constant_that_find_changes_for_the_next_run() {
    static FEE: AtomicU64 = AtomicU64::new(0);
    #[method] // fee
    fn fee(cx: &Cx, n: Var<u64>) -> Var<u64> {
        let fee = FEE.load(SeqCst);
        cx.hint(|view| FEE.store(view.value(n), SeqCst), |()| true.into());
        fee.into()
    }
    let refusal = execute(&machine::<fee>(), &fee(8)).expect_err("the request is accepted");
    assert_names(&refusal, "fee", ANOTHER);
}

#[test]
fn a_gadget_that_counts_its_runs() {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    #[method]
    fn ticket(cx: &Cx) -> Result<Var<u64>, SynthesisError> {
        let next = || Ok(Fr::from(RUNS.fetch_add(1, SeqCst)));
        let ticket = FpVar::new_witness(cx.cs(), next)?; // counter
        Ok(Var::<u64>::from_fp(&ticket))
    }
    assert_refused::<ticket, _>(ticket(), "counter", ANOTHER);
}

#[test]
fn a_method_that_fails_without_its_find() {
    #[method]
    fn echo(cx: &Cx, n: Var<u64>) -> Result<(), SynthesisError> {
        let left = Cell::new(0);
        cx.hint(|view| left.set(view.value(n)), |()| true.into());
        let is_right = n.to_fp().value()? == left.get().into(); // missing
        is_right.then_some(()).ok_or(SynthesisError::Unsatisfiable)
    }
    assert_refused::<echo, _>(echo(8), "missing", "where no hint's `find` runs");
}

#[test]
fn a_constant_or_a_variable_kept_between_runs_is_found_at_load() {
    #[method]
    fn count(cx: &Cx, key: Var<u8>) {
        static RUNS: AtomicU64 = AtomicU64::new(1);
        cx.update(COUNTS, key, |count| {
            count + (RUNS.fetch_add(1, SeqCst) % 2 + 2) // kept constant
        });
    }
    #[method]
    fn double(_cx: &Cx, n: Var<u8>) -> Var<u8> {
        static FIRST: OnceLock<Var<u8>> = OnceLock::new();
        n + *FIRST.get_or_init(|| n) // kept variable
    }
    for (program, mark) in [
        (program::<count>(), "kept constant"),
        (program::<double>(), "kept variable"),
    ] {
        let mistake = Machine::new(&program, Suite::Mimc).err();
        let mistake = mistake.expect("the program loads");
        assert_names(&mistake, mark, "from one run to the next");
    }
}

#[test]
fn state_and_randomness_that_change_no_outcome_are_allowed() {
    static FINDS: AtomicU64 = AtomicU64::new(0);
    static TWO: OnceLock<Var<u64>> = OnceLock::new();
    #[method]
    fn half(cx: &Cx, even: Var<u64>, is_wanted: Var<bool>) -> Result<Var<u64>, SynthesisError> {
        let find = |view: &sumac_circuits::View<'_>| {
            FINDS.fetch_add(1, SeqCst);
            assert!(!view.value(!is_wanted));
            view.value(even) / 2
        };
        let two = *TWO.get_or_init(|| 2.into());
        let half = cx.hint(find, |half| (half * two).equals(even));
        let mask = FpVar::new_witness(cx.cs(), || Ok(Fr::from(Blinding::random())))?;
        Ok(Var::<u64>::from_fp(&(half.to_fp() + &mask - &mask)))
    }
    assert_eq!(execute(&machine::<half>(), &half(8, true)), Ok(()));
    assert_eq!(FINDS.load(SeqCst), 1);
    assert_eq!(only::<half>().call("ann", half(8, true)), Ok(4));
}
