//! The calls of clients.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sumac_client::vault::layout::{ID_BYTES, REQUEST_BYTES};
use sumac_proto::Refusal;
use sumac_proto::vault::v1::vault_server::{Vault, VaultServer};
use sumac_proto::vault::v1::{AccessReply, AccessRequest, StatusReply, StatusRequest};
use sumac_server::limits::MAX_MESSAGE_BYTES;
use sumac_server::{Listener, Readiness, Submitters, Tokens};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use crate::queue::{Queue, Refused, Waiting};
use crate::rations::{Caller, Rations};
use crate::standing::Standing;

const ACCESS: &str = "/sumac.vault.v1.Vault/Access";
/// When a client that finds no room should come again.
const RETRY_AFTER: Duration = Duration::from_millis(500);

pub(crate) struct Calls {
    queue: Arc<Queue>,
    standing: Arc<Mutex<Standing>>,
    tokens: Option<Tokens>,
    rations: Rations,
}

impl Calls {
    pub(crate) fn new(
        queue: Arc<Queue>,
        standing: Arc<Mutex<Standing>>,
        tokens: Option<Tokens>,
        rate: u32,
    ) -> Self {
        Self {
            queue,
            standing,
            tokens,
            rations: Rations::new(rate),
        }
    }

    pub(crate) async fn serve(
        self,
        listener: Listener,
        stop: CancellationToken,
    ) -> sumac_server::Result<()> {
        let tokens = self.tokens.clone();
        let submitters = tokens.map_or(Submitters::Calling(&[ACCESS]), Submitters::Holding);
        let calls = Arc::new(self);
        let service =
            VaultServer::from_arc(calls.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let descriptors = sumac_proto::DESCRIPTOR_SET;
        (listener.serve_api(service, descriptors, calls, submitters, stop)).await
    }

    /// Who makes a call, if it may.
    fn caller<T>(&self, call: &Request<T>) -> Result<Caller, Status> {
        match &self.tokens {
            None => Ok(None),
            Some(tokens) if tokens.admit(call.metadata()) => Ok(Tokens::holder(call.metadata())),
            Some(_) => Err(Status::unauthenticated(
                "the vault takes calls only with a valid token; ask its operators for one",
            )),
        }
    }

    fn not_serving(&self) -> Status {
        Status::unavailable(self.standing.lock().to_string())
    }
}

#[tonic::async_trait]
impl Vault for Calls {
    async fn access(&self, call: Request<AccessRequest>) -> Result<Response<AccessReply>, Status> {
        let (caller, since) = (self.caller(&call)?, Instant::now());
        let AccessRequest { id, part } = call.into_inner();
        let (Ok(id), REQUEST_BYTES) = (id.try_into(), part.len()) else {
            return Err(Status::invalid_argument(format!(
                "an id has {ID_BYTES} bytes, and a part {REQUEST_BYTES}"
            )));
        };
        let ration = self.rations.take(caller, since).map_err(|retry_after| {
            Refusal::Overloaded { retry_after }.status("too many requests a second")
        })?;
        let (reply, answer) = oneshot::channel();
        let waiting = Waiting {
            id,
            part,
            since,
            ration,
            reply,
        };
        self.queue.push(waiting).map_err(|refused| match refused {
            Refused::Closed => self.not_serving(),
            Refused::Full => self.busy(),
        })?;
        let interrupted = |_| Status::unavailable("the request was interrupted; send it again");
        answer.await.map_err(interrupted)?.map(Response::new)
    }

    async fn status(&self, call: Request<StatusRequest>) -> Result<Response<StatusReply>, Status> {
        self.caller(&call)?;
        Ok(Response::new(self.standing.lock().to_reply()))
    }
}

impl Readiness for Calls {
    fn is_healthy(&self) -> bool {
        self.standing.lock().is_serving()
    }

    fn busy(&self) -> Status {
        let retry_after = RETRY_AFTER;
        Refusal::Overloaded { retry_after }.status("too many requests are waiting")
    }
}
