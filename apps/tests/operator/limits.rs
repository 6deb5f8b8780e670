//! What happens past each limit.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use sumac_primitives::Suite;
use sumac_proto::Refusal;
use sumac_proto::v1::{DescribeRequest, ReadTraceRequest, SubmitRequest};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tonic::{Code, Status};

use crate::local::{FAR, Local, Variant, connect};
use crate::under;

#[track_caller]
fn retry_after(status: &Status) -> Duration {
    assert_eq!(status.code(), Code::ResourceExhausted, "{status}");
    match Refusal::of(status) {
        Some(Refusal::Overloaded { retry_after }) if !retry_after.is_zero() => retry_after,
        other => panic!("no time to retry: {other:?}"),
    }
}

under!(poseidon, spartan: async a_full_backlog_says_when_to_retry_and_the_client_waits_by_itself);

async fn a_full_backlog_says_when_to_retry_and_the_client_waits_by_itself(variant: Variant) {
    let local = Local::kv(variant);
    let service = local.start_with(|options| options.limits.backlog = 3).await;
    let mut client = connect(&service).await;
    let requests: Vec<_> = (0..5).map(|key| local.put(key, 0)).collect();
    let replies = client
        .submit_ordered(stream::iter(requests.clone()))
        .await
        .unwrap();
    let replies: Vec<_> = replies.into_inner().collect().await;
    assert_eq!(replies.len(), 4);
    retry_after(replies[3].as_ref().unwrap_err());
    retry_after(&client.submit(requests[4].clone()).await.unwrap_err());
    assert_eq!(
        client
            .submit(requests[2].clone())
            .await
            .unwrap()
            .into_inner()
            .seq,
        3
    );
    assert_eq!(service.status().backlog, 3);

    // Waiting would mend neither of these, so each gets its own refusal.
    let expired = local.sign(1, "get", &[1.into()], 0);
    let status = client.submit(expired).await.unwrap_err();
    assert_eq!(Refusal::of(&status), Some(Refusal::Expired));
    let mut malformed = local.get(1);
    malformed.blinding.pop();
    let status = client.submit(malformed).await.unwrap_err();
    assert_eq!(status.code(), Code::InvalidArgument, "{status}");

    let patient = sumac_client::Endpoint::new(format!("http://{}", service.address()));
    let (patient, caller, args) = (
        patient.connect().await.unwrap(),
        crate::local::key(2),
        [0.into()],
    );
    let release = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        local.prover().allow_all();
    };
    let (reply, ()) = tokio::join!(patient.call(&caller, "get", &args), release);
    assert_eq!(reply.unwrap().seq().get(), 4);
}

#[tokio::test]
async fn a_caller_over_its_rate_waits_and_no_other_does() {
    let local = Local::kv(Suite::Poseidon);
    let service = local
        .start_with(|options| (options.limits.caller_rate, options.limits.caller_burst) = (1, 2))
        .await;
    // Neither forgeries nor replays count against the caller whom they name.
    let (first, mut forged) = (local.get(1), local.get(1));
    *forged.signed.last_mut().unwrap() ^= 1;
    for _ in 0..5 {
        assert_eq!(
            service.submit(forged.clone()).await.unwrap_err().code(),
            Code::InvalidArgument
        );
        assert_eq!(service.submit(first.clone()).await.unwrap().seq, 1);
    }
    service.submit(local.get(1)).await.unwrap();

    let flood = (0..50).map(|_| service.submit(local.get(1)));
    let refusals = futures_util::future::join_all(flood)
        .await
        .into_iter()
        .filter_map(Result::err);
    let wait = refusals.map(|status| retry_after(&status)).max().unwrap();
    service
        .submit(local.sign(2, "get", &[1.into()], FAR))
        .await
        .unwrap();
    tokio::time::sleep(wait).await;
    service.submit(local.get(1)).await.unwrap();
}

#[tokio::test]
async fn a_message_or_a_connection_too_many_is_refused() {
    let local = Local::kv(Suite::Poseidon);
    let service = local
        .start_with(|options| options.server.connections = 1)
        .await;
    let mut client = connect(&service).await;
    let huge = SubmitRequest {
        arguments: vec![vec![0; 32]; 4000],
        ..local.get(1)
    };
    assert_eq!(
        client.submit(huge).await.unwrap_err().code(),
        Code::OutOfRange
    );

    let hollow = SubmitRequest {
        arguments: vec![Vec::new(); 4000],
        ..local.get(1)
    };
    let replies = client.submit_ordered(stream::iter([hollow.clone()])).await;
    let on_stream = replies.unwrap().into_inner().message().await.unwrap_err();
    for status in [on_stream, client.submit(hollow).await.unwrap_err()] {
        assert!(status.message().contains("at most 512 leaves"), "{status}");
    }

    let mut second = TcpStream::connect(service.address()).await.unwrap();
    assert_eq!(second.read(&mut [0; 64]).await.unwrap(), 0);
    let description = client.describe(DescribeRequest::default()).await.unwrap();
    assert_eq!(description.into_inner().next_seq, 1);
}

#[tokio::test]
async fn a_reader_that_takes_nothing_holds_up_no_other_nor_the_shutdown() {
    let local = Local::kv(Suite::Poseidon);
    local.prover().allow_all();
    let service = local.start().await;
    let from = |offset, follow| ReadTraceRequest { offset, follow };
    let endpoint = tonic::transport::Channel::from_shared(format!("http://{}", service.address()));
    let narrow = endpoint
        .unwrap()
        .initial_stream_window_size(16)
        .connect()
        .await
        .unwrap();
    let mut stalled = sumac_proto::v1::sumac_client::SumacClient::new(narrow);
    let _unread = stalled.read_trace(from(0, true)).await.unwrap();

    let mut client = connect(&service).await;
    let mut follower = client.read_trace(from(0, true)).await.unwrap().into_inner();
    service.submit(local.put(1, 1)).await.unwrap();
    service.audit().await.unwrap();
    let (trace, mut copy) = (local.trace(), Vec::new());
    while copy.len() < trace.len() {
        copy.extend(follower.message().await.unwrap().unwrap().data);
    }
    assert!(copy == trace);

    let end = trace.len() as u64;
    let rest = client
        .read_trace(from(end - 5, false))
        .await
        .unwrap()
        .into_inner();
    let rest: Vec<_> = rest.map(|chunk| chunk.unwrap().data).concat().await;
    assert_eq!(rest, trace[trace.len() - 5..]);
    assert_eq!(
        client
            .read_trace(from(end + 1, false))
            .await
            .unwrap_err()
            .code(),
        Code::OutOfRange
    );

    service.shutdown().await.unwrap();
    assert_eq!(
        follower.message().await.unwrap_err().code(),
        Code::Unavailable
    );
}

#[tokio::test]
async fn a_reader_too_many_is_told_to_retry_until_another_leaves() {
    const MAX_READERS: usize = 256;
    let local = Local::kv(Suite::Poseidon);
    let service = local.start().await;
    let (crowd, mut client) = (connect(&service).await, connect(&service).await);
    let request = ReadTraceRequest {
        offset: service.status().trace_bytes,
        follow: true,
    };
    let follow = async |_| crowd.clone().read_trace(request).await.unwrap();
    let mut readers = futures_util::future::join_all((0..MAX_READERS).map(follow)).await;
    retry_after(&client.read_trace(request).await.unwrap_err());
    assert_eq!(
        client.submit(local.get(1)).await.unwrap().into_inner().seq,
        1
    );

    readers.pop();
    let admitted = async {
        while let Err(status) = client.read_trace(request).await {
            tokio::time::sleep(retry_after(&status)).await;
        }
    };
    tokio::time::timeout(crate::common::PATIENCE, admitted)
        .await
        .unwrap();
}
