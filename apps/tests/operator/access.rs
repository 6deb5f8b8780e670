//! Who gets in, and what a stranger can find out.

use std::fs;

use futures_util::stream;
use sumac_operator::{Error, Options, Recovered};
use sumac_proto::operator::v1::operator_client::OperatorClient;
use sumac_proto::operator::v1::{AuditRequest, NewKeyRequest, StatusRequest};
use sumac_proto::v1::DescribeRequest;
use sumac_server::Tokens;
use tonic::{Code, Request};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::common::{Service, Suite, failure, json};
use crate::local::{Local, channel, connect};

pub(crate) const TOKEN: &str = "a-token-of-some-length";

pub(crate) fn bearing<T>(token: &str, message: T) -> Request<T> {
    let mut request = Request::new(message);
    request
        .metadata_mut()
        .insert("authorization", format!("Bearer {token}").parse().unwrap());
    request
}

#[test]
fn with_tls_and_tokens_a_client_needs_both() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let file = |name, text: &str| {
        fs::write(service.path(name), text).unwrap();
        service.path(name).to_str().unwrap().to_owned()
    };
    let (cert, key) = (
        file("cert", &made.cert.pem()),
        file("key", &made.signing_key.serialize_pem()),
    );
    let mut swapped = service.command(&["serve", "--listen", "127.0.0.1:0"]);
    assert!(
        failure(swapped.args(["--tls-cert", &key, "--tls-key", &cert])).contains("TLS certificate")
    );

    let server = service.serve(&[
        "--tls-cert",
        &cert,
        "--tls-key",
        &key,
        "--tokens",
        &file("tokens", TOKEN),
    ]);
    let call = |flags: &[&str]| {
        let mut command = server.client();
        command
            .args(["call", "get", "key=1", "--as", "ann", "--patience", "0"])
            .args(flags);
        command
    };
    failure(&mut call(&[
        "--token",
        TOKEN,
        "--server",
        &format!("http://{}", server.address),
    ]));
    assert!(failure(&mut call(&["--ca", &cert])).contains("token"));
    assert_eq!(
        json(&mut call(&["--ca", &cert, "--token", TOKEN]), 0)["seq"],
        1
    );
    assert!(!server.log().contains(TOKEN));
}

#[tokio::test]
async fn tokens_guard_both_ways_to_submit_and_nothing_else() {
    let local = Local::kv(Suite::Poseidon);
    let service = local
        .start_with(|options| options.server.tokens = Tokens::parse(TOKEN).ok())
        .await;
    let mut client = connect(&service).await;
    let wrong = client
        .submit(bearing("another-token-of-some-length", local.get(1)))
        .await;
    assert_eq!(wrong.unwrap_err().code(), Code::Unauthenticated);
    let missing = client.submit_ordered(stream::iter([local.get(1)])).await;
    assert_eq!(missing.unwrap_err().code(), Code::Unauthenticated);
    assert_eq!(
        client
            .describe(DescribeRequest::default())
            .await
            .unwrap()
            .into_inner()
            .next_seq,
        1
    );
    assert_eq!(
        client
            .submit(bearing(TOKEN, local.get(1)))
            .await
            .unwrap()
            .into_inner()
            .seq,
        1
    );
}

/// Opening binds no socket, so nothing here ever listens beyond loopback.
#[test]
fn plaintext_beyond_loopback_takes_the_insecure_option() {
    let local = Local::kv(Suite::Poseidon);
    let open = |listen: &str, insecure| {
        let mut options = Options::default();
        (options.server.listen, options.server.insecure_plaintext) =
            (listen.parse().unwrap(), insecure);
        Recovered::open(local.dir(), options).map(drop)
    };
    for listen in ["0.0.0.0:0", "[::]:0"] {
        assert!(matches!(
            open(listen, false),
            Err(Error::Server(sumac_server::Error::Plaintext(_)))
        ));
    }
    open("0.0.0.0:0", true).unwrap();
    open("[::1]:0", false).unwrap();
}

#[tokio::test]
async fn operator_calls_need_the_credential_and_are_not_on_the_public_port() {
    let local = Local::kv(Suite::Poseidon);
    let service = local
        .start_with(|options| options.server.tokens = Tokens::parse(TOKEN).ok())
        .await;
    let endpoint = fs::read(local.dir().join("endpoint")).unwrap();
    let endpoint: serde_json::Value = serde_json::from_slice(&endpoint).unwrap();
    let [address, credential] =
        ["address", "credential"].map(|name| endpoint[name].as_str().unwrap());

    let mut operator = OperatorClient::connect(format!("http://{address}"))
        .await
        .unwrap();
    for status in [
        operator.status(StatusRequest {}).await.unwrap_err(),
        operator
            .audit(bearing(TOKEN, AuditRequest {}))
            .await
            .unwrap_err(),
        operator.new_key(NewKeyRequest {}).await.unwrap_err(),
        operator.govern(stream::empty()).await.unwrap_err(),
    ] {
        assert_eq!(status.code(), Code::Unauthenticated);
    }
    operator
        .status(bearing(credential, StatusRequest {}))
        .await
        .unwrap();

    let mut public = OperatorClient::new(channel(&service).await);
    let status = public
        .status(bearing(credential, StatusRequest {}))
        .await
        .unwrap_err();
    assert_eq!(status.code(), Code::Unimplemented);
}

macro_rules! listed_services {
    ($version:ident, $channel:expr) => {{
        use tonic_reflection::pb::$version::server_reflection_client::ServerReflectionClient;
        use tonic_reflection::pb::$version::server_reflection_request::MessageRequest;
        use tonic_reflection::pb::$version::server_reflection_response::MessageResponse;
        let request = tonic_reflection::pb::$version::ServerReflectionRequest {
            host: String::new(),
            message_request: Some(MessageRequest::ListServices(String::new())),
        };
        let replies = ServerReflectionClient::new($channel)
            .server_reflection_info(stream::iter([request]))
            .await;
        let reply = replies
            .unwrap()
            .into_inner()
            .message()
            .await
            .unwrap()
            .unwrap();
        let Some(MessageResponse::ListServicesResponse(list)) = reply.message_response else {
            panic!("no list of services");
        };
        Vec::from_iter(list.service.into_iter().map(|service| service.name))
    }};
}

#[tokio::test]
async fn health_and_both_versions_of_reflection_answer() {
    let local = Local::kv(Suite::Poseidon);
    let service = local.start().await;
    let channel = channel(&service).await;
    for name in ["", "sumac.v1.Sumac"] {
        let health = HealthClient::new(channel.clone())
            .check(HealthCheckRequest {
                service: name.into(),
            })
            .await;
        assert_eq!(
            health.unwrap().into_inner().status(),
            ServingStatus::Serving
        );
    }
    let expected = ["sumac.v1.Sumac", "grpc.health.v1.Health"];
    assert_eq!(listed_services!(v1, channel.clone()), expected);
    assert_eq!(listed_services!(v1alpha, channel), expected);
}
