use std::time::Duration;

use sumac_primitives::{Backend, Fr, Response, Seq, field_to_bytes, spartan};
use sumac_proto::Refusal;
use sumac_proto::v1::SubmitReply;
use sumac_trace::EXPIRY_WINDOW;
use tokio::net::{TcpListener, TcpStream};
use tonic::transport::{Identity, ServerTlsConfig};
use tonic::{Code, Status};

use super::mock::{Fault, Mock, OVERLOADED, State, governor};
use super::wallet;
use crate::{Client, Endpoint, Error, Receipt, ReceiptFile, Reply, Request, ServiceId, SigningKey};

fn debit(client: &Client, amount: u64) -> Request {
    client
        .sign(
            &wallet().key("ann").unwrap(),
            "debit",
            &[Fr::from(1), amount.into()],
        )
        .unwrap()
}

async fn call(client: &Client, amount: u64) -> Result<Reply, Error> {
    client.submit(&debit(client, amount)).await
}

#[tokio::test]
async fn a_reply_gives_the_result_or_the_reason_and_its_receipt_can_be_saved() {
    let client = Mock::start().client().await;
    assert_eq!(call(&client, 0).await.unwrap().result(), Err("Zero"));
    let reply = call(&client, 5).await.unwrap();
    assert_eq!(reply.result(), Ok(&[Fr::from(2)][..]));
    assert_eq!(reply.to_json()["result"], "2");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("r");
    ReceiptFile::create(&path)
        .unwrap()
        .write(reply.receipt())
        .unwrap();
    assert_eq!(ReceiptFile::read(&path).unwrap(), *reply.receipt());
    assert!(ReceiptFile::create(&path).is_err());
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, text.replace("\"seq\": 2", "\"seq\": 3")).unwrap();
    assert!(
        ReceiptFile::read(&path)
            .unwrap_err()
            .to_string()
            .contains("`seq`")
    );
}

/// Signs the reply's receipt again, after `change` to its key, service, `seq` or outputs.
fn forge(
    reply: &mut SubmitReply,
    state: &State,
    change: fn(&mut (SigningKey, ServiceId, Seq, Vec<Fr>)),
) {
    let old = Receipt::from_bytes(&reply.receipt).unwrap();
    let mut parts = (state.operator.clone(), old.service(), old.seq(), Vec::new());
    change(&mut parts);
    let (key, service, seq, outputs) = parts;
    reply.receipt =
        Receipt::sign(&key, service, seq, old.request(), old.response(), outputs).to_bytes();
}

/// The true response in a receipt, but as a point that the request's own would give away.
fn commit_under_the_requests_blinding(reply: &mut SubmitReply, state: &State) {
    let old = Receipt::from_bytes(&reply.receipt).unwrap();
    let (r, _) = state.ran.last().unwrap().opening();
    let (_, method) = state
        .genesis
        .release()
        .schema()
        .method_named("debit")
        .unwrap();
    let blocks = method.pack_response(&Response::Accepted(vec![old.seq().into()]));
    let response = spartan::commit(&blocks.unwrap(), r.into()).commitment();
    let (service, seq, id) = (old.service(), old.seq(), old.request());
    reply.receipt = Receipt::sign(&state.operator, service, seq, id, response, vec![]).to_bytes();
}

#[tokio::test]
async fn each_lie_in_a_reply_is_caught_by_its_own_check() {
    type Lie = (&'static str, fn(&mut SubmitReply, &State));
    let lies: [Lie; 10] = [
        ("not the one", |reply, _| {
            reply.result[0] = field_to_bytes(99.into()).into()
        }),
        ("not the one", |reply, _| reply.status = 1),
        ("not the one", |reply, _| reply.status = 2),
        ("not the one", commit_under_the_requests_blinding),
        ("malformed", |reply, _| reply.status = 257),
        ("not signed", |reply, state| {
            forge(reply, state, |parts| parts.0 = governor())
        }),
        ("not signed", |reply, state| {
            forge(reply, state, |parts| {
                parts.1 = ServiceId::from_bytes([0; 32])
            })
        }),
        ("expiry", |reply, state| {
            forge(reply, state, |parts| parts.2 = Seq::new(1 << 30).unwrap())
        }),
        ("no value of type", |reply, state| {
            forge(reply, state, |parts| parts.3.push(1.into()))
        }),
        ("another request", |reply, state| {
            let (old, other) = (
                Receipt::from_bytes(&reply.receipt).unwrap(),
                state.ran[0].id(),
            );
            let (key, response) = (&state.operator, old.response());
            reply.receipt =
                Receipt::sign(key, old.service(), old.seq(), other, response, vec![]).to_bytes();
        }),
    ];
    for backend in [Backend::Groth16, Backend::Spartan] {
        let mock = Mock::start_under(backend);
        let client = mock.client().await;
        assert_eq!(call(&client, 0).await.unwrap().result(), Err("Zero"));
        assert_eq!(
            call(&client, 5).await.unwrap().result(),
            Ok(&[2.into()][..])
        );
        for (cause, lie) in lies {
            mock.plan([(0, Fault::Alter(lie))]);
            let error = call(&client, 5).await.unwrap_err();
            assert!(
                matches!(&error, Error::BadAnswer(why) if why.contains(cause)),
                "{backend}, {cause}: {error}"
            );
        }
    }
}

#[tokio::test]
async fn a_new_operator_key_counts_only_on_the_governors_word() {
    for (signer, counts) in [(governor(), true), (SigningKey::from_seed(&[1; 32]), false)] {
        let mock = Mock::start();
        let client = mock.client().await;
        mock.hand_over(&signer);
        assert_eq!(call(&client, 5).await.is_ok(), counts);
    }
}

#[tokio::test]
async fn a_pinned_client_talks_to_no_other_service() {
    let (mock, other) = (Mock::start(), Mock::start());
    let pinned = mock.state().genesis.id();
    assert_eq!(
        mock.endpoint()
            .service(pinned)
            .connect()
            .await
            .unwrap()
            .service(),
        pinned
    );
    let refused = other.endpoint().service(pinned).connect().await;
    assert!(matches!(refused, Err(Error::WrongService { .. })));
}

#[tokio::test]
async fn a_request_runs_once_through_overload_a_lost_reply_and_silence() {
    let mock = Mock::start();
    let client = mock
        .endpoint()
        .timeout(Duration::from_secs(1))
        .connect()
        .await
        .unwrap();
    mock.plan(
        [OVERLOADED, Fault::LoseReply, OVERLOADED, Fault::Hang]
            .into_iter()
            .enumerate(),
    );
    assert_eq!(call(&client, 5).await.unwrap().seq().get(), 1);
    assert_eq!(mock.state().ran.len(), 1);
    assert!(mock.state().arrivals >= 5);
}

#[tokio::test]
async fn the_client_gives_up_without_signing_anything_new() {
    let mock = Mock::start();
    let client = mock
        .endpoint()
        .patience(Duration::ZERO)
        .connect()
        .await
        .unwrap();
    let faults = [
        Fault::LoseReply,
        Fault::Refuse(Refusal::Expired),
        Fault::Refuse(Refusal::Forgotten),
    ];
    mock.plan(faults.into_iter().enumerate());
    assert!(matches!(
        call(&client, 5).await,
        Err(Error::Unreachable { .. })
    ));
    assert!(matches!(call(&client, 5).await, Err(Error::Expired(_))));
    assert!(matches!(call(&client, 5).await, Err(Error::Forgotten(_))));
    assert_eq!(mock.state().arrivals, 3);
}

#[tokio::test]
async fn of_the_services_own_refusals_only_expired_speaks_for_an_earlier_sending() {
    let mock = Mock::start();
    let client = mock.client().await;
    let after = async |first, second| {
        mock.plan([(0, first), (1, second)]);
        call(&client, 5).await.unwrap_err()
    };
    let refusals = || {
        [
            Fault::Fail(Code::FailedPrecondition),
            Fault::Refuse(Refusal::TooEarly),
        ]
    };
    for refusal in refusals() {
        assert!(matches!(
            after(OVERLOADED, refusal).await,
            Error::Refused(_)
        ));
    }
    for refusal in refusals() {
        assert!(matches!(
            after(Fault::LoseReply, refusal).await,
            Error::Unreachable { .. }
        ));
    }
    let expired = after(Fault::LoseReply, Fault::Refuse(Refusal::Expired)).await;
    assert!(matches!(expired, Error::Expired(_)));
    for code in [Code::DataLoss, Code::AlreadyExists] {
        let error = after(OVERLOADED, Fault::Fail(code)).await;
        assert!(matches!(error, Error::Unreachable { .. }));
        assert!(error.to_string().contains("never sign it anew"), "{error}");
    }
}

#[tokio::test]
async fn a_sending_whose_future_was_dropped_may_have_run() {
    let mock = Mock::start();
    let client = mock.client().await;
    mock.plan([(0, Fault::Hang), (1, Fault::Fail(Code::InvalidArgument))]);
    let request = debit(&client, 5);
    let ran = async {
        while mock.state().ran.is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        answer = client.submit(&request) => panic!("{answer:?}"),
        () = ran => {}
    }
    assert!(matches!(
        client.submit(&request).await,
        Err(Error::Unreachable { .. })
    ));
}

#[tokio::test]
async fn connecting_waits_out_an_overload_and_a_broken_connection() {
    let mock = Mock::start();
    let retry_after = Duration::from_millis(10);
    let busy = Refusal::Overloaded { retry_after }.status("on cue");
    mock.state().describe_faults = vec![busy.clone(), Status::unavailable("on cue"), busy];
    mock.endpoint().connect().await.unwrap();
    assert!(mock.state().describe_faults.is_empty());
}

#[tokio::test]
async fn an_ordered_stream_keeps_its_order_through_faults() {
    let mock = Mock::start();
    let client = mock.client().await;
    mock.plan([
        (0, OVERLOADED),
        (7, Fault::LoseReply),
        (300, OVERLOADED),
        (590, Fault::LoseReply),
    ]);
    let requests: Vec<_> = (1..=600).map(|amount| debit(&client, amount)).collect();
    let mut stream = client.ordered();
    requests
        .iter()
        .for_each(|request| stream.push(request.clone()));
    for (seq, request) in (1..).zip(&requests) {
        let reply = stream.next().await.unwrap().unwrap();
        assert_eq!(
            (reply.seq().get(), reply.receipt().request()),
            (seq, request.id())
        );
    }
    assert!(stream.next().await.unwrap().is_none());
    assert_eq!(mock.state().ran.len(), requests.len());
    assert!(mock.state().faults.is_empty());
}

#[tokio::test]
async fn tls_needs_the_right_authority_and_submitting_the_right_token() {
    let certified = || rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (ours, theirs) = (certified(), certified());
    let identity = Identity::from_pem(ours.cert.pem(), ours.signing_key.serialize_pem());
    let mock = Mock::start_tls(ServerTlsConfig::new().identity(identity));
    mock.state().token = Some("sesame");
    let endpoint = Endpoint::new(format!("https://127.0.0.1:{}", mock.port));

    let error = endpoint
        .clone()
        .ca_pem(theirs.cert.pem())
        .connect()
        .await
        .unwrap_err();
    assert!(error.to_string().contains("give the authority"), "{error}");
    let endpoint = endpoint.ca_pem(ours.cert.pem());
    let stranger = endpoint.clone().token("guess").connect().await.unwrap();
    assert!(matches!(
        call(&stranger, 5).await,
        Err(Error::Unauthenticated)
    ));

    let endpoint = endpoint.token("sesame");
    assert!(!format!("{endpoint:?}").contains("sesame"));
    let client = endpoint.connect().await.unwrap();
    call(&client, 5).await.unwrap();
    let mut stream = client.ordered();
    stream.push(debit(&client, 5));
    assert_eq!(stream.next().await.unwrap().unwrap().seq().get(), 2);
}

#[tokio::test]
async fn a_connection_that_is_closed_in_its_handshake_is_made_again() {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let identity = Identity::from_pem(made.cert.pem(), made.signing_key.serialize_pem());
    let port = Mock::start_tls(ServerTlsConfig::new().identity(identity)).port;
    let front = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = Endpoint::new(format!("https://{}", front.local_addr().unwrap()));
    tokio::spawn(async move {
        for _ in 0..2 {
            drop(front.accept().await.unwrap());
        }
        let (mut client, _) = front.accept().await.unwrap();
        let mut server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
        tokio::io::copy_bidirectional(&mut client, &mut server).await
    });
    endpoint.ca_pem(made.cert.pem()).connect().await.unwrap();
}

#[tokio::test]
async fn the_trace_is_read_from_an_offset() {
    let mut trace = Mock::start().endpoint().trace(7, false).await.unwrap();
    let mut bytes = Vec::new();
    while let Some(chunk) = trace.next().await.unwrap() {
        bytes.extend(chunk);
    }
    assert_eq!((bytes, trace.length()), (vec![7, 8, 9], 10));
}

#[tokio::test]
async fn a_lifetime_is_kept_exactly_or_refused() {
    let mock = Mock::start();
    for lifetime in [1, EXPIRY_WINDOW] {
        let client = mock.endpoint().lifetime(lifetime).connect().await.unwrap();
        assert_eq!(debit(&client, 5).expiry(), lifetime);
    }
    for lifetime in [0, EXPIRY_WINDOW + 1] {
        let refused = mock.endpoint().lifetime(lifetime).connect().await;
        assert!(matches!(refused, Err(Error::Input(why)) if why.contains("from 1 to 1048576")));
    }
}
