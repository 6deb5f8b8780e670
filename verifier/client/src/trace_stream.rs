//! Reading a service's trace.

use std::fmt;

use sumac_proto::Refusal;
use sumac_proto::v1::{ReadTraceRequest, TraceChunk};
use tonic::{Code, Status, Streaming};

use crate::endpoint::{Connection, Endpoint};
use crate::{Error, failure, retry};

/// The bytes of a trace as a server sends them. [`Endpoint::trace`] opens one.
pub struct TraceStream {
    connection: Connection,
    chunks: Streaming<TraceChunk>,
    follow: bool,
    length: u64,
}

impl Endpoint {
    /// Reads the trace from a byte offset. With `follow`, the stream stays open for what is
    /// appended later. The bytes are not checked, not even against a pinned id: verify them.
    ///
    /// It waits while the server has no room for another reader.
    pub async fn trace(&self, offset: u64, follow: bool) -> Result<TraceStream, Error> {
        TraceStream::open(self.open().await?, offset, follow).await
    }
}

impl TraceStream {
    async fn open(connection: Connection, offset: u64, follow: bool) -> Result<Self, Error> {
        let request = ReadTraceRequest { offset, follow };
        let ask = || connection.timed(async { connection.grpc().read_trace(request).await });
        let answer = retry::read(&connection.endpoint, ask).await;
        let chunks = answer.map_err(|status| unread(&connection.endpoint, &status))?;
        Ok(Self {
            connection,
            chunks: chunks.into_inner(),
            follow,
            length: offset,
        })
    }

    /// The next bytes, which may end inside an entry, or `None` at the end. After an error, open
    /// a new stream from the offset reached.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let chunk = match self.follow {
            true => self.chunks.message().await,
            false => self.connection.timed(self.chunks.message()).await,
        };
        let chunk = chunk.map_err(|status| unread(&self.connection.endpoint, &status))?;
        Ok(chunk.map(|chunk| {
            self.length = chunk.length;
            chunk.data
        }))
    }

    /// The whole trace's length in bytes, as the server last claimed it.
    pub fn length(&self) -> u64 {
        self.length
    }
}

fn unread(endpoint: &Endpoint, status: &Status) -> Error {
    let may_pass = failure::is_outage(status) || Refusal::of(status).is_some();
    match status.code() {
        code if may_pass || code == Code::Unimplemented => failure::unanswered(endpoint, status),
        Code::Unauthenticated => Error::Unauthenticated,
        _ => Error::Refused(status.message().to_owned()),
    }
}

impl fmt::Debug for TraceStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TraceStream")
            .field("length", &self.length)
            .finish_non_exhaustive()
    }
}
