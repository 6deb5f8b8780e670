//! The ordered stream. Each request is committed before the next is looked at, so those that have
//! run are always a prefix. The syncs and the replies follow behind.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{Stream, StreamExt, stream};
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tonic::Status;

use super::check::check_size;
use super::refused::Refused;
use super::{Admission, Outcome};
use crate::options::{STREAM_IDLE_TIMEOUT, STREAM_PATIENCE};

/// The most requests that one stream executes before it lets others in.
const MAX_RUN: usize = 32;
/// The most replies that a stream owes before it stops executing.
const MAX_UNANSWERED: usize = 512;
/// How often a stream that is short of room looks again.
const ROOM_POLL: Duration = Duration::from_millis(50);

/// An outcome, or the status of a stream that broke.
type Owed = Result<Outcome, Status>;

impl Admission {
    /// The replies to `requests`, in order. The first status is the last item.
    pub(crate) fn submit_ordered(
        self: Arc<Self>,
        requests: impl Stream<Item = Result<SubmitRequest, Status>> + Send + Unpin + 'static,
    ) -> impl Stream<Item = Result<SubmitReply, Status>> + Send {
        let (owed, to_answer) = mpsc::channel(MAX_UNANSWERED);
        let runner = Runner {
            admission: self.clone(),
            owed,
        };
        tokio::spawn(async move {
            tokio::select! {
                () = runner.owed.closed() => {}
                _ = runner.run(requests) => {}
            }
        });
        stream::unfold(Some((self, to_answer)), async |state| {
            let (admission, mut to_answer) = state?;
            let reply = match to_answer.recv().await? {
                Ok(outcome) => admission.answer(outcome).await,
                Err(status) => Err(status),
            };
            let next = reply.is_ok().then_some((admission, to_answer));
            Some((reply, next))
        })
    }
}

/// Its methods return `None` once the stream is over.
struct Runner {
    admission: Arc<Admission>,
    owed: mpsc::Sender<Owed>,
}

impl Runner {
    async fn run(
        &self,
        requests: impl Stream<Item = Result<SubmitRequest, Status>> + Unpin,
    ) -> Option<()> {
        let sized = |request| check_size(request).map_err(|refused| self.admission.refuse(refused));
        let mut runs = requests
            .map(|message| message.and_then(sized))
            .ready_chunks(MAX_RUN);
        loop {
            let next = timeout(STREAM_IDLE_TIMEOUT, runs.next());
            let messages = match self.admission.shutdown.unless(next).await {
                Ok(Ok(messages)) => messages?,
                Ok(Err(_)) => vec![Err(Status::unavailable(
                    "the stream was idle; open a new one",
                ))],
                Err(_) => return self.owe(Ok(Err(Refused::Stopping))).await,
            };
            let mut broken = None;
            let whole =
                |message: Result<_, _>| message.map_err(|status| broken = Some(status)).ok();
            self.admit(messages.into_iter().map_while(whole).collect())
                .await?;
            if let Some(status) = broken {
                return self.owe(Err(status)).await;
            }
        }
    }

    /// Commits all of `requests`. Short of room, it waits a while before it gives up: that slows
    /// the client down, and spares it a new stream.
    async fn admit(&self, mut requests: VecDeque<SubmitRequest>) -> Option<()> {
        let mut progressed = Instant::now();
        while !requests.is_empty() {
            let outcomes;
            (outcomes, requests) = self.admission.admit_in_order(requests).await;
            for outcome in outcomes {
                match outcome.as_ref().err().and_then(Refused::retry_after) {
                    Some(wait) if progressed.elapsed() < STREAM_PATIENCE => {
                        sleep(wait.min(ROOM_POLL)).await
                    }
                    _ => {
                        self.owe(Ok(outcome)).await?;
                        progressed = Instant::now();
                    }
                }
            }
        }
        Some(())
    }

    async fn owe(&self, item: Owed) -> Option<()> {
        let goes_on = matches!(item, Ok(Ok(_)));
        self.owed.send(item).await.ok().filter(|()| goes_on)
    }
}
