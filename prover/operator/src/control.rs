//! The operator's calls, from another process on the same machine.

use std::time::Duration;

use sumac_proto::operator::v1::operator_client::OperatorClient;
use sumac_proto::operator::v1::{
    AuditRequest, GovernReply, GovernRequest, NewKeyRequest, StatusRequest,
};
use sumac_server::limits::PEER_TIMEOUT;
use sumac_trace::internal::Chain;
use sumac_trace::{Amendment, PublicKey};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::metadata::{Ascii, MetadataValue};
use tonic::transport::Channel;
use tonic::{Code, Request, Streaming};

use crate::grpc::{ControlEndpoint, MAX_OPERATOR_MESSAGE_BYTES};
use crate::{Error, Folder, Result, Status};

const PING_INTERVAL: Duration = Duration::from_secs(5);

/// A connection to the running service of a folder.
#[derive(Clone)]
pub struct Control {
    client: OperatorClient<Channel>,
    authorization: MetadataValue<Ascii>,
}

impl Control {
    /// Connects, or fails as [`Error::NotRunning`].
    pub async fn connect(folder: &Folder) -> Result<Self> {
        let not_running = || Error::NotRunning(folder.root().to_owned());
        let endpoint = ControlEndpoint::find(folder)?.ok_or_else(not_running)?;
        let channel = Channel::from_shared(format!("http://{}", endpoint.address))
            .map_err(Error::bug)?
            .connect_timeout(PEER_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PEER_TIMEOUT);
        let channel = channel.connect().await.map_err(|_| not_running())?;
        Ok(Self {
            client: OperatorClient::new(channel)
                .max_decoding_message_size(MAX_OPERATOR_MESSAGE_BYTES),
            authorization: format!("Bearer {}", endpoint.credential)
                .parse()
                .map_err(Error::bug)?,
        })
    }

    /// As [`Service::status`](crate::Service::status).
    pub async fn status(&self) -> Result<Status> {
        let reply = self
            .client
            .clone()
            .status(self.request(StatusRequest {}))
            .await
            .map_err(failed)?;
        serde_json::from_str(&reply.into_inner().json).map_err(other_release)
    }

    /// As [`Service::audit`](crate::Service::audit). The audit goes on if this is dropped.
    pub async fn audit(&self) -> Result<u64> {
        let reply = self
            .client
            .clone()
            .audit(self.request(AuditRequest {}))
            .await
            .map_err(failed)?;
        Ok(reply.into_inner().audited)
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

    /// As [`Service::govern`](crate::Service::govern), but the governor may decline to sign.
    /// Returns the entry once it is durable.
    pub async fn govern(
        &self,
        sign: impl FnOnce(&Chain) -> Option<Amendment>,
    ) -> Result<Amendment> {
        let (requests, outgoing) = mpsc::channel(1);
        let call = self.request(ReceiverStream::new(outgoing));
        let mut replies = self
            .client
            .clone()
            .govern(call)
            .await
            .map_err(failed)?
            .into_inner();
        let amendment = sign(&next_chain(&mut replies).await?).ok_or_else(|| {
            Error::Invalid(
                "the service is not as the governor expected, so nothing was signed".into(),
            )
        })?;
        // If the call has ended, its replies say why.
        _ = requests
            .send(GovernRequest {
                amendment: amendment.to_bytes(),
            })
            .await;
        next_chain(&mut replies).await?;
        Ok(amendment)
    }

    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request
            .metadata_mut()
            .insert("authorization", self.authorization.clone());
        request
    }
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
