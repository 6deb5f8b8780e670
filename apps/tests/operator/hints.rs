//! Programs whose hints read the store, and whose requests may have no proof.

use std::cell::Cell;

use sumac_apps::kv::{self, STORE};
use sumac_circuits::ark_r1cs_std::{GR1CSVar, alloc::AllocVar, eq::EqGadget, fields::fp::FpVar};
use sumac_circuits::prelude::*;
use sumac_circuits::{Fr, SynthesisError};
use tonic::Code;

use crate::local::{FAR, Local, Variant};
use crate::under;

/// Has a proof only if `claim` is the value at the highest key. Its hint panics on an empty store.
#[method]
fn highest(cx: &Cx, claim: Var<u64>) {
    let find = |view: &sumac_circuits::View<'_>| view.range(STORE, ..).next_back().unwrap().1;
    _ = cx.hint(find, |value| value.equals(claim));
}

under!(poseidon, spartan: async a_hint_is_journalled_and_a_request_without_a_proof_is_refused);

async fn a_hint_is_journalled_and_a_request_without_a_proof_is_refused(variant: Variant) {
    let program = Program::new("hinted")
        .method::<kv::put>()
        .method::<highest>();
    let local = Local::new("hinted", &program, variant);
    let claim = |value: u64| local.sign(1, "highest", &[value.into()], FAR);
    let service = local.start().await;
    let panicked = service.submit(claim(0)).await.unwrap_err();
    assert_eq!(panicked.code(), Code::FailedPrecondition);

    service.submit(local.put(9, 90)).await.unwrap();
    service.submit(local.put(1, 10)).await.unwrap();
    let unsatisfied = service.submit(claim(10)).await.unwrap_err();
    assert!(unsatisfied.message().contains("hints.rs:"), "{unsatisfied}");
    assert_eq!(service.submit(claim(90)).await.unwrap().seq, 3);
    service.submit(local.put(9, 91)).await.unwrap();
    service.shutdown().await.unwrap();

    local.prover().allow_all();
    assert_eq!(local.start().await.audit().await.unwrap(), 4);
    assert_eq!(local.verify().audited, 4);
}

/// Writes the key 7 to another table than the one that its circuit has.
#[method]
fn misfile(cx: &Cx, key: Var<u64>) -> Result<(), SynthesisError> {
    let is_odd_one = key.to_fp().value()? == Fr::from(7);
    let table = if is_odd_one { Table::new(2) } else { STORE };
    cx.put(table, key, key);
    Ok(())
}

/// Gives a gadget what its hint left behind, which for the proof is always zero.
#[method]
fn smuggle(cx: &Cx, key: Var<u64>) -> Result<(), SynthesisError> {
    let left = Cell::new(0);
    cx.hint(|view| left.set(view.value(key)), |()| true.into());
    FpVar::new_witness(cx.cs(), || Ok(Fr::from(left.get())))?.enforce_equal(&key.to_fp())
}

/// `method` has a proof for the key 0, and none for 7.
async fn is_refused_and_the_service_goes_on(variant: Variant, method: &str, cause: &str) {
    let program = Program::new("fickle")
        .method::<misfile>()
        .method::<smuggle>();
    let local = Local::new("fickle", &program, variant);
    local.prover().allow_all();
    let call = |key: u64| local.sign(1, method, &[key.into()], FAR);
    for seq in 1..=2 {
        let service = local.start().await;
        let answer = service.submit(call(7)).await;
        service.submit(call(0)).await.unwrap();
        assert_eq!(service.audit().await.unwrap(), seq);
        let refusal = answer.map(|reply| reply.seq).unwrap_err();
        assert_eq!(refusal.code(), Code::FailedPrecondition);
        for phrase in ["has not run", "hints.rs:", cause] {
            assert!(refusal.message().contains(phrase), "{refusal}");
        }
        service.shutdown().await.unwrap();
    }
    let verdict = local.verify();
    assert_eq!((verdict.audited, verdict.unaudited), (2, 0));
}

under!(poseidon, spartan: async a_request_that_picks_its_table_by_a_value_is_refused_and_the_service_goes_on);

async fn a_request_that_picks_its_table_by_a_value_is_refused_and_the_service_goes_on(
    variant: Variant,
) {
    is_refused_and_the_service_goes_on(variant, "misfile", "the table that is named here").await;
}

under!(poseidon, spartan: async a_request_whose_hint_leaves_a_value_behind_is_refused_and_the_service_goes_on);

async fn a_request_whose_hint_leaves_a_value_behind_is_refused_and_the_service_goes_on(
    variant: Variant,
) {
    is_refused_and_the_service_goes_on(variant, "smuggle", "without any hint's `find`").await;
}
