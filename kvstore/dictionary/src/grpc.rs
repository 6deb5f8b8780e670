//! The calls of `dictionary.proto`.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use rayon::ThreadPool;
use sumac_client::dictionary::{MAX_SENT, MAX_SENT_BYTES};
use sumac_dictionary::{Ask, Bundle, Invalid, Proofs, SignedHeader};
use sumac_proto::Refusal;
use sumac_proto::dictionary::v1::dictionary_server::{Dictionary, DictionaryServer};
use sumac_proto::dictionary::v1::{
    DescribeReply, DescribeRequest, JoinReply, JoinRequest, Part, ProveReply, ProveRequest,
    ReadReply, ReadRequest, SubmitReply, SubmitRequest,
};
use sumac_server::{Listener, Readiness, Submitter, Submitters, Tokens, blocking_in_turn};
use sumac_trace::Hash;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use crate::archive::Archive;
use crate::options::{ANSWER_BYTES, CALL_BYTES, MAX_QUEUED_BYTES, MAX_READ, MAX_WAIT};
use crate::sequencer::Job;
use crate::{Error, Result};

const RETRY: Duration = Duration::from_millis(250);

pub(crate) struct Calls {
    archive: Arc<Archive>,
    genesis: Vec<u8>,
    /// The way to the sequencer, if this is it.
    queue: Option<mpsc::UnboundedSender<Job>>,
    queued_bytes: Arc<Semaphore>,
    /// Anyone may read, so few answers are made at once. Proofs take long, and so have turns of their own.
    readers: Arc<Semaphore>,
    provers: Arc<Semaphore>,
    /// Openings have threads of their own, so that a block never queues behind them.
    pool: Arc<ThreadPool>,
    /// Ends every wait for a block when the server stops.
    stop: CancellationToken,
}

impl Readiness for Calls {
    fn is_healthy(&self) -> bool {
        self.archive.health().is_ok()
    }

    fn busy(&self) -> Status {
        overloaded("too many calls are open")
    }
}

impl Calls {
    pub(crate) fn new(
        archive: Arc<Archive>,
        queue: Option<mpsc::UnboundedSender<Job>>,
        stop: CancellationToken,
    ) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().thread_name(|_| "openings".into());
        let pool = pool.build().map_err(Error::invalid)?;
        let turns = || Arc::new(Semaphore::new(pool.current_num_threads()));
        Ok(Self {
            genesis: archive.genesis().to_bytes(),
            archive,
            queue,
            queued_bytes: Semaphore::new(MAX_QUEUED_BYTES).into(),
            readers: turns(),
            provers: turns(),
            pool: pool.into(),
            stop,
        })
    }

    /// Serves until its stop. With `tokens`, only their holders may send transactions.
    pub(crate) async fn serve(
        self,
        listener: Listener,
        tokens: Option<Tokens>,
    ) -> sumac_server::Result<()> {
        let stop = self.stop.clone();
        let anyone = Submitters::Calling(&["/sumac.dictionary.v1.Dictionary/Submit"]);
        let (calls, submitters) = (Arc::new(self), tokens.map_or(anyone, Submitters::Holding));
        let service =
            DictionaryServer::from_arc(calls.clone()).max_decoding_message_size(MAX_SENT_BYTES);
        let descriptors = sumac_proto::DESCRIPTOR_SET;
        (listener.serve_api(service, descriptors, calls, submitters, stop)).await
    }

    /// The newest block, once that is `number` or the client's wait is over.
    async fn head(&self, number: u64, wait_ms: u32) -> SignedHeader {
        let (mut head, wait) = (self.archive.head(), Duration::from_millis(wait_ms.into()));
        let reached = head.wait_for(|head| head.number() >= number);
        let reached = self.stop.run_until_cancelled(reached);
        _ = tokio::time::timeout(wait.min(MAX_WAIT), reached).await;
        *head.borrow()
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        turns: &Arc<Semaphore>,
        work: impl FnOnce(&Archive) -> sumac_kvstore::Result<T> + Send + 'static,
    ) -> Result<T, Status> {
        let archive = self.archive.clone();
        let read = blocking_in_turn(turns, move || work(&archive));
        read.await.map_err(unreadable)?.map_err(unreadable)
    }
}

fn overloaded(why: &str) -> Status {
    Refusal::Overloaded { retry_after: RETRY }.status(why)
}

fn unreadable(error: impl Display) -> Status {
    tracing::error!(%error, "cannot answer a reader");
    Status::unavailable("the archive cannot read its disk")
}

/// Decodes a list of at most `most` items.
fn list<T>(
    items: &[Vec<u8>],
    most: usize,
    decode: fn(&[u8]) -> Result<T, Invalid>,
) -> Result<Vec<T>, Status> {
    if items.len() > most {
        return Err(Status::invalid_argument(format!(
            "a call has at most {most} items"
        )));
    }
    let decoded: Result<_, _> = items.iter().map(|bytes| decode(bytes)).collect();
    decoded.map_err(|why| Status::invalid_argument(why.to_string()))
}

#[tonic::async_trait]
impl Dictionary for Calls {
    async fn describe(
        &self,
        _: Request<DescribeRequest>,
    ) -> Result<Response<DescribeReply>, Status> {
        Ok(Response::new(DescribeReply {
            genesis: self.genesis.clone(),
            head: self.archive.head().borrow().to_bytes(),
            is_sequencer: self.queue.is_some(),
        }))
    }

    async fn prove(&self, request: Request<ProveRequest>) -> Result<Response<ProveReply>, Status> {
        let request = request.into_inner();
        let mut asks = list(&request.asks, Proofs::MOST, Ask::from_bytes)?;
        if self.head(request.at_least, request.wait_ms).await.number() < request.at_least {
            asks.clear();
        }
        let pool = self.pool.clone();
        let proofs = self.in_turn(&self.provers, move |archive| {
            pool.install(|| archive.prove(&asks))
        });
        let proofs = proofs.await?.to_bytes();
        Ok(Response::new(ProveReply { proofs }))
    }

    async fn submit(
        &self,
        request: Request<SubmitRequest>,
    ) -> Result<Response<SubmitReply>, Status> {
        let elsewhere = || Status::failed_precondition("this is an archive; send to the sequencer");
        let queue = self.queue.as_ref().ok_or_else(elsewhere)?;
        if request.extensions().get::<Submitter>().is_none() {
            return Err(Status::unauthenticated("the token is missing or wrong"));
        }
        let encoded = request.into_inner().bundles;
        let bytes = CALL_BYTES.max(encoded.iter().map(Vec::len).sum());
        let room = self
            .queued_bytes
            .clone()
            .try_acquire_many_owned(bytes as u32);
        let (reply, replied) = oneshot::channel();
        let job = Job {
            _room: room.map_err(|_| overloaded("too many transactions wait for a block"))?,
            bundles: list(&encoded, MAX_SENT, Bundle::from_bytes)?,
            reply,
        };
        // If the sequencer has stopped, the job is dropped here, and the reply with it.
        _ = queue.send(job);
        let stopping = |_| Status::unavailable("the sequencer is stopping");
        replied.await.map(Response::new).map_err(stopping)
    }

    async fn read(&self, request: Request<ReadRequest>) -> Result<Response<ReadReply>, Status> {
        let request = request.into_inner();
        let (part, count) = (request.part(), request.count.min(MAX_READ) as usize);
        if part == Part::Unspecified {
            return Err(Status::invalid_argument(
                "the call names no part of a block",
            ));
        }
        let head = self.head(request.from, request.wait_ms).await;
        let parts = self.in_turn(&self.readers, move |archive| {
            let (mut parts, mut bytes) = (Vec::new(), 0);
            for number in (request.from..=head.number()).take(count) {
                bytes += parts.push_mut(archive.part(part, number)?).len();
                if bytes > ANSWER_BYTES {
                    break;
                }
            }
            Ok(parts)
        });
        Ok(Response::new(ReadReply {
            parts: parts.await?,
            head: head.to_bytes(),
        }))
    }

    async fn join(&self, request: Request<JoinRequest>) -> Result<Response<JoinReply>, Status> {
        let digest = request.into_inner().digest.try_into().map(Hash::from_bytes);
        let digest = digest.map_err(|_| Status::invalid_argument("a digest has 32 bytes"))?;
        let base = self
            .in_turn(&self.provers, move |archive| archive.base(digest))
            .await?;
        let base = base.map_or_else(Vec::new, |base| base.to_bytes());
        Ok(Response::new(JoinReply { base }))
    }
}
