//! Many requests in order, without a round trip for each.

use std::collections::VecDeque;
use std::fmt;

use sumac_proto::v1::{SubmitReply, SubmitRequest};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use crate::failure::Failure;
use crate::retry::Retry;
use crate::{Client, Error, Reply, Request};

/// The most requests that are sent and not yet answered.
pub const WINDOW: usize = 512;

/// Requests that run in the order pushed. [`Client::ordered`] makes one.
///
/// After an overload or a lost connection it sends the unanswered requests again, so each runs
/// once and none overtakes another. Requests go out only while [`Self::next`] is awaited.
///
/// ```no_run
/// # use sumac_client::{Client, Error, Request};
/// # async fn send(client: Client, requests: Vec<Request>) -> Result<(), Error> {
/// let mut stream = client.ordered();
/// requests.into_iter().for_each(|request| stream.push(request));
/// while let Some(reply) = stream.next().await? {
///     println!("{}", reply.seq());
/// }
/// # Ok(())
/// # }
/// ```
pub struct OrderedStream {
    client: Client,
    unanswered: VecDeque<Request>,
    call: Option<Call>,
}

/// One gRPC call, which has been handed the first `sent` of the unanswered requests.
struct Call {
    requests: mpsc::Sender<SubmitRequest>,
    replies: Streaming<SubmitReply>,
    sent: usize,
}

impl Client {
    /// A stream whose requests run in their order, without a round trip for each.
    pub fn ordered(&self) -> OrderedStream {
        OrderedStream {
            client: self.clone(),
            unanswered: VecDeque::new(),
            call: None,
        }
    }
}

impl OrderedStream {
    /// Puts a request at the end of the line.
    pub fn push(&mut self, request: Request) {
        self.unanswered.push_back(request);
    }

    /// How many requests have no reply yet.
    pub fn unanswered(&self) -> usize {
        self.unanswered.len()
    }

    /// How many requests at the end of the line cannot have run.
    #[doc(hidden)]
    pub fn not_run(&self) -> usize {
        let last_first = self.unanswered.iter().rev();
        last_first
            .take_while(|request| !request.may_have_run())
            .count()
    }

    /// The checked reply to the oldest unanswered request, or `None` if there is none.
    ///
    /// After an error, or if the future is dropped, that request is still the oldest, and the next
    /// call sends it again. The error is about that request, as one of [`Client::submit`] is.
    pub async fn next(&mut self) -> Result<Option<Reply>, Error> {
        Ok(self.next_exchange().await?.map(|(_, _, reply)| reply))
    }

    /// As [`Self::next`], with the request and the message that answered it.
    #[doc(hidden)]
    pub async fn next_exchange(&mut self) -> Result<Option<(Request, SubmitReply, Reply)>, Error> {
        let mut retry = Retry::default();
        while let Some(oldest) = self.unanswered.front() {
            // The call is put back only once it is in step with `unanswered` again.
            let call = self.call.take();
            let connection = &self.client.connection;
            let received = async { Ok(receive(&self.client, call, &self.unanswered).await) };
            let received = connection.timed(received).await;
            match received.map_err(Failure::lost).flatten() {
                Ok((call, message)) => {
                    let reply = self.client.check(oldest, &message).await?;
                    self.call = Some(call);
                    return Ok(self
                        .unanswered
                        .pop_front()
                        .map(|request| (request, message, reply)));
                }
                Err(failure) => retry.wait(&connection.endpoint, failure, oldest).await?,
            }
        }
        Ok(None)
    }
}

/// Sends what the window allows, on a new call if need be, and waits for one reply.
async fn receive(
    client: &Client,
    call: Option<Call>,
    unanswered: &VecDeque<Request>,
) -> Result<(Call, SubmitReply), Failure> {
    let mut call = match call {
        Some(call) => call,
        None => {
            let (requests, outgoing) = mpsc::channel(WINDOW);
            // A server may hold its headers back until it has a reply.
            let sent = send(&requests, unanswered, 0);
            let outgoing = client.connection.authorized(ReceiverStream::new(outgoing));
            let replies = client
                .connection
                .grpc()
                .submit_ordered(outgoing)
                .await
                .map_err(|status| Failure::of_call(status, unanswered.range(..sent)))?
                .into_inner();
            Call {
                requests,
                replies,
                sent,
            }
        }
    };
    call.sent = send(&call.requests, unanswered, call.sent);
    let message = (call.replies.message().await)
        .and_then(|message| {
            message.ok_or_else(|| Status::unavailable("the server ended the stream"))
        })
        .map_err(|status| Failure::of_stream(status, unanswered.range(..call.sent)))?;
    call.sent = call.sent.saturating_sub(1);
    Ok((call, message))
}

/// Hands over requests from position `sent` on, and returns the position reached. If the call has
/// ended, its replies will say why.
fn send(to: &mpsc::Sender<SubmitRequest>, unanswered: &VecDeque<Request>, sent: usize) -> usize {
    let mut reached = sent;
    for request in unanswered.iter().take(WINDOW).skip(sent) {
        let Ok(room) = to.try_reserve() else { break };
        request.note_sent();
        room.send(request.to_message());
        reached += 1;
    }
    reached
}

impl fmt::Debug for OrderedStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OrderedStream")
            .field("unanswered", &self.unanswered())
            .finish_non_exhaustive()
    }
}
