//! Rows on their way to a service.

use serde_json::{Map, Value};
use sumac_client::internal::WINDOW;
use sumac_client::{Client, Error, Fr, OrderedStream, Reply, Request};
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use sumac_trace::ServiceId;

use super::destination::Destination;
use crate::request_file::Row;

/// How many rows are signed and synced at a time.
const CHUNK: usize = WINDOW / 2;

/// A service, as a [`Destination`].
pub struct ToService {
    client: Client,
    stream: OrderedStream,
    /// Whether to take the operator's word, once, that the line has expired.
    pub(super) may_renew: bool,
}

impl ToService {
    pub(super) fn new(client: &Client) -> Self {
        Self {
            client: client.clone(),
            stream: client.ordered(),
            may_renew: false,
        }
    }
}

impl Destination for ToService {
    type Request = Request;
    type Reply = Reply;

    fn id(&self) -> ServiceId {
        self.client.service()
    }

    fn wanted(&self) -> usize {
        CHUNK * usize::from(self.stream.unanswered() <= CHUNK)
    }

    async fn sign(&mut self, rows: &[&Row]) -> Result<Vec<Request>, Error> {
        let sign = |row: &&Row| {
            (self.client).sign(&row.caller.key(), &row.method.name, row.arguments.leaves())
        };
        rows.iter().map(sign).collect()
    }

    fn record(request: &Request) -> SubmitRequest {
        request.to_message()
    }

    fn recall(&self, record: &SubmitRequest) -> Option<Request> {
        Request::from_message(self.id(), record)
    }

    fn arguments(request: &Request) -> &[Fr] {
        request.opening().1
    }

    fn to_json(reply: &Reply) -> Map<String, Value> {
        reply.to_json()
    }

    async fn check(&self, request: &Request, record: &SubmitReply) -> Result<Reply, Error> {
        self.client.check(request, record).await
    }

    fn push(&mut self, request: Request) {
        self.stream.push(request);
    }

    fn not_run(&self) -> usize {
        self.stream.not_run()
    }

    async fn next(&mut self) -> Result<Option<(Request, SubmitReply, Reply)>, Error> {
        match self.stream.next_exchange().await {
            // The oldest request never ran, and so none after it did.
            Err(Error::Expired(_)) if self.may_renew => {
                self.client.refresh().await?;
                *self = Self::new(&self.client);
                Ok(None)
            }
            other => other,
        }
    }
}
