//! The endpoint that Prometheus scrapes, and the proof times that every prover reports.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use prometheus_client::encoding::text;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::job::Kind;

const MAX_SCRAPERS: usize = 16;
const SCRAPE_TIME: Duration = Duration::from_secs(10);
const MAX_HEADER_BYTES: usize = 16 << 10;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Answers `GET /metrics` until it is dropped.
pub async fn serve_metrics(listener: TcpListener, registry: Arc<Registry>) {
    let mut scrapers = JoinSet::new();
    loop {
        if scrapers.len() >= MAX_SCRAPERS {
            scrapers.join_next().await;
        }
        match listener.accept().await {
            Ok((stream, _)) => {
                scrapers.spawn(timeout(SCRAPE_TIME, scrape(stream, registry.clone())));
            }
            // Out of file descriptors, most likely, which passes.
            Err(_) => sleep(ACCEPT_PAUSE).await,
        }
    }
}

async fn scrape(stream: TcpStream, registry: Arc<Registry>) -> hyper::Result<()> {
    let service = service_fn(|request| {
        let response = respond(request.method(), request.uri().path(), &registry);
        ready(Ok::<_, Infallible>(response))
    });
    http1::Builder::new()
        .keep_alive(false)
        .max_buf_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .await
}

fn respond(method: &Method, path: &str, registry: &Registry) -> Response<String> {
    let mut response = Response::new(String::new());
    if path != "/metrics" || !matches!(*method, Method::GET | Method::HEAD) {
        *response.status_mut() = StatusCode::NOT_FOUND;
        response.body_mut().push_str("try GET /metrics\n");
    } else if text::encode(response.body_mut(), registry).is_ok() {
        let format = HeaderValue::from_static(OPEN_METRICS);
        response.headers_mut().insert(CONTENT_TYPE, format);
    } else {
        *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
    }
    response
}

/// One label and its value.
pub(crate) type Label = [(&'static str, &'static str); 1];

/// Seconds for each proof, by its kind.
pub(crate) struct ProofTimes(Family<Label, Histogram>);

impl ProofTimes {
    pub(crate) fn new() -> Self {
        Self(Family::new_with_constructor(|| {
            Histogram::new(exponential_buckets(1.0 / 64.0, 2.0, 14))
        }))
    }

    pub(crate) fn observe(&self, kind: Kind, took: Duration) {
        let label = [("kind", kind.name())];
        self.0.get_or_create(&label).observe(took.as_secs_f64());
    }

    pub(crate) fn register(&self, registry: &mut Registry, name: &str, help: &str) {
        registry.register(name, help, self.0.clone());
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn the_endpoint_serves_metrics_and_outlives_bad_requests() {
        let times = ProofTimes::new();
        let mut registry = Registry::with_prefix("sumac");
        times.register(&mut registry, "proof_seconds", "Time");
        times.observe(Kind::Mapper, Duration::from_secs(2));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(serve_metrics(listener, Arc::new(registry)));

        let ask = async |request: &str| {
            let mut stream = TcpStream::connect(address).await.unwrap();
            stream.write_all(request.as_bytes()).await.unwrap();
            let mut answer = String::new();
            stream.read_to_string(&mut answer).await.unwrap();
            answer
        };
        for _ in 0..2 * MAX_SCRAPERS {
            assert!(ask("\0\r\n\r\n").await.starts_with("HTTP/1.1 400"));
        }
        assert!(ask("GET / HTTP/1.1\r\n\r\n").await.contains("404"));
        let page = ask("GET /metrics HTTP/1.1\r\n\r\n").await;
        assert!(page.contains("sumac_proof_seconds_sum{kind=\"mapper\"} 2.0"));
    }
}
