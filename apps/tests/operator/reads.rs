//! Queries, history and inclusion proofs, over raw gRPC.

use std::time::{Duration, SystemTime};

use sumac_circuits::prelude::*;
use sumac_client::Endpoint;
use sumac_operator::{HistoryChoice, Options, Service};
use sumac_primitives::Fr;
use sumac_proto::Refusal;
use sumac_proto::v1::{DescribeRequest, InclusionRequest, ReadRequest};
use sumac_server::Tokens;
use sumac_trace::internal::{HistoryRequest, Query, Question, SignedRead};
use tonic::Code;

use crate::local::{FAR, Local, Variant, address, code, connect, key};

fn with_history(options: &mut Options) {
    options.history = HistoryChoice::Keep(None);
}

/// A read by caller 1 that expires in so many `seconds`.
async fn sign<Q: Question>(service: &Service, seconds: i64, question: Q) -> ReadRequest {
    let described = connect(service)
        .await
        .describe(DescribeRequest::default())
        .await;
    let challenge = described
        .unwrap()
        .into_inner()
        .challenge
        .try_into()
        .unwrap();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (id, expiry) = (
        service.charter().service(),
        now.saturating_add_signed(seconds),
    );
    let signed = SignedRead::sign(&key(1), id, challenge, expiry, question).to_bytes();
    ReadRequest { signed }
}

fn query(method: &str, arguments: &[Fr]) -> Query {
    Query {
        method: method.into(),
        arguments: arguments.into(),
    }
}

fn page(limit: u32, wait: u8) -> HistoryRequest {
    HistoryRequest {
        after: 0,
        limit,
        wait,
    }
}

#[tokio::test]
async fn a_read_works_once_and_nothing_that_others_have_seen_passes_for_one() {
    let local = Local::kv(Variant::spartan());
    let service = local.start_with(with_history).await;
    let (mut grpc, put) = (connect(&service).await, local.put(1, 5));
    service.submit(put.clone()).await.unwrap();
    let get = || query("get", &[1.into()]);

    let (asked, paged) = (
        sign(&service, 60, get()).await,
        sign(&service, 60, page(9, 0)).await,
    );
    assert_eq!(
        grpc.read_history(asked.clone()).await.unwrap_err().code(),
        Code::InvalidArgument
    );
    grpc.query(asked.clone()).await.unwrap();
    let history = grpc.read_history(paged.clone()).await.unwrap().into_inner();
    // The trace shows the first, and the page holds a disclosure.
    let seen = [put.signed, history.signed].map(|signed| ReadRequest { signed });
    for read in seen.into_iter().chain([asked.clone(), paged]) {
        let refusals = [
            grpc.query(read.clone()).await,
            grpc.read_history(read).await,
        ];
        assert_eq!(
            refusals.map(|it| it.unwrap_err().code()),
            [Code::InvalidArgument; 2]
        );
    }
    for (read, phrase) in [
        (sign(&service, -1, get()).await, "clocks"),
        (sign(&service, 700, get()).await, "clocks"),
        (sign(&service, 60, query("nothing", &[])).await, "no method"),
        (sign(&service, 60, query("get", &[])).await, "do not fit"),
        (
            sign(&service, 60, query("put", &[1.into(); 2])).await,
            "no query",
        ),
    ] {
        let status = grpc.query(read).await.unwrap_err();
        assert!(status.message().contains(phrase), "{status}");
    }
    for question in [page(0, 0), page(1001, 0), page(1, 31)] {
        let status = grpc.read_history(sign(&service, 60, question).await).await;
        assert_eq!(status.unwrap_err().code(), Code::InvalidArgument);
    }
    assert_eq!(service.status().executed, 1);

    // A restart forgets the nonces, and a client that was connected goes on by itself.
    let (listen, url) = (service.address(), format!("http://{}", service.address()));
    let client = Endpoint::new(url).connect().await.unwrap();
    service.shutdown().await.unwrap();
    let service = local
        .start_with(|options| options.server.listen = listen)
        .await;
    let replayed = connect(&service).await.query(asked).await.unwrap_err();
    assert_eq!(Refusal::of(&replayed), Some(Refusal::Stale));
    let answer = client.query(&key(2), "get", &[1.into()]).await.unwrap();
    assert_eq!((answer.result(), answer.as_of()), (Ok(&[5.into()][..]), 1));
    service.shutdown().await.unwrap();
}

#[tokio::test]
async fn reads_need_the_token_and_keep_to_a_rate_that_is_not_that_of_requests() {
    const TOKEN: &str = "0123456789abcdef";
    let local = Local::kv(Variant::spartan());
    let service = local.start_with(|options| {
        with_history(options);
        options.server.tokens = Some(Tokens::parse(TOKEN).unwrap());
        (options.limits.caller_rate, options.limits.caller_burst) = (1, 1);
    });
    let service = service.await;
    let (mut grpc, get) = (connect(&service).await, query("get", &[1.into()]));
    let refusals = [
        grpc.query(sign(&service, 60, get.clone()).await).await,
        grpc.read_history(sign(&service, 60, page(1, 0)).await)
            .await,
    ];
    assert_eq!(
        refusals.map(|it| it.unwrap_err().code()),
        [Code::Unauthenticated; 2]
    );
    // Anyone may ask for a proof, and these are of nothing.
    for (seq, epochs) in [(0, 0), (1, 1), (u64::MAX, u64::MAX)] {
        let status = grpc.prove_inclusion(InclusionRequest { seq, epochs }).await;
        assert_eq!(status.unwrap_err().code(), Code::OutOfRange);
    }

    let refusal = loop {
        let mut read = tonic::Request::new(sign(&service, 60, get.clone()).await);
        (read.metadata_mut()).insert("authorization", format!("Bearer {TOKEN}").parse().unwrap());
        if let Err(status) = grpc.query(read).await {
            break Refusal::of(&status);
        }
    };
    assert!(matches!(refusal, Some(Refusal::Overloaded { .. })));
    service.submit(local.put(1, 1)).await.unwrap();
    service.shutdown().await.unwrap();
}

#[tokio::test]
async fn the_dark_pools_submit_is_no_query() {
    let version = crate::local::Version::new(
        "dark-pool",
        &sumac_apps::dark_pool::program(),
        Variant::spartan(),
    );
    let service_folder = Local::of(version, vec![address(2), code("USD")]);
    let service = service_folder.start().await;
    let described = connect(&service)
        .await
        .describe(DescribeRequest::default())
        .await;
    assert_eq!(described.unwrap().get_ref().queries, ["balance"]);
    let order = query(
        "submit",
        &[code("ACME"), 1.into(), 1.into(), 1.into(), 0.into()],
    );
    let status = connect(&service)
        .await
        .query(sign(&service, 60, order).await)
        .await;
    assert_eq!(status.unwrap_err().code(), Code::FailedPrecondition);
    service.shutdown().await.unwrap();
}

const SIDES: Table<bool, u64> = Table::new(1);

#[method]
fn step(cx: &Cx) {
    for side in [false, true] {
        cx.update(SIDES, side.into(), |count| count + 1);
    }
}

#[method(query)]
fn sides(cx: &Cx) -> Var<[u64; 2]> {
    [false, true].map(|side| cx.get(SIDES, side.into()))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_query_sees_just_the_state_of_the_seq_that_it_names() {
    let program = Program::new("sides").method::<step>().method::<sides>();
    let local = Local::new("sides", &program, Variant::spartan());
    let service = local.start_with(with_history).await;
    let client = Endpoint::new(format!("http://{}", service.address()))
        .connect()
        .await
        .unwrap();
    let write = async {
        for _ in 0..150 {
            service
                .submit(local.sign(1, "step", &[], FAR))
                .await
                .unwrap();
        }
    };
    let read = async {
        let mut as_of = 0;
        while as_of < 150 {
            let answer = client.query(&key(2), "sides", &[]).await.unwrap();
            as_of = answer.as_of();
            assert_eq!(answer.result(), Ok(&[as_of.into(); 2][..]));
            assert!(service.status().executed >= as_of, "it is not durable");
        }
    };
    tokio::join!(write, read);

    // A follower is woken by its own request, and does not hold up a stop.
    let (follower, long) = (key(3), Duration::from_secs(10));
    let arrival = tokio::time::timeout(long, client.await_history(&follower, 0));
    let (page, _) = tokio::join!(arrival, async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        service.submit(local.sign(3, "step", &[], FAR)).await
    });
    let page = page.unwrap().unwrap();
    assert_eq!(
        (page.requests.len(), page.through, page.has_more),
        (1, 151, false)
    );
    let (page, stopped) = tokio::join!(client.await_history(&follower, 151), service.shutdown());
    assert!(page.is_err() && stopped.is_ok());
}
