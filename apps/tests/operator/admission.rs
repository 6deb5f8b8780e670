//! What runs, what is refused, and what is answered again.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use sumac_primitives::{Fr, Suite, field_to_bytes};
use sumac_proto::Refusal;
use sumac_proto::v1::SubmitRequest;
use sumac_trace::{EXPIRY_WINDOW, Receipt, ServiceId};
use tonic::Code;

use crate::local::{FAR, Local, Variant, address, code, connect, result};
use crate::under;

under!(poseidon, spartan: async a_request_that_could_not_be_proven_is_refused_and_takes_no_seq);

async fn a_request_that_could_not_be_proven_is_refused_and_takes_no_seq(variant: Variant) {
    let local = Local::kv(variant);
    let service = local.start().await;
    let mut client = connect(&service).await;
    let good = local.put(1, 2);
    let changes: [fn(&mut SubmitRequest); 9] = [
        |request| request.signed.clear(),
        |request| *request.signed.last_mut().unwrap() ^= 1,
        |request| request.blinding[31] ^= 1,
        |request| request.blinding = vec![0xff; 32],
        |request| request.arguments[1][31] ^= 1,
        |request| request.arguments[1][0] = 1,
        |request| request.arguments[1].push(0),
        |request| request.arguments.truncate(1),
        |request| request.arguments.push(vec![0; 32]),
    ];
    let changed = changes.map(|change| {
        let mut request = good.clone();
        change(&mut request);
        request
    });
    let elsewhere = local
        .version
        .sign(ServiceId::from_bytes([0; 32]), 1, "get", &[1.into()], FAR);
    let unknown_method =
        Local::ledger(variant)
            .version
            .sign(local.id, 1, "create", &[code("USD")], FAR);
    for (index, request) in changed
        .into_iter()
        .chain([elsewhere, unknown_method])
        .enumerate()
    {
        let status = client.submit(request).await.unwrap_err();
        assert_eq!(status.code(), Code::InvalidArgument, "{index}: {status}");
    }
    for (expiry, refusal) in [
        (0, Refusal::Expired),
        (1 + EXPIRY_WINDOW, Refusal::TooEarly),
    ] {
        let status = client
            .submit(local.sign(1, "get", &[1.into()], expiry))
            .await
            .unwrap_err();
        assert_eq!(Refusal::of(&status), Some(refusal));
    }

    let reply = client.submit(good).await.unwrap().into_inner();
    let receipt = Receipt::from_bytes(&reply.receipt).unwrap();
    assert_eq!(receipt.seq().get(), 1);
    assert!(service.charter().issued(&receipt));
}

under!(mimc, poseidon, spartan: async only_the_opening_earns_the_same_reply_after_expiry_pruning_and_restart);

async fn only_the_opening_earns_the_same_reply_after_expiry_pruning_and_restart(variant: Variant) {
    let local = Local::kv(variant);
    local.prover().allow_all();
    let mut service = local.start().await;
    service.submit(local.put(1, 7)).await.unwrap();
    let read = local.sign(1, "get", &[1.into()], 2);
    let reply = service.submit(read.clone()).await.unwrap();
    assert_eq!(result(&reply), Fr::from(7));
    service.submit(local.put(1, 8)).await.unwrap();

    // What an onlooker can make of the trace: the signed part, and even the right arguments.
    let replay = |request: &SubmitRequest| SubmitRequest {
        blinding: field_to_bytes(1.into()).into(),
        ..request.clone()
    };
    let never_ran = service.submit(replay(&local.get(1))).await.unwrap_err();
    for prune in [false, true] {
        if prune {
            assert_eq!(service.audit().await.unwrap(), 3);
        }
        service.shutdown().await.unwrap();
        service = local.start().await;
        assert!(service.submit(read.clone()).await.unwrap() == reply);
        let refused = service.submit(replay(&read)).await.unwrap_err();
        assert_eq!(
            (refused.code(), refused.message()),
            (never_ran.code(), never_ran.message())
        );
    }
    assert_eq!(service.status().executed, 3);
    assert_eq!(local.verify().audited, 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_requests_on_one_key_lose_no_update_and_twins_run_once() {
    const TRANSFERS: u64 = 60;
    let local = Local::ledger(Suite::Poseidon);
    let service = local.start().await;
    let (usd, client) = (code("USD"), connect(&service).await);
    service
        .submit(local.sign(1, "create", &[usd], FAR))
        .await
        .unwrap();
    let issue = local.sign(1, "issue", &[usd, address(1), (TRANSFERS - 10).into()], FAR);
    service.submit(issue).await.unwrap();

    let twins = (0..TRANSFERS)
        .flat_map(|_| vec![local.sign(1, "transfer", &[usd, address(2), 1.into()], FAR); 2]);
    let replies = join_all(
        twins.map(async |request| client.clone().submit(request).await.unwrap().into_inner()),
    )
    .await;
    assert!(replies.chunks(2).all(|twins| twins[0] == twins[1]));
    assert_eq!(
        replies.iter().filter(|reply| reply.status != 0).count(),
        2 * 10
    );
    assert_eq!(service.status().executed, 2 + TRANSFERS);
    let balance = service
        .submit(local.sign(2, "balance", &[usd], FAR))
        .await
        .unwrap();
    assert_eq!(result(&balance), Fr::from(TRANSFERS - 10));
}

#[tokio::test]
async fn a_stream_runs_in_order_and_nothing_runs_after_a_refusal() {
    const PAIRS: u64 = 40;
    let local = Local::kv(Suite::Poseidon);
    let service = local.start().await;
    let mut client = connect(&service).await;
    let mut requests: Vec<_> = (0..PAIRS)
        .flat_map(|value| [local.put(1, value), local.get(1)])
        .collect();
    requests.extend([local.sign(1, "get", &[1.into()], 1), local.put(1, 999)]);

    for _sent_again in 0..2 {
        let replies = client
            .submit_ordered(stream::iter(requests.clone()))
            .await
            .unwrap();
        let mut replies: Vec<_> = replies.into_inner().collect().await;
        assert_eq!(
            Refusal::of(&replies.pop().unwrap().unwrap_err()),
            Some(Refusal::Expired)
        );
        let replies: Vec<_> = replies.into_iter().map(Result::unwrap).collect();
        assert!(replies.iter().map(|reply| reply.seq).eq(1..=2 * PAIRS));
        assert!(
            replies
                .iter()
                .skip(1)
                .step_by(2)
                .map(result)
                .eq((0..PAIRS).map(Fr::from))
        );
    }
    let last = service.submit(local.get(1)).await.unwrap();
    assert_eq!(
        (last.seq, result(&last)),
        (2 * PAIRS + 1, Fr::from(PAIRS - 1))
    );
}
