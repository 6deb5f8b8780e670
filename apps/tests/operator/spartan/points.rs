//! Equal secrets give no equal points, and the points that clients choose stop nothing.

use std::collections::HashSet;

use sumac_primitives::spartan::{Bag, Part, Point, commit};
use sumac_primitives::{Blinding, Fr};

use super::grid::grid;
use super::published::{Epoch, all_differ, curve, epochs};
use super::secret::Secret;
use crate::local::{FAR, Local, Variant, result, until};

#[tokio::test]
async fn equal_requests_untouched_pages_and_empty_vectors_are_all_blinded_apart() {
    let local = grid();
    let (secret, service) = (Secret::of(&local), local.start().await);
    local.prover().allow_all();
    let pings = [(); 2].map(|()| local.sign(1, "ping", &[], FAR));
    for requests in [[(); 2].map(|()| local.fill([1, 2], 7)), pings.clone()] {
        for request in requests {
            service.submit(request).await.unwrap();
        }
        service.audit().await.unwrap();
    }
    assert_eq!(local.verify().audited, 4);

    let epochs = epochs(&local);
    assert!(all_differ(&epochs));
    // No ping touches a page, and yet both are there again.
    for bag in Bag::ALL {
        assert_eq!(epochs[1].of(Part::Scan(bag)).len(), 1);
    }
    let r = Blinding::from_bytes(&pings[0].blinding).unwrap();
    assert_eq!(
        epochs[1].requests[0].moves,
        commit(&[], secret.moves(3, r, &[]))
    );
    let unused = secret.splits(1, Part::Drop, 0, &[]);
    assert_eq!(epochs[0].of(Part::Drop)[0], commit(&[], unused));
}

#[tokio::test]
async fn a_proof_that_is_made_again_under_the_same_seal_shares_only_its_total() {
    let local = Local::kv(Variant::spartan());
    let service = local.start().await;
    for request in [local.put(1, 1), local.get(2)] {
        service.submit(request).await.unwrap();
    }
    let is_sealed = || {
        epochs(&local)
            .first()
            .is_some_and(|epoch| epoch.seal.is_some())
    };
    tokio::select! {
        _ = service.audit() => panic!("nothing is proven yet"),
        () = until(is_sealed) => {}
    }
    service.shutdown().await.unwrap();

    // The copy is what a crash would leave if it came before any of the first proofs was durable.
    let copy = local.fork();
    local.prover().allow_all();
    let prove = async |local: &Local| {
        assert_eq!(local.start().await.audit().await.unwrap(), 2);
        assert_eq!(local.verify().audited, 2);
        epochs(local).remove(0)
    };
    let (first, again) = (prove(&local).await, prove(&copy).await);
    assert_eq!((first.seal, &first.vectors), (again.seal, &again.vectors));
    assert_eq!(first.arguments.len(), 2 + Part::OF_STATE.len());

    let totals = HashSet::from_iter(first.arguments.iter().map(|one| one.total.to_bytes()));
    let [first, again] = [first, again].map(|Epoch { arguments, .. }| {
        let proofs = Epoch {
            arguments,
            ..Epoch::default()
        };
        HashSet::<[u8; 32]>::from_iter(proofs.elements())
    });
    assert_eq!(&first & &again, totals);
}

#[tokio::test]
async fn identity_equal_and_opposite_points_are_proven_in_one_batch() {
    let local = Local::kv(Variant::spartan());
    local.prover().allow_all();
    let service = local.start().await;
    let r = Fr::from(Blinding::random());
    let blindings = [0.into(), 0.into(), r, r, -r, -r];
    for (caller, r) in (1..).zip(blindings) {
        let args = [0.into(), 0.into()];
        let request = local
            .version
            .sign_under(r.into(), local.id, caller, "put", &args, FAR);
        service.submit(request).await.unwrap();
    }
    // Alone in its batch, so that the mix of all arguments is the identity too.
    let zero = Fr::from(0);
    let read = local
        .version
        .sign_under(zero.into(), local.id, 1, "get", &[zero], FAR);
    assert_eq!(result(&service.submit(read).await.unwrap()), zero);
    assert_eq!(service.audit().await.unwrap(), 7);
    assert_eq!(local.verify().audited, 7);

    let requests = epochs(&local).remove(0).requests;
    let sent = Vec::from_iter(requests.iter().map(|one| one.request));
    assert_eq!([sent[0], sent[1], sent[6]], [Point::IDENTITY; 3]);
    assert_eq!((sent[2], curve(sent[3])), (sent[3], -curve(sent[4])));
    let others =
        HashSet::<Point>::from_iter(requests.iter().flat_map(|one| [one.response, one.moves]));
    assert_eq!(others.len(), 2 * requests.len());
}
