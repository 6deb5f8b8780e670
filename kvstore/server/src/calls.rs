//! A bound on the open calls of all connections together. It applies before a call's first message
//! is read and until its last is sent, so it also bounds the memory that slow peers can tie up.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::{BoxFuture, FutureExt, TryFutureExt, ok};
use http_body_util::BodyExt;
use tokio::sync::Semaphore;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::{Service, http};
use tonic::server::NamedService;

use crate::limits::MAX_OPEN_CALLS;

/// What a listener asks of the application behind it.
pub trait Readiness: Send + Sync + 'static {
    /// Whether it can do its job just now. gRPC's health service reports this.
    fn is_healthy(&self) -> bool;

    /// The status of a call that finds too many others open.
    fn busy(&self) -> Status;
}

/// The bound that the calls of several services share.
#[derive(Clone)]
pub(crate) struct CallLimit {
    application: Arc<dyn Readiness>,
    free: Arc<Semaphore>,
}

/// A service whose every call counts against the bound.
#[derive(Clone)]
pub(crate) struct Counted<S>(S, CallLimit);

impl CallLimit {
    pub(crate) fn new(application: Arc<dyn Readiness>) -> Self {
        Self {
            application,
            free: Arc::new(Semaphore::new(MAX_OPEN_CALLS)),
        }
    }

    pub(crate) fn count<S>(&self, service: S) -> Counted<S> {
        Counted(service, self.clone())
    }
}

impl<S: NamedService> NamedService for Counted<S> {
    const NAME: &'static str = S::NAME;
}

impl<S> Service<http::Request<Body>> for Counted<S>
where
    S: Service<http::Request<Body>, Response = http::Response<Body>, Error: Send + 'static>,
    S::Future: Send + 'static,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(cx)
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let Self(service, limit) = self;
        let Ok(permit) = limit.free.clone().try_acquire_owned() else {
            return ok(limit.application.busy().into_http()).boxed();
        };
        let keep_permit = move |frame| {
            _ = &permit;
            frame
        };
        let response = service.call(request);
        response
            .map_ok(|response| response.map(|body| Body::new(body.map_frame(keep_permit))))
            .boxed()
    }
}
