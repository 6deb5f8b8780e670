//! The operator's calls, from another process on the same machine.

use std::time::Duration;

use sumac_proto::operator::v1::operator_client::OperatorClient;
use sumac_proto::operator::v1::{
    AcceptClockRequest, AuditRequest, GovernReply, GovernRequest, NewKeyRequest, StatusRequest,
};
use sumac_server::limits::PEER_TIMEOUT;
use sumac_trace::internal::Chain;
use sumac_trace::{Amendment, PublicKey};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::metadata::{Ascii, MetadataValue};
use tonic::transport::Channel;
use tonic::{Code, Request, Streaming};

use crate::grpc::{ControlEndpoint, MAX_OPERATOR_MESSAGE_BYTES, WAIT_SECONDS};
use crate::role::Role;
use crate::{Error, Folder, Result, State, Status};

const PING_INTERVAL: Duration = Duration::from_secs(5);
/// How long a server may take to accept a connection, or to say its status.
const PATIENCE: Duration = Duration::from_secs(10);

/// A connection to the running service of a folder.
#[derive(Clone)]
pub struct Control {
    client: OperatorClient<Channel>,
    authorization: MetadataValue<Ascii>,
    folder: Folder,
}

impl Control {
    /// Connects, or fails as [`Error::NotRunning`], [`Error::Starting`] or [`Error::Unresponsive`].
    pub async fn connect(folder: &Folder) -> Result<Self> {
        folder.role()?.require_servable(folder.root())?;
        let not_running = || match folder.is_served() {
            true => Error::Starting(folder.root().to_owned()),
            false => Error::NotRunning(folder.root().to_owned()),
        };
        let endpoint = ControlEndpoint::find(folder)?.ok_or_else(not_running)?;
        let channel = Channel::from_shared(format!("http://{}", endpoint.address))
            .map_err(Error::bug)?
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PEER_TIMEOUT);
        let channel = in_time(folder, channel.connect()).await?;
        let channel = channel.map_err(|_| not_running())?;
        Ok(Self {
            client: OperatorClient::new(channel)
                .max_decoding_message_size(MAX_OPERATOR_MESSAGE_BYTES),
            authorization: format!("Bearer {}", endpoint.credential)
                .parse()
                .map_err(Error::bug)?,
            folder: folder.clone(),
        })
    }

    /// The status of any folder: its server's answer, or else what its files give.
    pub async fn status_of(folder: &Folder) -> Result<Status> {
        if folder.role()? != Role::Service {
            return Status::of_folder(folder);
        }
        let state = match async { Self::connect(folder).await?.status().await }.await {
            Err(Error::Unresponsive(_)) => State::Unresponsive,
            Err(Error::Starting(_) | Error::Stopped) if folder.is_served() => State::Starting,
            Err(Error::NotRunning(_) | Error::Starting(_) | Error::Stopped) => State::Stopped,
            answer => return answer,
        };
        Status::of_folder(folder).map(|status| Status { state, ..status })
    }

    /// As [`Service::status`](crate::Service::status).
    pub async fn status(&self) -> Result<Status> {
        let mut client = self.client.clone();
        let reply = in_time(&self.folder, client.status(self.request(StatusRequest {})));
        let reply = reply.await?.map_err(failed)?;
        serde_json::from_str(&reply.into_inner().json).map_err(other_release)
    }

    /// As [`Service::audit`](crate::Service::audit). The audit goes on if this is dropped.
    pub async fn audit(&self) -> Result<u64> {
        let reply = self
            .client
            .clone()
            .audit(self.request(AuditRequest {}))
            .await;
        match reply.map_err(failed) {
            Ok(reply) => Ok(reply.into_inner().audited),
            // The connection also ends when a frozen server leaves its pings unanswered.
            Err(Error::Stopped) => Err(match self.status().await {
                Err(error @ Error::Unresponsive(_)) => error,
                _ => Error::Stopped,
            }),
            Err(error) => Err(error),
        }
    }

    /// Has the service follow its machine's clock, after a [jump](crate::ClockJump). Returns what
    /// that shows.
    pub async fn accept_clock(&self) -> Result<u64> {
        let mut client = self.client.clone();
        let reply = client
            .accept_clock(self.request(AcceptClockRequest {}))
            .await;
        Ok(reply.map_err(failed)?.into_inner().time)
    }

    /// As [`Folder::new_operator_key`], on the service's own disk and so on its mirror too.
    pub async fn new_operator_key(&self) -> Result<PublicKey> {
        let reply = self
            .client
            .clone()
            .new_key(self.request(NewKeyRequest {}))
            .await
            .map_err(failed)?;
        reply.into_inner().public_key.parse().map_err(other_release)
    }

    /// Pauses admission, and returns once every request is audited. The service then awaits the
    /// governor's entry for `wait`, or else for 30 seconds, and no longer than the result lives.
    pub async fn pause(&self, wait: Option<Duration>) -> Result<Paused> {
        let (requests, outgoing) = mpsc::channel(1);
        let mut call = self.request(ReceiverStream::new(outgoing));
        if let Some(wait) = wait {
            call.metadata_mut()
                .insert(WAIT_SECONDS, wait.as_secs().into());
        }
        let replies = self.client.clone().govern(call).await;
        let mut replies = replies.map_err(failed)?.into_inner();
        Ok(Paused {
            chain: next_chain(&mut replies).await?,
            requests,
            replies,
        })
    }

    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request
            .metadata_mut()
            .insert("authorization", self.authorization.clone());
        request
    }
}

/// A service that awaits its governor's entry.
pub struct Paused {
    /// The state of its trace, which the entry must follow.
    pub chain: Chain,
    requests: mpsc::Sender<GovernRequest>,
    replies: Streaming<GovernReply>,
}

impl Paused {
    /// Returns once the entry is durable.
    pub async fn enact(mut self, amendment: &Amendment) -> Result<()> {
        let amendment = amendment.to_bytes();
        // If the call has ended, its replies say why.
        _ = self.requests.send(GovernRequest { amendment }).await;
        next_chain(&mut self.replies).await.map(drop)
    }

    /// Waits until the service gives up the pause, and says why.
    pub async fn ended(&mut self) -> Error {
        (next_chain(&mut self.replies).await).map_or_else(|error| error, |_| Error::Stopped)
    }
}

async fn in_time<T>(folder: &Folder, call: impl Future<Output = T>) -> Result<T> {
    let outcome = tokio::time::timeout(PATIENCE, call).await;
    outcome.map_err(|_| Error::Unresponsive(folder.root().to_owned()))
}

async fn next_chain(replies: &mut Streaming<GovernReply>) -> Result<Chain> {
    let reply = replies
        .message()
        .await
        .map_err(failed)?
        .ok_or(Error::Stopped)?;
    Chain::from_bytes(&reply.chain).map_err(other_release)
}

fn failed(status: tonic::Status) -> Error {
    match status.code() {
        Code::Unavailable | Code::Unknown | Code::Cancelled | Code::Internal => Error::Stopped,
        _ => Error::Invalid(status.message().to_owned()),
    }
}

fn other_release(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!(
        "the service's answer cannot be read ({cause}); use the binary that runs it"
    ))
}
