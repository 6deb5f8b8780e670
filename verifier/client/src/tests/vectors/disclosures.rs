//! Holds [`Client::confirm`](crate::Client::confirm) to `disclosures.json`, with a server on loopback.

use serde_json::{Value, json};
use sumac_proto::v1::sumac_server::{Sumac, SumacServer};
use sumac_proto::v1::{
    DescribeReply, DescribeRequest, InclusionReply, InclusionRequest, ReadReply, ReadRequest,
    ReadTraceRequest, SubmitReply, SubmitRequest, TraceChunk,
};
use sumac_trace::Violation;
use tokio_stream::Empty;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Status, Streaming};

use super::file::{joined, leaves, path, response};
use crate::{Attestation, Disclosed, Disclosure, Endpoint, Error, Standing};

/// A server that answers as a case says.
struct Recording {
    description: DescribeReply,
    proof: Option<Vec<u8>>,
}

type Answer<T> = tonic::Result<tonic::Response<T>>;

fn unrecorded<T>() -> Answer<T> {
    Err(Status::unimplemented("the case has no such answer"))
}

#[tonic::async_trait]
impl Sumac for Recording {
    type SubmitOrderedStream = Empty<tonic::Result<SubmitReply>>;
    type ReadTraceStream = Empty<tonic::Result<TraceChunk>>;

    async fn describe(&self, _: Request<DescribeRequest>) -> Answer<DescribeReply> {
        Ok(self.description.clone().into())
    }

    async fn prove_inclusion(&self, _: Request<InclusionRequest>) -> Answer<InclusionReply> {
        (self.proof.clone()).map_or_else(unrecorded, |proof| Ok(InclusionReply { proof }.into()))
    }

    async fn submit(&self, _: Request<SubmitRequest>) -> Answer<SubmitReply> {
        unrecorded()
    }

    async fn submit_ordered(
        &self,
        _: Request<Streaming<SubmitRequest>>,
    ) -> Answer<Self::SubmitOrderedStream> {
        unrecorded()
    }

    async fn read_trace(&self, _: Request<ReadTraceRequest>) -> Answer<Self::ReadTraceStream> {
        unrecorded()
    }

    async fn query(&self, _: Request<ReadRequest>) -> Answer<ReadReply> {
        unrecorded()
    }

    async fn read_history(&self, _: Request<ReadRequest>) -> Answer<ReadReply> {
        unrecorded()
    }
}

fn bytes(value: &Value, shared: &Value) -> Option<Vec<u8>> {
    let text = value.as_str()?;
    match text.strip_prefix('@') {
        Some(name) => bytes(&shared[name], shared),
        None => Some(hex::decode(text).unwrap()),
    }
}

fn serve(case: &Value, shared: &Value) -> Endpoint {
    let amendments = case["amendments"].as_array().unwrap().iter();
    let description = DescribeReply {
        genesis: bytes(&case["genesis"], shared).unwrap(),
        amendments: amendments.map(|it| bytes(it, shared).unwrap()).collect(),
        ..Default::default()
    };
    let proof = bytes(&case["proof"], shared);
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let endpoint = Endpoint::new(incoming.local_addr().unwrap().to_string());
    let server = Server::builder().add_service(SumacServer::new(Recording { description, proof }));
    tokio::spawn(server.serve_with_incoming(incoming.with_nodelay(Some(true))));
    endpoint.service(case["service"].as_str().unwrap().parse().unwrap())
}

fn believed(standing: &str, disclosed: &Disclosed) -> Value {
    let reply = disclosed.reply();
    let asked = json!({
        "standing": standing,
        "seq": reply.seq().get(),
        "caller": disclosed.caller().to_string(),
        "method": disclosed.method(),
        "arguments": leaves(disclosed.args()),
        "outputs": leaves(reply.receipt().outputs()),
    });
    joined([asked, response(reply.disclosure().contents().1)])
}

fn broken(standing: &str, violation: &Violation) -> Value {
    json!({"standing": standing, "rule": violation.rule()})
}

/// An error names its rule only in its message.
fn failed(standing: &str, error: &Error) -> Value {
    let message = error.to_string();
    let rule = match error {
        Error::WrongService { .. } => Some("V3"),
        _ => (message.split_once("(rule ")).and_then(|(_, rest)| rest.split(')').next()),
    };
    json!({"standing": standing, "rule": rule.expect(&message)})
}

/// The members of `case` that the client can tell.
async fn confirm(case: &Value, shared: &Value) -> Result<Value, Value> {
    let part = |name: &str| bytes(&case[name], shared).unwrap();
    let client = serve(case, shared).connect().await;
    let client = client.map_err(|error| failed("refused", &error))?;
    let disclosure =
        Disclosure::from_bytes(&part("disclosure")).map_err(|it| broken("invalid", &it))?;
    let attestation =
        Attestation::from_bytes(&part("attestation")).map_err(|it| broken("unknown", &it))?;
    let auditor = case["auditor"].as_str().unwrap().parse().unwrap();
    let confirmed = client.confirm(&disclosure, &attestation, auditor).await;
    Ok(
        match confirmed.map_err(|it| failed("unknown", &it))?.standing {
            Standing::Audited(disclosed) => believed("audited", &disclosed),
            Standing::Pending(disclosed) => believed("pending", &disclosed),
            Standing::Contradicted(_) => json!({"standing": "contradicted"}),
            Standing::False(violation) => broken("invalid", &violation),
            Standing::Unknown(violation) => broken("unknown", &violation),
        },
    )
}

#[tokio::test]
async fn the_client_gives_each_shared_disclosure_its_standing() {
    let file = std::fs::read(path("disclosures.json")).unwrap();
    let file: Value = serde_json::from_slice(&file).unwrap();
    let cases = file["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let found = confirm(case, &file["shared"]).await.unwrap_or_else(|it| it);
        for (member, value) in found.as_object().unwrap() {
            assert_eq!(value, &case[member], "{member} of {}", case["why"]);
        }
    }
}
