//! gRPC-Web, for the pages of listed origins. It wraps the routes, so its calls meet the same
//! tokens and bounds as any other.

use std::str::FromStr;
use std::time::Duration;

use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue, ORIGIN};
use hyper::{HeaderMap, Method, Request, StatusCode};
use tonic::service::{AxumBody, Routes};
use tonic_web::GrpcWebLayer;
use tower_http::cors::{CorsLayer, ExposeHeaders};
use tower_http::validate_request::ValidateRequestHeaderLayer;
use url::Url;

use crate::limits::MAX_HEADER_BYTES;
use crate::web::plain_text;

/// How long a browser may remember that its origin is listed. Each call is checked all the same.
const PREFLIGHT_LIFETIME: Duration = Duration::from_secs(600);
/// What HTTP/2 counts for each header, beside its name and value.
const HEADER_OVERHEAD: usize = 32;

/// Where a web page comes from: a scheme, a host and a port, spelled as browsers send them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WebOrigin(HeaderValue);

impl FromStr for WebOrigin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains('*') {
            return Err("list each origin in full, with no `*`".into());
        }
        let url = Url::parse(text).ok();
        let url = url.filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or("write it as https://HOST or http://HOST:PORT")?;
        let origin = url.origin().ascii_serialization();
        if url.as_str().strip_suffix('/') != Some(&origin) {
            return Err(format!(
                "an origin ends with its host and port, and covers all pages there; write {origin}"
            ));
        }
        let origin = HeaderValue::try_from(origin).map_err(|error| error.to_string())?;
        Ok(Self(origin))
    }
}

/// Has `routes` also answer gRPC-Web, and turn away the pages of any other origin.
pub(crate) fn open_to(origins: &[WebOrigin], routes: Routes) -> Routes {
    let listed = Vec::from_iter(origins.iter().map(|origin| origin.0.clone()));
    let sent = ["grpc-timeout", "x-grpc-web", "x-user-agent"].map(HeaderName::from_static);
    let cors = CorsLayer::new()
        .allow_origin(listed.clone())
        .allow_methods(Method::POST)
        .allow_headers([[AUTHORIZATION, CONTENT_TYPE].as_slice(), &sent].concat())
        // A refusal's trailers travel as headers.
        .expose_headers(ExposeHeaders::any())
        .max_age(PREFLIGHT_LIFETIME);
    let guard = move |call: &mut Request<AxumBody>| match refusal(&listed, call.headers()) {
        Some((status, why)) => Err(plain_text(status, why).map(AxumBody::from)),
        None => Ok(()),
    };
    let router = routes.into_axum_router().layer(GrpcWebLayer::new());
    let guard = ValidateRequestHeaderLayer::custom(guard);
    router.layer(cors).layer(guard).into()
}

fn refusal(listed: &[HeaderValue], headers: &HeaderMap) -> Option<(StatusCode, &'static str)> {
    // A browser's own check would not stop a page whose name has been pointed at this server.
    let mut origins = headers.get_all(ORIGIN).iter();
    if let Some(origin) = origins.find(|origin| !listed.contains(origin)) {
        tracing::debug!(?origin, "refused a page whose origin is not listed");
        return Some((StatusCode::FORBIDDEN, "this origin is not listed\n"));
    }
    // The listener can bound only HTTP/2's headers so tightly.
    let sizes = (headers.iter()).map(|(name, value)| name.as_str().len() + value.len());
    let size: usize = sizes.map(|size| size + HEADER_OVERHEAD).sum();
    let too_large = StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE;
    (size > MAX_HEADER_BYTES as usize).then_some((too_large, "the headers are too large\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_spelled_as_a_browser_sends_it() {
        for (typed, sent) in [
            ("https://Bank.Example:443/", "https://bank.example"),
            (" http://localhost:8000 ", "http://localhost:8000"),
            ("https://bücher.example", "https://xn--bcher-kva.example"),
            ("http://[0:0::1]:80", "http://[::1]"),
        ] {
            assert_eq!(typed.parse::<WebOrigin>().unwrap().0, sent);
        }
    }

    #[test]
    fn what_is_more_or_less_than_an_origin_is_refused_with_the_cause() {
        for (typed, cause) in [
            ("*", "no `*`"),
            ("https://*.example", "no `*`"),
            ("null", "https://HOST"),
            ("localhost:8000", "https://HOST"),
            ("file:///index.html", "https://HOST"),
            ("https://bank.example/wallet/", "write https://bank.example"),
            ("https://ann@bank.example", "write https://bank.example"),
        ] {
            let refusal = typed.parse::<WebOrigin>().unwrap_err();
            assert!(refusal.contains(cause), "{typed}: {refusal}");
        }
    }
}
