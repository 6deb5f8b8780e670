//! Each mistake is reported with its source line.

use sumac_circuits::{
    Fr, Method, Mistake, SynthesisError,
    ark_r1cs_std::{GR1CSVar, alloc::AllocVar, eq::EqGadget, fields::fp::FpVar},
    prelude::*,
};

use crate::only;

const WIDE: Table<(Address, u64), bool> = Table::new(1); // wide key
const COUNTS: Table<u8, u8> = Table::new(2);
const TWIN: Table<u8, u8> = Table::new(2); // twin tag

#[track_caller]
fn assert_names(mistake: Mistake, mark: &str, text: &str) {
    crate::assert_names(&mistake, include_str!("mistakes.rs"), mark, text);
}

fn at_load<M: Method>() -> Mistake {
    Program::new("test")
        .method::<M>()
        .costs(Suite::Mimc)
        .unwrap_err()
}

#[test]
fn a_key_wider_than_216_bits() {
    #[method]
    fn mark(cx: &Cx, n: Var<u64>) {
        cx.put(WIDE, (cx.caller(), n), true.into());
    }
    assert_names(at_load::<mark>(), "wide key", "takes 232 bits");
}

#[test]
fn a_value_of_six_field_elements_where_five_fit() {
    const FIVE: Table<u8, [Fr; 5]> = Table::new(1);
    const SIX: Table<u8, [Fr; 6]> = Table::new(1); // wide value
    #[method]
    fn five(cx: &Cx, key: Var<u8>) {
        cx.delete(FIVE, key);
    }
    #[method]
    fn six(cx: &Cx, key: Var<u8>) {
        cx.delete(SIX, key);
    }
    assert_eq!(only::<five>().call("ann", five(1)), Ok(()));
    assert_names(
        at_load::<six>(),
        "wide value",
        "takes 7 blocks, and at most 6 fit: the first holds 212 bits",
    );
}

#[test]
fn one_tag_for_two_tables() {
    #[method]
    fn copy(cx: &Cx, key: Var<u8>) {
        cx.put(TWIN, key, cx.get(COUNTS, key));
    }
    assert_names(at_load::<copy>(), "twin tag", "already has the tag 2");
}

#[test]
fn a_record_locked_and_never_unlocked() {
    #[method]
    fn count(cx: &Cx, key: Var<u8>) {
        let mut count = cx.lock(COUNTS, key); // lock
        *count += 1;
    }
    assert_names(at_load::<count>(), "lock", "never unlocked");
}

#[test]
fn a_product_that_may_exceed_the_field() {
    #[method]
    fn scale(_cx: &Cx, a: Var<u128>, b: Var<u128>) -> Var<u128> {
        let doubled = a * 2;
        doubled * b // product
    }
    assert_names(at_load::<scale>(), "product", "may exceed the field");
}

#[test]
fn a_shape_that_depends_on_a_value() {
    #[method]
    fn peek(cx: &Cx, key: Var<u8>) -> Result<(), SynthesisError> {
        if key.to_fp().value()? == Fr::from(7) {
            cx.put(COUNTS, key, 1.into()); // branch
        }
        cx.delete(COUNTS, key + 1);
        Ok(())
    }
    let mut sim = only::<peek>();
    assert_eq!(sim.try_call("ann", peek(6)), Ok(Ok(())));
    assert_names(
        sim.try_call("ann", peek(7)).unwrap_err(),
        "branch",
        "depends on a value",
    );
}

/// The rows of this body are the same for every request. Only its result would differ from the
/// batch circuit's, so a server that accepted the request could never prove it.
#[test]
fn a_constant_that_depends_on_a_value_is_caught_at_execution() {
    use sumac_circuits::internal::{Invocation, Machine};
    #[method]
    fn peek(_cx: &Cx, key: Var<u8>) -> Result<Var<bool>, SynthesisError> {
        Ok((key.to_fp().value()? == Fr::from(7)).into())
    }
    let machine = Machine::new(&Program::new("test").method::<peek>(), Suite::Mimc).unwrap();
    let call = Invocation {
        method: 0,
        caller: Address::default(),
        time: 0,
        args: &[Fr::from(7)],
        params: &[],
    };
    let mistake = machine
        .execute(&call, &mut &std::collections::BTreeMap::new())
        .err()
        .unwrap();
    assert!(
        mistake.to_string().contains("depends on a value"),
        "{mistake}"
    );
}

#[test]
fn an_unsatisfied_constraint() {
    #[method]
    fn same(cx: &Cx, a: Var<u8>, b: Var<u8>) -> Result<(), SynthesisError> {
        a.to_fp().enforce_equal(&b.to_fp())?; // gadget
        cx.put(COUNTS, a, b);
        Ok(())
    }
    let mut sim = only::<same>();
    assert_names(
        sim.try_call("ann", same(1, 2)).unwrap_err(),
        "gadget",
        "not satisfied",
    );
    assert_eq!(sim.rows(COUNTS), []);
}

#[test]
fn a_gadget_that_no_empty_slot_satisfies() {
    #[method]
    fn five(_cx: &Cx, a: Var<u8>) -> Result<(), SynthesisError> {
        a.to_fp().enforce_equal(&FpVar::Constant(5.into())) // never zero
    }
    assert_names(at_load::<five>(), "never zero", "empty slots");
}

#[test]
fn a_gadget_with_a_public_input_of_its_own() {
    #[method]
    fn leak(cx: &Cx) -> Result<(), SynthesisError> {
        FpVar::new_input(cx.cs(), || Ok(Fr::from(1))).map(drop)
    }
    assert!(at_load::<leak>().to_string().contains("use `publish`"));
}

#[test]
fn a_hint_that_fails_its_check_cannot_cause_a_rejection() {
    #[method]
    fn half(cx: &Cx, even: Var<u8>) -> Var<u8> {
        let check = |half: Var<u8>| (half + half).equals(even); // overflow
        cx.hint(
            |view| view.value(even).wrapping_mul(129) / 2 + view.value(even) % 2 * 128,
            check,
        )
    }
    let mut sim = only::<half>();
    assert_eq!(sim.try_call("ann", half(8)), Ok(Ok(4)));
    assert_names(
        sim.try_call("ann", half(9)).unwrap_err(),
        "overflow",
        "a hint must pass its check",
    );
}

#[test]
fn a_write_inside_a_hints_check() {
    #[method]
    fn choose(cx: &Cx) -> Var<u8> {
        let check = |key| {
            cx.delete(COUNTS, key); // write
            true.into()
        };
        cx.hint(|_| 0_u8, check)
    }
    assert_names(at_load::<choose>(), "write", "not lock or write");
}

#[test]
fn a_panic_in_a_hint() {
    #[method]
    fn invert(cx: &Cx, n: Var<u8>) -> Var<u8> {
        cx.hint(|view| 100 / view.value(n), |_| true.into()) // panic
    }
    assert_names(
        only::<invert>().try_call("ann", invert(0)).unwrap_err(),
        "panic",
        "panicked",
    );
}

#[test]
fn a_sparse_table_as_a_guard_against_replays() {
    #[derive(Reason)]
    enum Refusal {
        Spent,
    }
    #[method]
    fn spend(cx: &Cx, id: Var<u8>) {
        cx.insert(Table::<u8, ()>::sparse(1), id, (), Refusal::Spent); // insert
    }
    assert_names(at_load::<spend>(), "insert", "a sparse table forgets");
}
