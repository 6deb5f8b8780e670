//! The calls of `service.proto`.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream, StreamExt};
use sumac_proto::v1::sumac_server::Sumac;
use sumac_proto::v1::{
    DescribeReply, DescribeRequest, ReadTraceRequest, SubmitReply, SubmitRequest, TraceChunk,
};
use sumac_trace::Amendment;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::metadata::MetadataMap;
use tonic::{Request, Response, Status, Streaming};

use crate::options::{MAX_ORDERED_STREAMS, MAX_TRACE_READERS};
use crate::shared::Shared;
use crate::task::blocking;
use crate::{Error, admission};

/// The most bytes of the trace that are read for one reader at a time.
const TRACE_CHUNK_BYTES: usize = 128 << 10;

type Replies<T> = BoxStream<'static, Result<T, Status>>;

pub(super) struct PublicCalls {
    shared: Arc<Shared>,
    description: DescribeReply,
    streams: Arc<Semaphore>,
    readers: Arc<Semaphore>,
}

impl PublicCalls {
    pub(super) fn new(shared: Arc<Shared>) -> crate::Result<Self> {
        let charter = &shared.charter;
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
        };
        Ok(Self {
            shared,
            description,
            streams: Arc::new(Semaphore::new(MAX_ORDERED_STREAMS)),
            readers: Arc::new(Semaphore::new(MAX_TRACE_READERS)),
        })
    }

    fn check_token(&self, metadata: &MetadataMap) -> Result<(), Status> {
        if self
            .shared
            .options
            .tokens
            .as_ref()
            .is_none_or(|tokens| tokens.admit(metadata))
        {
            return Ok(());
        }
        self.shared.metrics.refuse("token");
        Err(Status::unauthenticated(
            "the token is missing or wrong; ask the service's operator for one",
        ))
    }

    fn place(&self, places: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Status> {
        places
            .clone()
            .try_acquire_owned()
            .map_err(|_| admission::busy(&self.shared))
    }
}

#[tonic::async_trait]
impl Sumac for PublicCalls {
    type SubmitOrderedStream = Replies<SubmitReply>;
    type ReadTraceStream = Replies<TraceChunk>;

    async fn describe(
        &self,
        _: Request<DescribeRequest>,
    ) -> Result<Response<DescribeReply>, Status> {
        let next_seq = self.shared.store.progress().seq + 1;
        Ok(Response::new(DescribeReply {
            next_seq,
            ..self.description.clone()
        }))
    }

    async fn submit(
        &self,
        request: Request<SubmitRequest>,
    ) -> Result<Response<SubmitReply>, Status> {
        self.check_token(request.metadata())?;
        admission::submit(&self.shared, request.into_inner())
            .await
            .map(Response::new)
    }

    async fn submit_ordered(
        &self,
        request: Request<Streaming<SubmitRequest>>,
    ) -> Result<Response<Replies<SubmitReply>>, Status> {
        self.check_token(request.metadata())?;
        let place = self.place(&self.streams)?;
        Ok(holding(
            place,
            admission::submit_ordered(self.shared.clone(), request.into_inner()),
        ))
    }

    async fn read_trace(
        &self,
        request: Request<ReadTraceRequest>,
    ) -> Result<Response<Replies<TraceChunk>>, Status> {
        let ReadTraceRequest { offset, follow } = request.into_inner();
        let length = self.shared.trace.durable().bytes;
        if offset > length {
            return Err(Status::out_of_range(format!(
                "the trace has {length} bytes, so a copy with {offset} is not of this trace as it stands"
            )));
        }
        let place = self.place(&self.readers)?;
        let end = if follow { u64::MAX } else { length };
        let chunks = stream::try_unfold(
            (self.shared.clone(), offset),
            move |(shared, offset)| async move {
                if offset >= end {
                    return Ok(None);
                }
                let chunk = read_chunk(&shared, offset).await?;
                let offset = offset + chunk.data.len() as u64;
                Ok(Some((chunk, (shared, offset))))
            },
        );
        Ok(holding(place, chunks))
    }
}

/// A stream that keeps its place for as long as it lives.
fn holding<T>(
    place: OwnedSemaphorePermit,
    items: impl stream::Stream<Item = Result<T, Status>> + Send + 'static,
) -> Response<Replies<T>> {
    Response::new(items.inspect(move |_| _ = &place).boxed())
}

/// The next durable bytes from `offset`, once there are any.
async fn read_chunk(shared: &Arc<Shared>, offset: u64) -> Result<TraceChunk, Status> {
    let grown = shared.trace.until(|extent| extent.bytes > offset);
    (shared.stop.unless(grown).await)
        .map_err(|_| Status::unavailable("the service is stopping; read on later"))?;
    let reader = shared.clone();
    let data = blocking(move || reader.trace.read(offset, TRACE_CHUNK_BYTES))
        .await
        .map_err(|error| {
            tracing::error!(%error, "cannot read the trace");
            Status::unavailable("the service cannot read its trace; read on later")
        })?;
    Ok(TraceChunk {
        data,
        length: shared.trace.durable().bytes,
    })
}
