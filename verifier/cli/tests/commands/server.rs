//! A server on loopback that serves whatever trace a test gives it.

use std::sync::{Arc, Mutex};

use sumac_proto::v1::sumac_server::{Sumac, SumacServer};
use sumac_proto::v1::{
    DescribeReply, DescribeRequest, ReadTraceRequest, SubmitReply, SubmitRequest, TraceChunk,
};
use tokio::runtime::Runtime;
use tokio_stream::wrappers::TcpListenerStream;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};

/// Small enough to split entries.
const CHUNK_BYTES: usize = 100;

/// `None` while the server is down.
#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Option<Vec<u8>>>>);

pub(crate) struct Server {
    pub(crate) url: String,
    trace: Shared,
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
            trace: shared,
            _runtime: runtime,
        };
        server.serve(Some(trace));
        server
    }

    pub(crate) fn serve(&self, trace: Option<&[u8]>) {
        *self.trace.0.lock().unwrap() = trace.map(<[u8]>::to_vec);
    }
}

type Reply<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl Sumac for Shared {
    type SubmitOrderedStream = BoxStream<SubmitReply>;
    type ReadTraceStream = BoxStream<TraceChunk>;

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
        let trace = self
            .0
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
        let chunks: Vec<_> = rest.chunks(CHUNK_BYTES).map(chunk).collect();
        Ok(Response::new(Box::pin(tokio_stream::iter(chunks))))
    }
}
