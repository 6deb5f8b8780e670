//! Plain HTTP beside gRPC, on the same address and within the same bounds.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::{Request, Response, StatusCode};
use tonic::body::Body;
use tonic::codegen::{Service, StdError};

use crate::calls::{Counted, holding};
use crate::limits::MAX_MESSAGE_BYTES;

/// What answers the requests that are for no gRPC service.
pub trait Web: Send + Sync + 'static {
    /// The request's body has at most [`MAX_MESSAGE_BYTES`].
    fn answer(self: Arc<Self>, request: Request<Bytes>) -> BoxFuture<'static, Response<Vec<u8>>>;
}

/// An answer in plain text, which no browser takes for anything else.
pub fn plain_text(status: StatusCode, text: impl Into<String>) -> Response<Vec<u8>> {
    let mut response = Response::new(text.into().into_bytes());
    *response.status_mut() = status;
    let headers = response.headers_mut();
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    headers.insert(CONTENT_TYPE, plain);
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

#[derive(Clone)]
pub(crate) struct WebService(pub(crate) Counted<Arc<dyn Web>>);

impl<B> Service<Request<B>> for WebService
where
    B: hyper::body::Body<Data = Bytes, Error: Into<StdError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let mut request = request.map(Body::new);
        let (permit, web) = (self.0.admit(&mut request), self.0.service.clone());
        let with_body =
            |response: Response<Vec<u8>>| response.map(|all| Body::new(Full::from(all)));
        let answer = async move {
            let Some(permit) = permit else {
                let busy = "too many calls are open; try again\n";
                return with_body(plain_text(StatusCode::SERVICE_UNAVAILABLE, busy));
            };
            let (head, body) = request.into_parts();
            let response = match Limited::new(body, MAX_MESSAGE_BYTES).collect().await {
                Ok(body) => web.answer(Request::from_parts(head, body.to_bytes())).await,
                Err(_) => plain_text(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    format!("a request has at most {MAX_MESSAGE_BYTES} bytes\n"),
                ),
            };
            holding(with_body(response), permit)
        };
        answer.map(Ok).boxed()
    }
}
