//! What a submission needs of the place that its rows go to.

use serde_json::{Map, Value};
use sumac_client::{Error, Fr};
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use sumac_trace::ServiceId;

use crate::request_file::Row;

/// A service or a dictionary, with a line of signed requests that have no reply yet. It runs them in
/// their order, each at most once.
#[allow(
    async_fn_in_trait,
    reason = "a submission runs on the thread that began it"
)]
pub trait Destination {
    /// A signed row.
    type Request;
    /// Its answer, which has been checked.
    type Reply;

    /// What the progress file calls this destination.
    fn id(&self) -> ServiceId;

    /// How many more rows it wants signed now. With an empty line that is one at least.
    fn wanted(&self) -> usize;

    /// Signs the first of `rows`, and one at least. They are not in the line yet.
    async fn sign(&mut self, rows: &[&Row]) -> Result<Vec<Self::Request>, Error>;

    /// A request, for the progress file.
    fn record(request: &Self::Request) -> SubmitRequest;

    /// Reads such a record.
    fn recall(&self, record: &SubmitRequest) -> Option<Self::Request>;

    /// The leaves of a request's arguments.
    fn arguments(request: &Self::Request) -> &[Fr];

    /// A reply as its JSON, with `result` or `rejected`.
    fn to_json(reply: &Self::Reply) -> Map<String, Value>;

    /// Checks an answer from the progress file, its status too.
    async fn check(
        &self,
        request: &Self::Request,
        record: &SubmitReply,
    ) -> Result<Self::Reply, Error>;

    /// Puts a request at the end of the line.
    fn push(&mut self, request: Self::Request);

    /// How many requests at the end of the line cannot have run.
    fn not_run(&self) -> usize;

    /// Takes the oldest request out of the line, with its answer as a record and as a reply. `None` says
    /// that no request of the line has run or will, and that the line is now empty.
    async fn next(&mut self) -> Result<Option<(Self::Request, SubmitReply, Self::Reply)>, Error>;
}
