//! What the commands that serve have in common.

use std::fs;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use prometheus_client::registry::Registry;
use sumac_server::{Options, Tls, Tokens};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

const INTERVALS: std::ops::RangeInclusive<f64> = 0.0..=86_400.0;

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
pub(crate) struct TlsArgs {
    /// The server's certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Listen beyond loopback without TLS, so that anyone on the path can read requests and tokens
    #[arg(long, conflicts_with = "tls_cert")]
    insecure_plaintext: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
pub(crate) struct AccessArgs {
    #[command(flatten)]
    tls: TlsArgs,

    #[command(flatten)]
    tokens: TokenArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
pub(crate) struct TokenArgs {
    /// Take requests only with one of the tokens in this file, which has one on each line
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
}

impl TlsArgs {
    /// Reads the files that the flags name.
    pub(crate) fn options(&self, listen: SocketAddr, connections: usize) -> Result<Options> {
        let tls = match (&self.tls_cert, &self.tls_key) {
            (Some(certificates), Some(key)) => {
                Some(Tls::from_pem(&read(certificates)?, &read(key)?))
            }
            _ => None,
        };
        Ok(Options {
            listen,
            tls,
            insecure_plaintext: self.insecure_plaintext,
            connections,
            ..Options::default()
        })
    }
}

impl AccessArgs {
    /// Reads the files that the flags name.
    pub(crate) fn options(&self, listen: SocketAddr, connections: usize) -> Result<Options> {
        let options = self.tls.options(listen, connections)?;
        Ok(Options {
            tokens: self.tokens.read()?,
            ..options
        })
    }
}

impl TokenArgs {
    pub(crate) fn read(&self) -> Result<Option<Tokens>> {
        let tokens = self.tokens.as_deref().map(|path| {
            let tokens = Tokens::parse(&String::from_utf8_lossy(&read(path)?));
            tokens.with_context(|| format!("cannot use {}", path.display()))
        });
        tokens.transpose()
    }
}

#[derive(clap::Args)]
pub(crate) struct Scrapes {
    /// Serve Prometheus metrics at http://HOST:PORT/metrics
    #[arg(long, value_name = "HOST:PORT", value_parser = address)]
    pub(crate) metrics: Option<SocketAddr>,
}

impl Scrapes {
    /// The listener and its address, if there is to be one.
    pub(crate) async fn bind(&self) -> Result<(Option<TcpListener>, Option<SocketAddr>)> {
        let Some(address) = self.metrics else {
            return Ok((None, None));
        };
        let listener = bind_metrics(address).await?;
        let address = listener.local_addr()?;
        Ok((Some(listener), Some(address)))
    }
}

/// The URL of a server that has these options, and listens at `listen`.
pub(crate) fn url(options: &Options, listen: SocketAddr) -> String {
    let scheme = options.tls.as_ref().map_or("http", |_| "https");
    format!("{scheme}://{listen}")
}

/// The first lines that a server prints.
pub(crate) fn listening_text(url: &str, metrics: Option<SocketAddr>) -> String {
    let at = metrics.map(|address| format!("\nmetrics at http://{address}/metrics"));
    format!("listening on {url}{}", at.unwrap_or_default())
}

/// Serves `metrics` for ever, if there is a listener.
pub(crate) async fn serve_metrics<T>(listener: Option<TcpListener>, metrics: Registry) -> T {
    if let Some(listener) = listener {
        sumac_server::metrics::serve(listener, Arc::new(metrics)).await;
    }
    std::future::pending().await
}

/// Serves `metrics` until the `stop` signal comes, or the server has `ended` by itself.
pub(crate) async fn until_stopped(
    stop: impl Future<Output = ()>,
    ended: impl Future<Output = ()>,
    scrapes: Option<TcpListener>,
    metrics: Registry,
) {
    tokio::select! {
        () = stop => {}
        () = ended => {}
        () = serve_metrics(scrapes, metrics) => {}
    }
}

pub(crate) fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; write it as 127.0.0.1:7450"))?;
    found
        .min_by_key(SocketAddr::is_ipv6)
        .ok_or_else(|| "the host has no address".into())
}

/// The seconds from one commit or block to the next.
pub(crate) fn interval(text: &str) -> Result<f64, String> {
    let seconds = text.parse().ok().filter(|it| INTERVALS.contains(it));
    seconds.ok_or_else(|| format!("give from 0 to {} seconds, as in 0.5", INTERVALS.end()))
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) async fn bind_metrics(address: SocketAddr) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    listener.with_context(|| format!("cannot serve metrics on {address}"))
}

/// Ends at SIGTERM or Ctrl-C.
pub(crate) fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
