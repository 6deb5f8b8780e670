//! A bound on the open calls of all connections together. It applies before a call's first message
//! is read and until its last is sent, so it also bounds the memory that slow peers can tie up.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::{BoxFuture, FutureExt, TryFutureExt, ok};
use http_body_util::BodyExt;
use tokio::sync::Semaphore;
use tonic::body::Body;
use tonic::codegen::{Service, http};
use tonic::server::NamedService;

use crate::admission;
use crate::options::MAX_OPEN_CALLS;
use crate::shared::Shared;

/// The places that calls share.
#[derive(Clone)]
pub(super) struct Places {
    shared: Arc<Shared>,
    free: Arc<Semaphore>,
}

/// A service whose every call takes a place.
#[derive(Clone)]
pub(super) struct Counted<S>(S, Places);

impl Places {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self {
            shared,
            free: Arc::new(Semaphore::new(MAX_OPEN_CALLS)),
        }
    }

    pub(super) fn count<S>(&self, service: S) -> Counted<S> {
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
        let Self(service, places) = self;
        let Ok(place) = places.free.clone().try_acquire_owned() else {
            return ok(admission::busy(&places.shared).into_http()).boxed();
        };
        let keep_place = move |frame| {
            _ = &place;
            frame
        };
        let response = service.call(request);
        response
            .map_ok(|response| response.map(|body| Body::new(body.map_frame(keep_place))))
            .boxed()
    }
}
