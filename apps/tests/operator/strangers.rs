//! Whatever those without a token keep open, there is room for those who submit.

use std::time::Duration;

use futures_util::future::join_all;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use sumac_client::Endpoint;
use sumac_operator::Service;
use sumac_primitives::Suite;
use sumac_proto::Refusal;
use sumac_proto::v1::ReadTraceRequest;
use sumac_server::Tokens;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tonic::transport::Channel;
use tonic::{Code, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::access::{TOKEN, bearing};
use crate::common::PATIENCE;
use crate::local::{Local, channel, connect, key};

const CONNECTIONS: usize = 32;
const CALLS: usize = 256;

async fn start(local: &Local, tokens: bool, connections: usize) -> Service {
    let started = local.start_with(|options| {
        options.server.tokens = tokens.then(|| Tokens::parse(TOKEN).unwrap());
        options.server.connections = connections;
    });
    started.await
}

/// A new client connects, and submits in both ways.
async fn assert_served(service: &Service) {
    let served = async {
        let endpoint = Endpoint::new(format!("http://{}", service.address()));
        let client = endpoint.token(TOKEN).connect().await.unwrap();
        client.call(&key(1), "get", &[1.into()]).await.unwrap();
        let mut stream = client.ordered();
        stream.push(client.sign(&key(1), "get", &[1.into()]).unwrap());
        stream.next().await.unwrap().unwrap();
    };
    timeout(PATIENCE, served).await.expect("shut out");
}

#[tokio::test]
async fn watchers_of_health_shut_out_nobody_who_submits() {
    for tokens in [true, false] {
        let local = Local::kv(Suite::Poseidon);
        let service = start(&local, tokens, 768).await;
        let mut watches = Vec::new();
        for _ in 0..CONNECTIONS {
            let health = HealthClient::new(channel(&service).await);
            let watch = async |_| health.clone().watch(HealthCheckRequest::default()).await;
            watches.extend(join_all((0..CALLS).map(watch)).await);
        }
        assert_served(&service).await;
        // Two connections fill the room that all share, and each of the others has four calls.
        let open = watches.iter().flatten().count();
        assert_eq!(open, 2 * CALLS + 4 * (CONNECTIONS - 2));
    }
}

#[tokio::test]
async fn calls_that_never_send_their_message_shut_out_no_holder_of_a_token() {
    let local = Local::kv(Suite::Poseidon);
    let service = start(&local, true, 768).await;
    let mut calls = FuturesUnordered::new();
    for _ in 0..4 {
        let channel = channel(&service).await;
        for method in ["Describe", "Submit"].into_iter().cycle().take(CALLS) {
            calls.push(stall(channel.clone(), method));
        }
    }
    // None is turned away before the room that all share is full.
    for _ in 0..4 * CALLS - (512 + 4 * 4) {
        assert_eq!(calls.next().await.unwrap().code(), Code::ResourceExhausted);
    }
    assert_served(&service).await;
    while let Some(Some(_)) = calls.next().now_or_never() {}
    assert!(calls.len() >= 512, "the room was full throughout");
}

/// Opens a call and sends nothing on it.
async fn stall(channel: Channel, method: &str) -> Status {
    let mut grpc = tonic::client::Grpc::new(channel);
    grpc.ready().await.unwrap();
    let path = format!("/sumac.v1.Sumac/{method}").parse().unwrap();
    let silence = tonic::Request::new(stream::pending());
    let codec = tonic_prost::ProstCodec::<(), ()>::default();
    grpc.streaming(silence, path, codec).await.unwrap_err()
}

#[tokio::test]
async fn strangers_connections_give_way_and_those_that_showed_a_token_do_not() {
    let local = Local::kv(Suite::Poseidon);
    let service = start(&local, true, 4).await;
    let follow = ReadTraceRequest {
        offset: service.status().trace_bytes,
        follow: true,
    };
    let holder = connect(&service)
        .await
        .read_trace(bearing(TOKEN, follow))
        .await;
    let mut holder = holder.unwrap().into_inner();
    let mut silent = Vec::new();
    for _ in 0..40 {
        silent.push(TcpStream::connect(service.address()).await.unwrap());
    }
    assert_served(&service).await;
    // Only a closed connection has an end, and a silent one would be closed after 60 s.
    let closed = timeout(Duration::from_secs(30), async {
        silent[0].read_to_end(&mut Vec::new()).await
    });
    closed.await.unwrap().unwrap();
    assert!(holder.message().await.unwrap().is_some());
}

#[tokio::test]
async fn strangers_who_read_the_trace_leave_room_for_readers_with_a_token() {
    let local = Local::kv(Suite::Poseidon);
    let service = start(&local, true, 768).await;
    let follow = ReadTraceRequest {
        offset: service.status().trace_bytes,
        follow: true,
    };
    let (crowd, mut client) = (connect(&service).await, connect(&service).await);
    let read = async |_| crowd.clone().read_trace(follow).await.unwrap();
    let _readers = join_all((0..CALLS).map(read)).await;
    let status = client.read_trace(follow).await.unwrap_err();
    assert!(matches!(
        Refusal::of(&status),
        Some(Refusal::Overloaded { .. })
    ));
    client.read_trace(bearing(TOKEN, follow)).await.unwrap();
}
