//! The soundness check finds planted bugs, and passes their mended forms.

use sumac_circuits::{
    Call, Fr, Method, SynthesisError, View,
    ark_r1cs_std::{
        GR1CSVar,
        alloc::AllocVar,
        fields::{FieldVar, fp::FpVar},
    },
    prelude::*,
};

use crate::only;

#[track_caller]
fn assert_caught<R: Data>(sim: &Sim, call: Call<R>, mark: &str, text: &str) {
    let mistake = sim.check_soundness("ann", &call).unwrap_err();
    crate::assert_names(&mistake, include_str!("soundness.rs"), mark, text);
}

fn squared(root: Var<u8>) -> Var<u32> {
    root.cast::<u32>() * root.cast()
}

#[test]
fn a_square_root_that_is_only_bounded_from_above() {
    #[method]
    fn loose(cx: &Cx, n: Var<u16>) -> Var<u8> {
        let find = |view: &View| view.value(n).isqrt() as u8;
        cx.hint(find, |root| squared(root).le(n.cast())) // root
    }
    #[method]
    fn tight(cx: &Cx, n: Var<u16>) -> Var<u8> {
        let above = |root: Var<u8>| squared(root) + root.cast::<u32>() * 2;
        let find = |view: &View| view.value(n).isqrt() as u8;
        cx.hint(find, |root| {
            squared(root).le(n.cast()) & above(root).ge(n.cast())
        })
    }
    assert_caught(&only::<loose>(), loose(1_000), "root", "two valid values");
    only::<tight>()
        .check_soundness("ann", &tight(1_000))
        .unwrap();
}

#[test]
fn factors_in_either_order() {
    #[method]
    fn factor(cx: &Cx, n: Var<u64>) -> Var<(u32, u32)> {
        let check =
            |(p, q): Var<(u32, u32)>| (p.cast::<u64>() * q.cast()).equals(n) & p.gt(1) & q.gt(1);
        cx.hint(|_| (1_009_u32, 2_003_u32), check) // factors
    }
    assert_caught(
        &only::<factor>(),
        factor(1_009 * 2_003),
        "factors",
        "two valid values",
    );
}

/// A list in key order, from the sentinel 0. Each entry says whether it is listed, and what is next.
const LIST: Table<u32, (bool, u32)> = Table::new(1);

#[method]
fn set(cx: &Cx, key: Var<u32>, listed: Var<bool>, next: Var<u32>) {
    cx.put(LIST, key, (listed, next));
}

fn list<M: Method>() -> Sim {
    let mut sim = Sim::new(Program::new("list").method::<set>().method::<M>(), ());
    // 1,000 has left the list, but still points into it.
    for (key, listed, next) in [
        (0, true, 9_000),
        (1_000, false, 9_000),
        (9_000, true, u32::MAX),
    ] {
        sim.call("ann", set(key, listed, next)).unwrap();
    }
    sim
}

fn predecessor(cx: &Cx, key: Var<u32>, must_be_listed: bool) -> Var<u32> {
    let find = |view: &View| {
        view.range(LIST, ..view.value(key))
            .rfind(|(_, entry)| entry.0)
            .map_or(0, |row| row.0)
    };
    let check = |prev: Var<u32>| {
        let (listed, next) = cx.get(LIST, prev);
        prev.lt(key) & key.lt(next) & (listed | Bool::from(!must_be_listed))
    };
    cx.hint(find, check) // predecessor
}

#[test]
fn a_predecessor_that_has_left_its_list() {
    #[method]
    fn loose(cx: &Cx, key: Var<u32>) -> Var<u32> {
        predecessor(cx, key, false)
    }
    #[method]
    fn tight(cx: &Cx, key: Var<u32>) -> Var<u32> {
        predecessor(cx, key, true)
    }
    assert_caught(
        &list::<loose>(),
        loose(5_000),
        "predecessor",
        "two valid values",
    );
    list::<tight>()
        .check_soundness("ann", &tight(5_000))
        .unwrap();
}

#[test]
fn a_gadgets_wire_with_no_constraint() {
    #[method]
    fn double(cx: &Cx, n: Var<u8>) -> Result<Var<u32>, SynthesisError> {
        let twice = n.to_fp().double()?.value();
        let twice = FpVar::new_witness(cx.cs(), || twice)?; // free
        Ok(Var::<u32>::from_fp(&twice.square()?) + 1)
    }
    assert_caught(
        &only::<double>(),
        double(21),
        "free",
        "constraint is missing",
    );
}

#[test]
fn a_gadget_that_leaves_zero_over_zero_free() {
    #[method]
    fn ratio(_cx: &Cx, a: Var<u8>, b: Var<u8>) -> Result<Var<Fr>, SynthesisError> {
        let quotient = a.to_fp().mul_by_inverse_unchecked(&b.to_fp())?; // quotient
        Ok(Var::<Fr>::from_fp(&quotient))
    }
    only::<ratio>()
        .check_soundness("ann", &ratio(6, 3))
        .unwrap();
    assert_caught(
        &only::<ratio>(),
        ratio(0, 0),
        "quotient",
        "constraint is missing",
    );
}

#[test]
fn a_gadget_that_takes_either_sign() {
    #[method]
    fn magnitude(cx: &Cx, n: Var<u8>) -> Result<Var<Fr>, SynthesisError> {
        let n = n.to_fp();
        let root = FpVar::new_witness(cx.cs(), || n.value())?; // sign
        root.square_equals(&n.square()?)?;
        Ok(Var::<Fr>::from_fp(&root))
    }
    assert_caught(
        &only::<magnitude>(),
        magnitude(9),
        "sign",
        "constraint is missing",
    );
}

#[test]
fn hints_and_gadgets_run_and_are_searched_under_spartan() {
    #[method]
    fn root(cx: &Cx, n: Var<u16>) -> Result<Var<u32>, SynthesisError> {
        let find = |view: &View| view.value(n).isqrt() as u8;
        let root = cx.hint(find, |root| squared(root).le(n.cast())); // any root
        Ok(Var::<u32>::from_fp(&root.to_fp().square()?))
    }
    let program = Program::new("roots").method::<root>();
    let mut sim = Sim::with_backend(program, (), sumac_circuits::Backend::Spartan);
    assert_eq!(sim.call("ann", root(1_000)), Ok(961));
    sim.audit();
    assert_caught(&sim, root(1_000), "any root", "two valid values");
}
