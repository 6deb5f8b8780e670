//! A server on loopback that serves whatever trace a test gives it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sumac_proto::Refusal;
use sumac_proto::v1::sumac_server::{Sumac, SumacServer};
use sumac_proto::v1::{
    DescribeReply, DescribeRequest, InclusionReply, InclusionRequest, ReadReply, ReadRequest,
    ReadTraceRequest, SubmitReply, SubmitRequest, TraceChunk,
};
use tokio::runtime::Runtime;
use tokio_stream::wrappers::TcpListenerStream;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};

/// Small enough to split entries.
const CHUNK_BYTES: usize = 100;

/// What goes wrong with one call.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    Busy,
    /// The stream breaks after its first chunk.
    Break,
}

#[derive(Clone, Default)]
struct Shared {
    /// `None` while the server is down.
    trace: Arc<Mutex<Option<Vec<u8>>>>,
    faults: Arc<Mutex<VecDeque<Fault>>>,
}

pub(crate) struct Server {
    pub(crate) url: String,
    shared: Shared,
    _runtime: Runtime,
}

impl Server {
    pub(crate) fn start(trace: &[u8]) -> Self {
        let (runtime, shared) = (Runtime::new().unwrap(), Shared::default());
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let service = SumacServer::new(shared.clone());
        let incoming = TcpListenerStream::new(listener);
        runtime.spawn(tonic::transport::Server::builder().serve_with_incoming(service, incoming));
        let server = Self {
            url,
            shared,
            _runtime: runtime,
        };
        server.serve(Some(trace));
        server
    }

    pub(crate) fn serve(&self, trace: Option<&[u8]>) {
        *self.shared.trace.lock().unwrap() = trace.map(<[u8]>::to_vec);
    }

    /// Has the next calls meet these faults.
    pub(crate) fn plan(&self, faults: &[Fault]) {
        self.shared.faults.lock().unwrap().extend(faults);
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl Sumac for Shared {
    type SubmitOrderedStream = BoxStream<SubmitReply>;
    type ReadTraceStream = BoxStream<TraceChunk>;

    async fn query(&self, _: Request<ReadRequest>) -> Reply<ReadReply> {
        Err(Status::unimplemented("an auditor needs only the trace"))
    }

    async fn read_history(&self, _: Request<ReadRequest>) -> Reply<ReadReply> {
        Err(Status::unimplemented("an auditor needs only the trace"))
    }

    async fn prove_inclusion(&self, _: Request<InclusionRequest>) -> Reply<InclusionReply> {
        Err(Status::unimplemented("an auditor needs only the trace"))
    }

    async fn describe(&self, _: Request<DescribeRequest>) -> Reply<DescribeReply> {
        Err(Status::unimplemented("an auditor needs only the trace"))
    }

    async fn submit(&self, _: Request<SubmitRequest>) -> Reply<SubmitReply> {
        Err(Status::unimplemented("an auditor needs only the trace"))
    }

    async fn submit_ordered(
        &self,
        _: Request<Streaming<SubmitRequest>>,
    ) -> Reply<Self::SubmitOrderedStream> {
        Err(Status::unimplemented("an auditor needs only the trace"))
    }

    async fn read_trace(&self, request: Request<ReadTraceRequest>) -> Reply<Self::ReadTraceStream> {
        let fault = self.faults.lock().unwrap().pop_front();
        if let Some(Fault::Busy) = fault {
            let retry_after = Duration::from_millis(10);
            return Err(Refusal::Overloaded { retry_after }.status("too many calls are open"));
        }
        let trace = self
            .trace
            .lock()
            .unwrap()
            .clone()
            .ok_or_else(|| Status::permission_denied("down"))?;
        let rest = trace.get(request.get_ref().offset as usize..);
        let rest = rest.ok_or_else(|| Status::out_of_range("past the end"))?;
        let chunk = |data: &[u8]| {
            Ok(TraceChunk {
                data: data.to_vec(),
                length: trace.len() as u64,
            })
        };
        let mut chunks: Vec<_> = rest.chunks(CHUNK_BYTES).map(chunk).collect();
        if let Some(Fault::Break) = fault {
            chunks.splice(1.., [Err(Status::unavailable("the connection broke"))]);
        }
        Ok(Response::new(Box::pin(tokio_stream::iter(chunks))))
    }
}
