//! A gRPC proxy on loopback, in front of a real server, that loses answers and makes up statuses.

use std::sync::{Arc, Mutex};

use futures_util::stream::{self, BoxStream, StreamExt};
use sumac_proto::v1::sumac_client::SumacClient;
use sumac_proto::v1::sumac_server::{Sumac, SumacServer};
use sumac_proto::v1::{
    DescribeReply, DescribeRequest, InclusionReply, InclusionRequest, ReadReply, ReadRequest,
    ReadTraceRequest, SubmitReply, SubmitRequest, TraceChunk,
};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};
use tonic::{Code, Request, Response, Status, Streaming};

/// What becomes of the next call that submits. Every call after it gets the proxy's own status.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    /// Its first request runs, and the connection seems to break.
    Lose,
    /// Its first request runs, and the proxy's status comes in place of the reply.
    Replace,
    /// Its request runs, and the reply is garbled.
    Garble,
}

#[derive(Clone)]
pub(crate) struct Proxy {
    pub(crate) url: String,
    upstream: SumacClient<Channel>,
    /// `None` once it has struck.
    fault: Arc<Mutex<Option<Fault>>>,
    code: Code,
}

impl Proxy {
    pub(crate) async fn start(upstream: &str, fault: Fault, code: Code) -> Self {
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let proxy = Self {
            url: format!("http://{}", incoming.local_addr().unwrap()),
            upstream: SumacClient::connect(upstream.to_owned()).await.unwrap(),
            fault: Arc::new(Mutex::new(Some(fault))),
            code,
        };
        let (service, incoming) = (
            SumacServer::new(proxy.clone()),
            incoming.with_nodelay(Some(true)),
        );
        tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
        proxy
    }

    fn status(&self) -> Status {
        Status::new(self.code, "the proxy says no")
    }

    fn take_fault(&self) -> Result<Fault, Status> {
        self.fault
            .lock()
            .unwrap()
            .take()
            .ok_or_else(|| self.status())
    }

    async fn forward(&self, request: SubmitRequest, fault: Fault) -> Result<SubmitReply, Status> {
        let reply = self.upstream.clone().submit(request).await.unwrap();
        match fault {
            Fault::Lose => Err(Status::unavailable("upstream reset")),
            Fault::Replace => Err(self.status()),
            Fault::Garble => Ok(SubmitReply {
                receipt: Vec::new(),
                ..reply.into_inner()
            }),
        }
    }
}

type Answer<T> = Result<Response<T>, Status>;
type Replies<T> = BoxStream<'static, Result<T, Status>>;

#[tonic::async_trait]
impl Sumac for Proxy {
    type SubmitOrderedStream = Replies<SubmitReply>;
    type ReadTraceStream = Replies<TraceChunk>;

    async fn query(&self, _: Request<ReadRequest>) -> Answer<ReadReply> {
        Err(self.status())
    }

    async fn read_history(&self, _: Request<ReadRequest>) -> Answer<ReadReply> {
        Err(self.status())
    }

    async fn prove_inclusion(&self, _: Request<InclusionRequest>) -> Answer<InclusionReply> {
        Err(self.status())
    }

    async fn describe(&self, _: Request<DescribeRequest>) -> Answer<DescribeReply> {
        if self.fault.lock().unwrap().is_none() {
            return Err(self.status());
        }
        self.upstream
            .clone()
            .describe(DescribeRequest::default())
            .await
    }

    async fn submit(&self, request: Request<SubmitRequest>) -> Answer<SubmitReply> {
        let answer = self.forward(request.into_inner(), self.take_fault()?).await;
        answer.map(Response::new)
    }

    async fn submit_ordered(
        &self,
        request: Request<Streaming<SubmitRequest>>,
    ) -> Answer<Replies<SubmitReply>> {
        let (fault, proxy) = (self.take_fault()?, self.clone());
        let first = request.into_inner().message().await?.unwrap();
        let answer = stream::once(async move { proxy.forward(first, fault).await });
        Ok(Response::new(answer.boxed()))
    }

    async fn read_trace(&self, _: Request<ReadTraceRequest>) -> Answer<Replies<TraceChunk>> {
        Err(self.status())
    }
}
