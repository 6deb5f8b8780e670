//! A service on loopback that keeps the promises of `service.proto`, except where a test says so.
//! Each method answers with its `seq`, and rejects a last argument of zero. The tests of
//! `sumac-submit` use it too.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_client::{Client, Endpoint, Request};
use sumac_primitives::groth16::CircuitId;
use sumac_primitives::spartan;
use sumac_primitives::{Backend, Fr, Response, Seq, Suite, field_to_bytes};
use sumac_proto::v1::sumac_server::{Sumac, SumacServer};
use sumac_proto::v1::{
    DescribeReply, DescribeRequest, InclusionReply, InclusionRequest, ReadReply, ReadRequest,
    ReadTraceRequest, SubmitReply, SubmitRequest, TraceChunk,
};
use sumac_proto::{Origin, Refusal};
use sumac_trace::internal::Chain;
use sumac_trace::internal::groth16::{Circuit, VerifyingKey};
use sumac_trace::{Change, Genesis, Hash, KeyOrigin, Receipt, Release, RequestId, SigningKey};
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Server, ServerTlsConfig};
use tonic::{Code, Status, Streaming};

use super::schema;

/// What goes wrong when a request arrives.
pub(super) enum Fault {
    Refuse(Refusal),
    /// It does not run, and the service answers with this code.
    Fail(Code),
    /// It runs, and the connection seems to break.
    LoseReply,
    /// It runs, and nothing comes back.
    Hang,
    /// It runs, and the reply is altered.
    Alter(fn(&mut SubmitReply, &State)),
}

pub(super) struct State {
    pub(super) genesis: Genesis,
    pub(super) operator: SigningKey,
    pub(super) token: Option<&'static str>,
    /// By the number of arrivals before.
    pub(super) faults: HashMap<usize, Fault>,
    pub(super) arrivals: usize,
    /// What the next calls of `Describe` get, last first.
    pub(super) describe_faults: Vec<Status>,
    /// The requests that ran, in order.
    pub(super) ran: Vec<Request>,
    amendments: Vec<Vec<u8>>,
    replies: HashMap<RequestId, SubmitReply>,
}

#[derive(Clone)]
pub(super) struct Mock {
    state: Arc<Mutex<State>>,
    pub(super) port: u16,
}

pub(super) fn governor() -> SigningKey {
    SigningKey::from_seed(&[2; 32])
}

/// Keys that look right. The client verifies no proof.
fn groth16_release() -> Release {
    let (schema, mut rng) = (schema(), ChaCha8Rng::seed_from_u64(0));
    let mut ids = vec![CircuitId::Mapper { size: 1 }];
    ids.extend((0..schema.methods.len() as u8).map(|method| CircuitId::Batch { method, size: 1 }));
    let circuit = |id: CircuitId| {
        let key = VerifyingKey::new(ark_groth16::VerifyingKey {
            alpha_g1: rng.r#gen(),
            beta_g2: rng.r#gen(),
            gamma_g2: rng.r#gen(),
            delta_g2: rng.r#gen(),
            gamma_abc_g1: (0..=id.public_inputs(&schema).unwrap())
                .map(|_| rng.r#gen())
                .collect(),
        });
        Circuit {
            id,
            r1cs: Hash::from_bytes([0; 32]),
            key: key.unwrap(),
        }
    };
    let circuits = ids.into_iter().map(circuit).collect();
    Release::new(schema, Suite::Mimc, KeyOrigin::OneParty, circuits).unwrap()
}

/// Circuits without rows, for the same reason.
fn spartan_release() -> Release {
    let (schema, rows) = (schema(), Vec::new());
    let empty = spartan::Circuit {
        accesses: 0,
        wires: 0,
        bits: 0,
        rows,
    };
    let circuits = spartan::Circuits {
        coefficients: Vec::new(),
        list: vec![empty; spartan::Circuits::parts(&schema).count()],
    };
    Release::spartan(schema, Suite::Mimc, circuits).unwrap()
}

impl Mock {
    pub(super) fn start() -> Self {
        Self::start_under(Backend::Groth16)
    }

    pub(super) fn start_under(backend: Backend) -> Self {
        Self::start_with(Server::builder(), backend)
    }

    pub(super) fn start_tls(tls: ServerTlsConfig) -> Self {
        Self::start_with(Server::builder().tls_config(tls).unwrap(), Backend::Groth16)
    }

    fn start_with(mut server: Server, backend: Backend) -> Self {
        static GROTH16: LazyLock<Release> = LazyLock::new(groth16_release);
        let release = match backend {
            Backend::Spartan => spartan_release(),
            _ => GROTH16.clone(),
        };
        let operator = SigningKey::from_seed(&[1; 32]);
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into())
            .unwrap()
            .with_nodelay(Some(true));
        let (keys, nonce) = (
            [&operator, &governor()].map(SigningKey::public_key),
            rand::random(),
        );
        let state = State {
            genesis: Genesis::new(release, Vec::new(), keys[0], keys[1], nonce).unwrap(),
            operator,
            token: None,
            faults: HashMap::new(),
            arrivals: 0,
            describe_faults: Vec::new(),
            ran: Vec::new(),
            amendments: Vec::new(),
            replies: HashMap::new(),
        };
        let port = incoming.local_addr().unwrap().port();
        let mock = Self {
            state: Arc::new(Mutex::new(state)),
            port,
        };
        tokio::spawn(
            server
                .add_service(SumacServer::new(mock.clone()))
                .serve_with_incoming(incoming),
        );
        mock
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn endpoint(&self) -> Endpoint {
        Endpoint::new(format!("127.0.0.1:{}", self.port))
    }

    pub(super) async fn client(&self) -> Client {
        self.endpoint().connect().await.unwrap()
    }

    /// Has these faults meet the arrivals that many from now.
    pub(super) fn plan(&self, faults: impl IntoIterator<Item = (usize, Fault)>) {
        let mut state = self.state();
        let now = state.arrivals;
        state.faults.extend(
            faults
                .into_iter()
                .map(|(after, fault)| (now + after, fault)),
        );
    }

    /// Takes a new operator's key, before any request has run, on the word of `signer`.
    pub(super) fn hand_over(&self, signer: &SigningKey) {
        let mut state = self.state();
        state.operator = SigningKey::from_seed(&[3; 32]);
        let change = Change::OperatorKey(state.operator.public_key());
        let amendment = Chain::new(state.genesis.clone()).sign_amendment(signer, change);
        state.amendments.push(amendment.to_bytes());
    }

    fn admit<T>(&self, request: tonic::Request<T>) -> tonic::Result<T> {
        let sent = request
            .metadata()
            .get("authorization")
            .and_then(|value| value.to_str().ok());
        match self.state().token {
            Some(token) if sent != Some(&format!("Bearer {token}")) => {
                Err(Status::unauthenticated(""))
            }
            _ => Ok(request.into_inner()),
        }
    }

    async fn answer(&self, message: &SubmitRequest) -> tonic::Result<SubmitReply> {
        let answer = self.state().answer(message);
        match answer {
            Some(answer) => answer,
            None => std::future::pending().await,
        }
    }
}

impl State {
    fn answer(&mut self, message: &SubmitRequest) -> Option<tonic::Result<SubmitReply>> {
        let fault = self.faults.remove(&self.arrivals);
        self.arrivals += 1;
        match fault {
            Some(Fault::Refuse(refusal)) => return Some(Err(refusal.status("on cue"))),
            Some(Fault::Fail(code)) => return Some(Err(Origin::mark(Status::new(code, "on cue")))),
            _ => {}
        }
        let mut reply = self.run(Request::from_message(self.genesis.id(), message).unwrap());
        match fault {
            Some(Fault::Hang) => return None,
            Some(Fault::LoseReply) => return Some(Err(Status::unavailable("on cue"))),
            Some(Fault::Alter(alter)) => alter(&mut reply, self),
            _ => {}
        }
        Some(Ok(reply))
    }

    fn run(&mut self, request: Request) -> SubmitReply {
        if let Some(reply) = self.replies.get(&request.id()) {
            return reply.clone();
        }
        let (service, release) = (self.genesis.id(), self.genesis.release());
        let (blinding, arguments) = request.opening();
        let (_, method) = release
            .schema()
            .method_named(request.signed().method())
            .unwrap();
        request.signed().verify(service).unwrap();
        let opened = method.commit_request(release.backend(), release.suite(), blinding, arguments);
        assert_eq!(opened, Ok(request.signed().commitment()));

        let seq = Seq::new(self.ran.len() as u64 + 1).unwrap();
        let (response, status, result) = match arguments.last() == Some(&Fr::from(0)) {
            true => (Response::Rejected(0), 1, Vec::new()),
            false => (
                Response::Accepted(vec![seq.into()]),
                0,
                vec![field_to_bytes(seq.into()).into()],
            ),
        };
        let response = method
            .commit_response(
                release.backend(),
                release.suite(),
                blinding,
                &request.id().to_bytes(),
                &response,
            )
            .unwrap();
        let receipt = Receipt::sign(
            &self.operator,
            service,
            seq,
            request.id(),
            response,
            Vec::new(),
        );
        let reply = SubmitReply {
            receipt: receipt.to_bytes(),
            status,
            result,
            seq: seq.get(),
        };
        self.replies.insert(request.id(), reply.clone());
        self.ran.push(request);
        reply
    }
}

pub(super) const OVERLOADED: Fault = Fault::Refuse(Refusal::Overloaded {
    retry_after: Duration::from_millis(10),
});

type Answer<T> = tonic::Result<tonic::Response<T>>;

#[tonic::async_trait]
impl Sumac for Mock {
    type SubmitOrderedStream = ReceiverStream<tonic::Result<SubmitReply>>;
    type ReadTraceStream = Pin<Box<dyn Stream<Item = tonic::Result<TraceChunk>> + Send>>;

    async fn query(&self, _: tonic::Request<ReadRequest>) -> Answer<ReadReply> {
        Err(tonic::Status::unimplemented(
            "as a server of the first release",
        ))
    }

    async fn read_history(&self, _: tonic::Request<ReadRequest>) -> Answer<ReadReply> {
        Err(tonic::Status::unimplemented(
            "as a server of the first release",
        ))
    }

    async fn prove_inclusion(&self, _: tonic::Request<InclusionRequest>) -> Answer<InclusionReply> {
        Err(tonic::Status::unimplemented(
            "as a server of the first release",
        ))
    }

    async fn describe(&self, _: tonic::Request<DescribeRequest>) -> Answer<DescribeReply> {
        let mut state = self.state();
        if let Some(status) = state.describe_faults.pop() {
            return Err(status);
        }
        Ok(tonic::Response::new(DescribeReply {
            genesis: state.genesis.to_bytes(),
            amendments: state.amendments.clone(),
            next_seq: state.ran.len() as u64 + 1,
            ..Default::default()
        }))
    }

    async fn submit(&self, request: tonic::Request<SubmitRequest>) -> Answer<SubmitReply> {
        self.answer(&self.admit(request)?)
            .await
            .map(tonic::Response::new)
    }

    async fn submit_ordered(
        &self,
        request: tonic::Request<Streaming<SubmitRequest>>,
    ) -> Answer<Self::SubmitOrderedStream> {
        let (mock, mut requests) = (self.clone(), self.admit(request)?);
        let (replies, outgoing) = tokio::sync::mpsc::channel(16);
        tokio::spawn(async move {
            while let Some(Ok(message)) = requests.next().await {
                let answer = mock.answer(&message).await;
                let refused = answer.is_err();
                if replies.send(answer).await.is_err() || refused {
                    break;
                }
            }
        });
        Ok(tonic::Response::new(ReceiverStream::new(outgoing)))
    }

    /// The trace is the bytes 0 to 9.
    async fn read_trace(
        &self,
        request: tonic::Request<ReadTraceRequest>,
    ) -> Answer<Self::ReadTraceStream> {
        let bytes = request.get_ref().offset as u8..10;
        let chunks = bytes.map(|byte| {
            Ok(TraceChunk {
                data: vec![byte],
                length: 10,
            })
        });
        Ok(tonic::Response::new(Box::pin(tokio_stream::iter(chunks))))
    }
}
