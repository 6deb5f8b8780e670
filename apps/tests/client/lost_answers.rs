//! A request that may have run is never called refused, whatever a proxy says.

use std::fs;
use std::time::Duration;

use futures_util::future::join_all;
use sumac_client::{Client, Endpoint, Error, Request, SigningKey};
use tonic::Code;

use crate::common::{Service, Suite, failure};
use crate::proxy::{Fault, Proxy};

/// Enough to send again after a lost answer.
const PATIENCE: Duration = Duration::from_millis(200);

fn every_code() -> impl Iterator<Item = Code> {
    (1..=16).map(Code::from_i32)
}

async fn behind(proxy: Proxy, patience: Duration) -> (Client, Request) {
    let endpoint = Endpoint::new(proxy.url).patience(patience);
    let client = endpoint.connect().await.unwrap();
    let request = client.sign(&SigningKey::from_seed(&[1; 32]), "get", &[1.into()]);
    (client, request.unwrap())
}

async fn send(client: &Client, request: &Request, ordered: bool) -> Error {
    if !ordered {
        return client.submit(request).await.unwrap_err();
    }
    let mut stream = client.ordered();
    stream.push(request.clone());
    stream.next().await.unwrap_err()
}

/// Each case is a fault, the proxy's code and whether to use the ordered stream. Its request runs,
/// and is submitted twice.
async fn assert_left_open(cases: impl Iterator<Item = (Fault, Code, bool)>, patience: Duration) {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let server = service.serve(&["--batch-wait", "3600000"]);
    let outcomes = join_all(cases.map(async |(fault, code, ordered)| {
        let proxy = Proxy::start(&server.url, fault, code).await;
        let (client, request) = behind(proxy, patience).await;
        let first = send(&client, &request, ordered).await;
        (
            code,
            ordered,
            [first, send(&client, &request, ordered).await],
        )
    }));
    let mut outcomes = outcomes.await;
    assert_eq!(service.status()["executed"], outcomes.len());
    let is_open = |error: &Error| matches!(error, Error::Unreachable { .. });
    outcomes.retain(|(_, _, errors)| !errors.iter().all(is_open));
    assert!(outcomes.is_empty(), "{outcomes:?}");
}

fn both_ways(fault: Fault) -> impl Iterator<Item = (Fault, Code, bool)> {
    every_code().flat_map(move |code| [(fault, code, false), (fault, code, true)])
}

#[tokio::test]
async fn no_status_after_a_lost_answer_is_a_refusal() {
    assert_left_open(both_ways(Fault::Lose), PATIENCE).await;
}

#[tokio::test]
async fn a_request_remembers_a_lost_answer_when_it_is_submitted_again() {
    assert_left_open(both_ways(Fault::Lose), Duration::ZERO).await;
}

#[tokio::test]
async fn no_status_that_keeps_a_reply_from_being_checked_is_a_refusal() {
    assert_left_open(both_ways(Fault::Garble), Duration::ZERO).await;
}

#[tokio::test]
async fn a_proxys_status_in_place_of_a_reply_is_no_refusal() {
    use Code::{FailedPrecondition, InvalidArgument, Unauthenticated};
    // As the whole answer to a first sending, these are what the service itself says.
    let cases = both_ways(Fault::Replace).filter(|(_, code, ordered)| {
        *ordered || !matches!(code, FailedPrecondition | InvalidArgument | Unauthenticated)
    });
    assert_left_open(cases, Duration::ZERO).await;
}

#[test]
fn call_and_submit_say_what_may_have_run() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let server = service.serve(&[]);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let fails = |code, words: &[&str]| {
        let proxy = runtime.block_on(Proxy::start(&server.url, Fault::Lose, code));
        let flags = ["--server", &proxy.url, "--patience", "1"];
        let error = failure(server.client().args(words).args(flags));
        assert!(!error.contains("refused"), "{error}");
        error
    };
    let error = fails(
        Code::PermissionDenied,
        &["call", "get", "key=1", "--as", "ann"],
    );
    assert!(error.contains("may have run; find out"), "{error}");

    let path = service.path("requests.csv");
    fs::write(&path, "caller,method,key\nann,get,1\nann,get,2\n").unwrap();
    let submit = ["submit", path.to_str().unwrap()];
    for code in [Code::FailedPrecondition, Code::DataLoss] {
        let error = fails(code, &submit);
        assert!(error.contains("rows 2 to 3 may have run"), "{error}");
        assert!(!error.contains("new file"), "{error}");
    }
    assert!(
        server
            .client()
            .args(submit)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(service.status()["executed"], 3);
}

#[tokio::test]
async fn the_services_own_refusal_of_a_first_sending_is_one_on_a_stream_too() {
    let services = [(); 2].map(|()| Service::init("kv", Suite::Poseidon, &[]));
    let servers = services.each_ref().map(|service| service.serve(&[]));
    let connect = async |at: usize| Endpoint::new(&servers[at].url).connect().await.unwrap();
    let (client, other) = (connect(0).await, connect(1).await);
    let for_other = other.sign(&SigningKey::from_seed(&[1; 32]), "get", &[1.into()]);
    let for_other = for_other.unwrap();
    for ordered in [false, true, false] {
        let error = send(&client, &for_other, ordered).await;
        assert!(matches!(error, Error::Refused(_)), "{error}");
    }
}
