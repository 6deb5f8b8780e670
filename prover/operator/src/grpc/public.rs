//! The calls of `service.proto`.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use sumac_proto::Origin;
use sumac_proto::v1::sumac_server::{Sumac, SumacServer};
use sumac_proto::v1::{
    DescribeReply, DescribeRequest, InclusionReply, InclusionRequest, ReadReply, ReadRequest,
    ReadTraceRequest, SubmitReply, SubmitRequest, TraceChunk,
};
use sumac_server::limits::MAX_MESSAGE_BYTES;
use sumac_server::{Listener, Readiness, Submitter, Submitters, Tokens};
use sumac_trace::{Amendment, Charter};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::{Request, Response, Status, Streaming};

use crate::Error;
use crate::admission::Admission;
use crate::options::{MAX_ORDERED_STREAMS, MAX_TRACE_READERS};
use crate::reads::Reads;
use crate::supervisor::Shutdown;
use crate::task::blocking;
use crate::trace::Trace;

/// The most bytes of the trace that are read for one reader at a time.
const TRACE_CHUNK_BYTES: usize = 128 << 10;
/// The calls that need a token, where the service has any.
const SUBMIT_PATHS: &[&str] = &[
    "/sumac.v1.Sumac/Submit",
    "/sumac.v1.Sumac/SubmitOrdered",
    "/sumac.v1.Sumac/Query",
    "/sumac.v1.Sumac/ReadHistory",
];

type Replies<T> = BoxStream<'static, Result<T, Status>>;

pub(crate) struct PublicCalls {
    admission: Arc<Admission>,
    reads: Arc<Reads>,
    trace: Arc<Trace>,
    /// Who may submit, unless everyone may.
    tokens: Option<Tokens>,
    shutdown: Shutdown,
    description: DescribeReply,
    streams: Arc<Semaphore>,
    readers: Arc<Semaphore>,
    readers_with_token: Arc<Semaphore>,
}

impl PublicCalls {
    pub(crate) fn new(
        charter: &Charter,
        admission: Arc<Admission>,
        reads: Arc<Reads>,
        trace: Arc<Trace>,
        tokens: Option<Tokens>,
        shutdown: Shutdown,
    ) -> crate::Result<Self> {
        let description = DescribeReply {
            genesis: charter.genesis().to_bytes(),
            amendments: charter
                .amendments()
                .iter()
                .map(Amendment::to_bytes)
                .collect(),
            next_seq: 0,
            service_id: charter.service().to_string(),
            schema: serde_json::to_string(charter.release().schema()).map_err(Error::bug)?,
            challenge: Vec::new(),
            queries: reads.queries(),
            keeps_history: reads.history.is_some(),
        };
        Ok(Self {
            admission,
            reads,
            trace,
            tokens,
            shutdown,
            description,
            streams: Arc::new(Semaphore::new(MAX_ORDERED_STREAMS)),
            readers: Arc::new(Semaphore::new(MAX_TRACE_READERS)),
            readers_with_token: Arc::new(Semaphore::new(MAX_TRACE_READERS)),
        })
    }

    /// Serves until the service stops.
    pub(crate) async fn serve(self, listener: Listener) -> sumac_server::Result<()> {
        let (admission, stop) = (self.admission.clone(), self.shutdown.token());
        let submitters = match &self.tokens {
            Some(tokens) => Submitters::Holding(tokens.clone()),
            None => Submitters::Calling(SUBMIT_PATHS),
        };
        let calls = SumacServer::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES);
        listener
            .serve_api(
                calls,
                sumac_proto::DESCRIPTOR_SET,
                admission,
                submitters,
                stop,
            )
            .await
    }

    fn check_token<T>(&self, request: &Request<T>) -> Result<(), Status> {
        match is_from_submitter(request) {
            true => Ok(()),
            false => Err(Origin::mark(self.admission.unauthenticated())),
        }
    }

    fn permit(&self, limit: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Status> {
        limit
            .clone()
            .try_acquire_owned()
            .map_err(|_| self.admission.busy())
    }
}

#[tonic::async_trait]
impl Sumac for PublicCalls {
    type SubmitOrderedStream = Replies<SubmitReply>;
    type ReadTraceStream = Replies<TraceChunk>;

    async fn describe(
        &self,
        request: Request<DescribeRequest>,
    ) -> Result<Response<DescribeReply>, Status> {
        let mut reply = DescribeReply {
            next_seq: self.admission.next_seq(),
            challenge: self.reads.challenge().into(),
            ..self.description.clone()
        };
        if request.get_ref().brief {
            (reply.service_id, reply.schema) = Default::default();
        }
        Ok(Response::new(reply))
    }

    async fn submit(
        &self,
        request: Request<SubmitRequest>,
    ) -> Result<Response<SubmitReply>, Status> {
        self.check_token(&request)?;
        self.admission
            .submit(request.into_inner())
            .await
            .map(Response::new)
            .map_err(Origin::mark)
    }

    async fn submit_ordered(
        &self,
        request: Request<Streaming<SubmitRequest>>,
    ) -> Result<Response<Replies<SubmitReply>>, Status> {
        self.check_token(&request)?;
        let permit = self.permit(&self.streams)?;
        let replies = self.admission.clone().submit_ordered(request.into_inner());
        Ok(holding(permit, replies.map_err(Origin::mark)))
    }

    async fn read_trace(
        &self,
        request: Request<ReadTraceRequest>,
    ) -> Result<Response<Replies<TraceChunk>>, Status> {
        let readers = match is_from_submitter(&request) {
            true => &self.readers_with_token,
            false => &self.readers,
        };
        let ReadTraceRequest { offset, follow } = request.into_inner();
        let length = self.trace.durable().bytes;
        if offset > length {
            return Err(Status::out_of_range(format!(
                "the trace has {length} bytes, so a copy with {offset} is not of this trace as it stands"
            )));
        }
        let permit = self.permit(readers)?;
        let end = if follow { u64::MAX } else { length };
        let chunks = stream::try_unfold(
            (self.trace.clone(), self.shutdown.clone(), offset),
            move |(trace, shutdown, offset)| async move {
                if offset >= end {
                    return Ok(None);
                }
                let chunk = read_chunk(&trace, &shutdown, offset).await?;
                let offset = offset + chunk.data.len() as u64;
                Ok(Some((chunk, (trace, shutdown, offset))))
            },
        );
        Ok(holding(permit, chunks))
    }

    async fn query(&self, request: Request<ReadRequest>) -> Result<Response<ReadReply>, Status> {
        self.check_token(&request)?;
        let signed = self.reads.query(request.into_inner().signed).await?;
        Ok(Response::new(ReadReply { signed }))
    }

    async fn read_history(
        &self,
        request: Request<ReadRequest>,
    ) -> Result<Response<ReadReply>, Status> {
        self.check_token(&request)?;
        let signed = self.reads.page(request.into_inner().signed).await?;
        Ok(Response::new(ReadReply { signed }))
    }

    async fn prove_inclusion(
        &self,
        request: Request<InclusionRequest>,
    ) -> Result<Response<InclusionReply>, Status> {
        let InclusionRequest { seq, epochs } = request.into_inner();
        let proof = self.reads.prove(seq, epochs).await?;
        Ok(Response::new(InclusionReply { proof }))
    }
}

fn is_from_submitter<T>(request: &Request<T>) -> bool {
    request.extensions().get::<Submitter>().is_some()
}

/// A stream that keeps its permit for as long as it lives.
fn holding<T>(
    permit: OwnedSemaphorePermit,
    items: impl stream::Stream<Item = Result<T, Status>> + Send + 'static,
) -> Response<Replies<T>> {
    Response::new(items.inspect(move |_| _ = &permit).boxed())
}

/// The next durable bytes from `offset`, once there are any.
async fn read_chunk(
    trace: &Arc<Trace>,
    shutdown: &Shutdown,
    offset: u64,
) -> Result<TraceChunk, Status> {
    let grown = trace.until(|progress| progress.bytes > offset);
    (shutdown.unless(grown).await)
        .map_err(|_| Status::unavailable("the service is stopping; read on later"))?;
    let reader = trace.clone();
    let data = blocking(move || reader.read(offset, TRACE_CHUNK_BYTES))
        .await
        .map_err(|error| {
            tracing::error!(%error, "cannot read the trace");
            Status::unavailable("the service cannot read its trace; read on later")
        })?;
    Ok(TraceChunk {
        data,
        length: trace.durable().bytes,
    })
}
