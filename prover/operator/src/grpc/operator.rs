//! The calls of `operator.proto`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use sumac_proto::operator::v1::operator_server::{Operator, OperatorServer};
use sumac_proto::operator::v1::{
    AcceptClockReply, AcceptClockRequest, AuditReply, AuditRequest, GovernReply, GovernRequest,
    NewKeyReply, NewKeyRequest, StatusReply, StatusRequest,
};
use sumac_server::{Listener, Tokens};
use sumac_trace::Amendment;
use tonic::service::interceptor::InterceptedService;
use tonic::service::{Interceptor, Routes};
use tonic::{Request, Response, Status, Streaming};

use super::endpoint::{Announcement, ControlEndpoint};
use crate::clock::Clock;
use crate::governor::{Governance, Pause};
use crate::monitor::Monitor;
use crate::options::{GOVERNOR_TIMEOUT, MAX_GOVERNOR_WAIT};
use crate::pipeline::Audits;
use crate::supervisor::{Shutdown, Supervisor};
use crate::task::blocking;
use crate::{Error, Folder};

/// The most bytes of a message to or from the operator. An upgrade holds verifying keys.
pub(crate) const MAX_OPERATOR_MESSAGE_BYTES: usize = 256 << 20;

/// The metadata that says for how many seconds a pause awaits the governor's entry.
pub(crate) const WAIT_SECONDS: &str = "sumac-wait-seconds";

pub(crate) struct OperatorCalls {
    pub(crate) monitor: Arc<Monitor>,
    /// There is one if a method reads the time.
    pub(crate) clock: Option<Arc<Clock>>,
    pub(crate) audits: Arc<Audits>,
    pub(crate) governance: Arc<Governance>,
    pub(crate) shutdown: Shutdown,
}

impl OperatorCalls {
    /// Serves on a free port of loopback, which `folder` names for as long as the result lives.
    pub(crate) async fn start(
        self,
        folder: &Folder,
        supervisor: &mut Supervisor,
    ) -> crate::Result<Announcement> {
        let listener = Listener::private().await?;
        let endpoint = ControlEndpoint::new(listener.address());
        let credential = Credential(Tokens::parse(&endpoint.credential)?);
        let announcement = endpoint.announce(folder)?;
        let stop = self.shutdown.token();
        let calls = OperatorServer::new(self).max_decoding_message_size(MAX_OPERATOR_MESSAGE_BYTES);
        let routes = Routes::new(InterceptedService::new(calls, credential));
        supervisor.spawn(listener.serve(routes, stop));
        Ok(announcement)
    }
}

/// Refuses a call without the credential, before its messages are read.
#[derive(Clone)]
struct Credential(Tokens);

impl Interceptor for Credential {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        if !self.0.admit(request.metadata()) {
            return Err(Status::unauthenticated(
                "this call needs the credential in the service's `endpoint` file",
            ));
        }
        sumac_server::keep_connection(request.extensions());
        Ok(request)
    }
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
        let json = serde_json::to_string(&self.monitor.status());
        Ok(Response::new(StatusReply {
            json: json.map_err(Error::bug).map_err(status)?,
        }))
    }

    async fn audit(&self, _: Request<AuditRequest>) -> Result<Response<AuditReply>, Status> {
        let audited = self.audits.of_answered().await;
        Ok(Response::new(AuditReply {
            audited: audited.map_err(status)?,
        }))
    }

    async fn accept_clock(
        &self,
        _: Request<AcceptClockRequest>,
    ) -> Result<Response<AcceptClockReply>, Status> {
        let clock = self.clock.clone();
        let clock = clock.ok_or_else(|| Status::failed_precondition("no method reads the time"))?;
        let time = blocking(move || clock.accept()).await.map_err(status)?;
        Ok(Response::new(AcceptClockReply { time }))
    }

    async fn new_key(&self, _: Request<NewKeyRequest>) -> Result<Response<NewKeyReply>, Status> {
        let key = self.governance.new_operator_key().await.map_err(status)?;
        Ok(Response::new(NewKeyReply {
            public_key: key.to_string(),
        }))
    }

    async fn govern(
        &self,
        request: Request<Streaming<GovernRequest>>,
    ) -> Result<Response<Self::GovernStream>, Status> {
        let asked = request.metadata().get(WAIT_SECONDS);
        let asked = asked.and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let wait = (asked.map_or(GOVERNOR_TIMEOUT, Duration::from_secs)).min(MAX_GOVERNOR_WAIT);
        let pause = self.governance.pause().await.map_err(status)?;
        let paused = GovernReply {
            chain: pause.chain().to_bytes(),
        };
        let enacted = enact(self.shutdown.clone(), pause, wait, request.into_inner());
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
    shutdown: Shutdown,
    pause: Pause,
    wait: Duration,
    mut requests: Streaming<GovernRequest>,
) -> Result<GovernReply, Status> {
    let request = tokio::time::timeout(wait, requests.message());
    let Ok(Ok(Some(request))) = shutdown.unless(request).await.map_err(status)? else {
        return Err(Status::aborted(
            "the governor's entry did not come, and nothing has changed",
        ));
    };
    let amendment = Amendment::from_bytes(&request.amendment)
        .map_err(|violation| Status::invalid_argument(violation.to_string()))?;
    let chain = pause.enact(amendment).await.map_err(status)?;
    Ok(GovernReply {
        chain: chain.to_bytes(),
    })
}
