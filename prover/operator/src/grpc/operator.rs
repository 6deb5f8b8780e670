//! The calls of `operator.proto`.

use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::stream::{self, BoxStream, StreamExt};
use sumac_proto::operator::v1::operator_server::{Operator, OperatorServer};
use sumac_proto::operator::v1::{
    AuditReply, AuditRequest, GovernReply, GovernRequest, NewKeyReply, NewKeyRequest, StatusReply,
    StatusRequest,
};
use sumac_trace::Amendment;
use sumac_trace::internal::Chain;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::{Request, Response, Status, Streaming};

use super::{MAX_OPERATOR_MESSAGE_BYTES, Tokens};
use crate::governor::Pause;
use crate::options::GOVERNOR_TIMEOUT;
use crate::shared::Shared;
use crate::task::blocking;
use crate::{Error, pipeline};

pub(super) struct OperatorCalls {
    shared: Arc<Shared>,
    public_address: SocketAddr,
}

/// Refuses a call without the credential, before its messages are read.
#[derive(Clone)]
pub(super) struct Credential(Tokens);

impl Interceptor for Credential {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        if !self.0.admit(request.metadata()) {
            return Err(Status::unauthenticated(
                "this call needs the credential in the service's `endpoint` file",
            ));
        }
        Ok(request)
    }
}

pub(super) fn service(
    shared: Arc<Shared>,
    public_address: SocketAddr,
    credential: Tokens,
) -> InterceptedService<OperatorServer<OperatorCalls>, Credential> {
    let calls = OperatorServer::new(OperatorCalls {
        shared,
        public_address,
    });
    InterceptedService::new(
        calls.max_decoding_message_size(MAX_OPERATOR_MESSAGE_BYTES),
        Credential(credential),
    )
}

fn status(error: Error) -> Status {
    match error {
        Error::Stopped => Status::unavailable(error.to_string()),
        error => Status::failed_precondition(error.to_string()),
    }
}

#[tonic::async_trait]
impl Operator for OperatorCalls {
    type GovernStream = BoxStream<'static, Result<GovernReply, Status>>;

    async fn status(&self, _: Request<StatusRequest>) -> Result<Response<StatusReply>, Status> {
        let json = serde_json::to_string(&crate::Status::of_running(
            &self.shared,
            self.public_address,
        ));
        Ok(Response::new(StatusReply {
            json: json.map_err(Error::bug).map_err(status)?,
        }))
    }

    async fn audit(&self, _: Request<AuditRequest>) -> Result<Response<AuditReply>, Status> {
        let audited = pipeline::audit(&self.shared, self.shared.store.progress().seq).await;
        Ok(Response::new(AuditReply {
            audited: audited.map_err(status)?,
        }))
    }

    async fn new_key(&self, _: Request<NewKeyRequest>) -> Result<Response<NewKeyReply>, Status> {
        let folder = self.shared.folder.clone();
        let key = blocking(move || folder.new_operator_key())
            .await
            .map_err(status)?;
        Ok(Response::new(NewKeyReply {
            public_key: key.to_string(),
        }))
    }

    async fn govern(
        &self,
        request: Request<Streaming<GovernRequest>>,
    ) -> Result<Response<Self::GovernStream>, Status> {
        let pause = Pause::begin(&self.shared).await.map_err(status)?;
        let paused = GovernReply {
            chain: pause.chain().to_bytes(),
        };
        let enacted = enact(self.shared.clone(), pause, request.into_inner());
        // A task of its own, so that the time limit holds even if the client reads nothing.
        let enacted = tokio::spawn(enacted);
        let enacted = async { enacted.await.map_err(|_| status(Error::Stopped))? };
        Ok(Response::new(
            stream::iter([Ok(paused)])
                .chain(stream::once(enacted))
                .boxed(),
        ))
    }
}

async fn enact(
    shared: Arc<Shared>,
    pause: Pause,
    mut requests: Streaming<GovernRequest>,
) -> Result<GovernReply, Status> {
    let request = tokio::time::timeout(GOVERNOR_TIMEOUT, requests.message());
    let Ok(Ok(Some(request))) = shared.unless_ended(request).await.map_err(status)? else {
        return Err(Status::aborted(
            "the governor's entry did not come, and nothing has changed",
        ));
    };
    let amendment = Amendment::from_bytes(&request.amendment)
        .map_err(|violation| Status::invalid_argument(violation.to_string()))?;
    pause.enact(amendment).await.map_err(status)?;
    Ok(GovernReply {
        chain: shared.trace.chain(Chain::to_bytes),
    })
}
