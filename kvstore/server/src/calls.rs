//! Bounds on the open calls of all connections together. They apply before a call's first message
//! is read and until its last is sent, so they also bound the memory that slow peers can tie up.
//!
//! Those who may submit have room of their own, which no stranger's call counts against.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::{BoxFuture, FutureExt, TryFutureExt, ok};
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::{Service, http};
use tonic::server::NamedService;

use crate::Tokens;
use crate::limits::{MAX_STRANGER_CALLS, MAX_SUBMITTER_CALLS};
use crate::peers::{Peer, keep_connection};

/// What a listener asks of the application behind it.
pub trait Readiness: Send + Sync + 'static {
    /// Whether it can do its job just now. gRPC's health service reports this.
    fn is_healthy(&self) -> bool;

    /// The status of a call that finds too many others open.
    fn busy(&self) -> Status;
}

/// Whose calls room is kept for. All others are strangers'.
pub enum Submitters {
    /// Every call with one of these tokens.
    Holding(Tokens),
    /// Every call to one of these paths, where no token is asked for.
    Calling(&'static [&'static str]),
}

impl Submitters {
    fn include(&self, call: &http::Request<Body>) -> bool {
        match self {
            Self::Holding(tokens) => tokens.admit_headers(call.headers()),
            Self::Calling(paths) => paths.contains(&call.uri().path()),
        }
    }
}

/// Among a call's extensions, this says that it comes from one of the [`Submitters`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Submitter;

/// What the calls of several services share.
#[derive(Clone)]
pub(crate) struct CallLimit {
    application: Arc<dyn Readiness>,
    submitters: Arc<Submitters>,
    for_submitters: Arc<Semaphore>,
}

/// A service whose every call counts against a bound.
#[derive(Clone)]
pub(crate) struct Counted<S> {
    pub(crate) service: S,
    limit: CallLimit,
    for_strangers: Arc<Semaphore>,
}

impl CallLimit {
    pub(crate) fn new(application: Arc<dyn Readiness>, submitters: Submitters) -> Self {
        Self {
            application,
            submitters: Arc::new(submitters),
            for_submitters: Arc::new(Semaphore::new(MAX_SUBMITTER_CALLS)),
        }
    }

    pub(crate) fn count<S>(&self, service: S) -> Counted<S> {
        Counted {
            service,
            limit: self.clone(),
            for_strangers: Arc::new(Semaphore::new(MAX_STRANGER_CALLS)),
        }
    }
}

impl<S> Counted<S> {
    pub(crate) fn admit(&self, call: &mut http::Request<Body>) -> Option<OwnedSemaphorePermit> {
        let take = |room: &Arc<Semaphore>| room.clone().try_acquire_owned().ok();
        if self.limit.submitters.include(call) {
            keep_connection(call.extensions());
            call.extensions_mut().insert(Submitter);
            return take(&self.limit.for_submitters);
        }
        // A client asks for a description before it shows its token, so that call must get through.
        take(&self.for_strangers).or_else(|| take(&Peer::of(call.extensions())?.own_calls))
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
        self.service.poll_ready(cx)
    }

    fn call(&mut self, mut request: http::Request<Body>) -> Self::Future {
        let Some(permit) = self.admit(&mut request) else {
            return ok(self.limit.application.busy().into_http()).boxed();
        };
        let response = self.service.call(request);
        response
            .map_ok(|response| holding(response, permit))
            .boxed()
    }
}

/// The call counts until the last of its response has been sent.
pub(crate) fn holding(
    response: http::Response<Body>,
    permit: OwnedSemaphorePermit,
) -> http::Response<Body> {
    let keep_permit = move |frame| {
        _ = &permit;
        frame
    };
    response.map(|body| Body::new(body.map_frame(keep_permit)))
}
