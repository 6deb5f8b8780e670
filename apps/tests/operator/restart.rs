//! Batches, audits and the trace, with the service stopped in the middle of them.

use std::fs;

use sumac_operator::{Error, Options, Recovered};
use sumac_primitives::Suite;
use sumac_primitives::groth16::CircuitId;
use sumac_trace::internal::Entry;

use crate::local::{Local, Variant, until};
use crate::under;

fn largest(local: &Local, wanted: impl Fn(&CircuitId) -> bool) -> u64 {
    local
        .version
        .keys
        .circuits()
        .filter(wanted)
        .map(CircuitId::size)
        .max()
        .unwrap()
        .into()
}

fn is_mapper(id: &CircuitId) -> bool {
    matches!(id, CircuitId::Mapper { .. })
}

fn is_put(id: &CircuitId) -> bool {
    matches!(id, CircuitId::Batch { method: 1, .. })
}

under!(mimc, poseidon: async work_goes_on_from_any_proof_and_none_in_the_trace_is_made_again);

async fn work_goes_on_from_any_proof_and_none_in_the_trace_is_made_again(variant: Variant) {
    let local = Local::kv(variant);
    let keys = largest(&local, is_mapper) + 1;
    let service = local.start().await;
    for key in 0..keys {
        service.submit(local.put(key, key)).await.unwrap();
    }
    tokio::select! {
        _ = service.audit() => panic!("nothing is proven yet"),
        () = until(|| service.status().running.unwrap().audit.is_some()) => {}
    }
    // These two lie in the next epoch, and one of them reads an absent record.
    service.submit(local.put(0, 1)).await.unwrap();
    service.submit(local.get(keys)).await.unwrap();
    service.shutdown().await.unwrap();

    let proofs = || local.entries().iter().filter_map(Entry::proof).count();
    while local.verify().epochs == 0 {
        let (trace, before) = (local.trace(), proofs());
        let service = local.start().await;
        local.prover().allow(1);
        until(|| proofs() > before || service.status().epochs > 0).await;
        service.shutdown().await.unwrap();
        local.prover().hold();
        assert!(local.trace().starts_with(&trace));
    }
    local.prover().allow_all();
    let service = local.start().await;
    assert_eq!(service.audit().await.unwrap(), keys + 2);
    let verdict = local.verify();
    assert_eq!((verdict.audited, verdict.epochs), (keys + 2, 2));
}

#[tokio::test]
async fn under_load_batches_are_full_and_take_turns_with_mappers() {
    let local = Local::kv(Suite::Mimc);
    let (full, records) = (largest(&local, is_put), largest(&local, is_mapper) + 1);
    let service = local.start().await;
    // A lone request takes the smallest circuit, and the prover's only slot.
    service.submit(local.put(0, 0)).await.unwrap();
    until(|| !local.prover().asked().is_empty()).await;
    let count = records.next_multiple_of(full);
    assert!(
        count >= 2 * full,
        "the test needs two batches beside two mappers"
    );
    for key in 1..=count {
        service.submit(local.put(key % records, 0)).await.unwrap();
    }
    let release = async {
        until(|| service.status().running.unwrap().audit.is_some()).await;
        local.prover().allow_all();
    };
    assert_eq!(tokio::join!(service.audit(), release).0.unwrap(), count + 1);

    let asked = local.prover().asked();
    let sizes: Vec<u64> = asked
        .iter()
        .filter(|id| is_put(id))
        .map(|id| id.size().into())
        .collect();
    assert!(
        sizes[0] < full && sizes[1..].iter().all(|size| *size == full),
        "{asked:?}"
    );
    let first = |kind: fn(&CircuitId) -> bool| 1 + asked[1..].iter().position(kind).unwrap();
    let last = |kind: fn(&CircuitId) -> bool| asked.iter().rposition(kind).unwrap();
    assert!(
        first(is_mapper) < last(is_put) && first(is_put) < last(is_mapper),
        "{asked:?}"
    );
}

#[tokio::test]
async fn a_torn_append_is_mended_and_other_damage_to_the_trace_is_named() {
    let local = Local::kv(Suite::Poseidon);
    local.prover().allow_all();
    let (path, bookmark) = (
        local.dir().join("trace"),
        local.dir().join("trace.bookmark"),
    );
    let service = local.start().await;
    service.submit(local.put(1, 1)).await.unwrap();
    service.audit().await.unwrap();
    let closed = local.trace().len();
    // The request and its batch are two appends, and only the last can be made again.
    local.prover().hold();
    service.submit(local.put(2, 2)).await.unwrap();
    until(|| service.status().trace_bytes > closed as u64).await;
    local.prover().allow_all();
    service.proven(2).await.unwrap();
    service.shutdown().await.unwrap();

    let whole = local.trace();
    let open = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        Recovered::open(local.dir(), Options::default())
            .map(drop)
            .map_err(|error| error.to_string())
    };
    let flipped = |index: usize| [&whole[..index], &[!whole[index]], &whole[index + 1..]].concat();
    for torn in [whole[..whole.len() - 9].to_vec(), flipped(whole.len() - 9)] {
        assert_eq!(open(&torn), Ok(()));
        assert!(local.trace() == whole);
    }
    for damaged in [
        whole[..closed - 1].to_vec(),
        flipped(closed - 1),
        flipped(closed),
    ] {
        assert!(open(&damaged).unwrap_err().contains("trace\" is damaged"));
    }
    fs::write(bookmark, "not a bookmark").unwrap();
    assert_eq!(open(&whole), Ok(()));
}

#[tokio::test]
async fn a_journal_that_is_behind_the_trace_is_refused() {
    let local = Local::kv(Suite::Poseidon);
    local.prover().allow_all();
    let service = local.start().await;
    service.submit(local.put(1, 1)).await.unwrap();
    service.proven(1).await.unwrap();
    service.shutdown().await.unwrap();

    let store = local.dir().join("store");
    fs::remove_dir_all(&store).unwrap();
    fs::rename(Local::kv(Suite::Poseidon).dir().join("store"), store).unwrap();
    let refused = Recovered::open(local.dir(), Options::default());
    assert!(matches!(refused, Err(Error::Stale { .. })));
}
