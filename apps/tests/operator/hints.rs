//! A program whose hint reads the store, and which can fail to satisfy its own constraints.

use sumac_apps::kv::{self, STORE};
use sumac_circuits::prelude::*;
use tonic::Code;

use crate::local::{FAR, Local};

/// Has a proof only if `claim` is the value at the highest key. Its hint panics on an empty store.
#[method]
fn highest(cx: &Cx, claim: Var<u64>) {
    let find = |view: &sumac_circuits::View<'_>| view.range(STORE, ..).next_back().unwrap().1;
    _ = cx.hint(find, |value| value.equals(claim));
}

#[tokio::test]
async fn a_hint_is_journalled_and_a_request_without_a_proof_is_refused() {
    let program = Program::new("hinted")
        .method::<kv::put>()
        .method::<highest>();
    let local = Local::new("hinted", &program, Suite::Poseidon);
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
