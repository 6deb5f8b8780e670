//! The endpoint that Prometheus scrapes, and the metrics that are read at each scrape.

use std::convert::Infallible;
use std::fmt;
use std::future::ready;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;
use rustix::time::{ClockId, clock_gettime};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::connections::ACCEPT_PAUSE;
use crate::limits::MAX_HEADER_BYTES;

const MAX_SCRAPERS: usize = 16;
const SCRAPE_TIME: Duration = Duration::from_secs(10);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Answers `GET /metrics` until it is dropped.
pub async fn serve(listener: TcpListener, registry: Arc<Registry>) {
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
        .max_buf_size(MAX_HEADER_BYTES as usize)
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

/// A gauge's name, help text and value.
pub type Reading = (&'static str, &'static str, u64);

/// Gives what a function reads at each scrape, and the CPU time of the process.
pub struct Gauges<F>(pub F);

/// The metrics of a server that has only what `read` gives, with `prefix` before each name.
pub fn gauges(prefix: &str, read: impl Fn() -> Vec<Reading> + Send + Sync + 'static) -> Registry {
    let mut metrics = Registry::with_prefix(prefix);
    metrics.register_collector(Box::new(Gauges(read)));
    metrics
}

impl<F: Fn() -> Vec<Reading> + Send + Sync + 'static> Collector for Gauges<F> {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        for (name, help, value) in self.0() {
            let gauge = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
            ConstGauge::new(value).encode(gauge)?;
        }
        let help = "CPU time of the whole process.";
        let process =
            out.encode_descriptor("process_cpu_seconds", help, None, MetricType::Counter)?;
        ConstCounter::new(cpu_time(ClockId::ProcessCPUTime).as_secs_f64()).encode(process)
    }
}

impl<F> fmt::Debug for Gauges<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Gauges")
    }
}

/// The room left where `folder` lies, unless the system does not say.
pub fn disk_free(folder: &Path) -> Option<Reading> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    Some((
        "disk_free_bytes",
        "Room left on the service's file system.",
        free,
    ))
}

/// The CPU time that this thread has used.
pub fn thread_cpu_time() -> Duration {
    cpu_time(ClockId::ThreadCPUTime)
}

fn cpu_time(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn the_endpoint_serves_metrics_and_outlives_bad_requests() {
        let mut registry = Registry::with_prefix("sumac");
        registry.register_collector(Box::new(Gauges(|| vec![("backlog", "Waiting.", 2)])));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(serve(listener, Arc::new(registry)));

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
        assert!(page.contains("sumac_backlog 2\n"));
        assert!(page.contains("sumac_process_cpu_seconds_total "));
    }
}
