//! Where a service is, and how to talk to it.

use std::net::IpAddr;
use std::time::Duration;
use std::{fmt, io};

use sumac_proto::v1::sumac_client::SumacClient;
use sumac_trace::ServiceId;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Uri};

use crate::error::quoted;
use crate::{Error, advice};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);
const DEFAULT_LIFETIME: u64 = 1 << 17;
const DEFAULT_WINDOW: Duration = Duration::from_secs(300);
const KEEP_ALIVE: Duration = Duration::from_secs(30);
/// The largest answer is a description, with a verifying key for each circuit of each release.
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// A server's address, and the settings for talking to it.
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    pub(crate) url: String,
    ca_pem: Option<Vec<u8>>,
    /// The name that the server's certificate must have, unless that is its host's.
    certified_name: Option<&'static str>,
    token: Option<String>,
    pub(crate) service: Option<ServiceId>,
    pub(crate) timeout: Duration,
    pub(crate) patience: Duration,
    pub(crate) lifetime: u64,
    pub(crate) window: Duration,
}

impl Endpoint {
    /// The server at `https://HOST:PORT` or `http://HOST:PORT`. A bare `HOST:PORT` means TLS,
    /// except on loopback.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            ca_pem: None,
            certified_name: None,
            token: None,
            service: None,
            timeout: DEFAULT_TIMEOUT,
            patience: DEFAULT_PATIENCE,
            lifetime: DEFAULT_LIFETIME,
            window: DEFAULT_WINDOW,
        }
    }

    /// Talks only to the service with this id. Without it, the client takes the server's word for
    /// which service it is, and so for whose receipts count.
    pub fn service(mut self, id: ServiceId) -> Self {
        self.service = Some(id);
        self
    }

    /// Trusts the certificate authorities in this PEM text, in place of the system's.
    pub fn ca_pem(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.ca_pem = Some(pem.into());
        self
    }

    /// Sends this bearer token with each request, query, request for history and update. The other calls
    /// need none, and never show it.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// How long to wait for a connection, or for one answer. The default is 30 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How long to keep sending a request again after the connection is lost. The default is 30
    /// seconds. A service that says it is overloaded is waited for without limit.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    /// How many requests the service may run before one that this client signed expires: from 1 to
    /// 2²⁰, or [`Self::connect`] fails. The default is 2¹⁷.
    pub fn lifetime(mut self, requests: u64) -> Self {
        self.lifetime = requests;
        self
    }

    /// For a method that reads the time: how long after it is signed a request may run, by this
    /// machine's clock. The default is five minutes. Its time may also be up to a minute before then.
    ///
    /// The operator can pick any time in between. [`Client::sign_within`](crate::Client::sign_within)
    /// sets both ends.
    pub fn window(mut self, window: Duration) -> Self {
        self.window = window;
        self
    }

    /// Another server, with the same settings but for the token.
    pub(crate) fn beside(&self, url: &str) -> Self {
        Self {
            url: url.to_owned(),
            token: None,
            ..self.clone()
        }
    }

    /// Another server, with the same settings, that must show this certificate for this name.
    pub(crate) fn pinned(&self, address: &str, certificate: &str, name: &'static str) -> Self {
        Self {
            url: format!("https://{address}"),
            ca_pem: Some(certificate.into()),
            certified_name: Some(name),
            ..self.clone()
        }
    }

    pub(crate) async fn open(&self) -> Result<Connection, Error> {
        let uri = self.uri()?;
        let tls = uri.scheme_str() == Some("https");
        if !tls && self.ca_pem.is_some() {
            return Err(Error::Input(
                "a certificate authority needs an https:// address".into(),
            ));
        }
        if !tls && !is_loopback(&uri) {
            tracing::warn!("without https://, anyone on the way can read requests and tokens");
        }
        let authorization = self.token.as_deref().map(bearer).transpose()?;
        let mut transport = Channel::builder(uri)
            .connect_timeout(self.timeout)
            .http2_keep_alive_interval(KEEP_ALIVE)
            .keep_alive_timeout(self.timeout);
        if tls {
            transport = transport.tls_config(self.tls()?).map_err(|error| {
                Error::Input(format!("cannot set up TLS: {}", root_cause(&error)))
            })?;
        }
        let channel = match tokio::time::timeout(self.timeout, transport.connect()).await {
            Ok(Ok(channel)) => channel,
            // A full server closes a connection even in its handshake. The first call tries again.
            Ok(Err(error)) if was_closed(&error) => transport.connect_lazy(),
            Ok(Err(error)) => return Err(self.unreachable(root_cause(&error))),
            Err(_) => return Err(self.unreachable("timed out")),
        };
        Ok(Connection {
            endpoint: self.clone(),
            channel,
            authorization,
        })
    }

    pub(crate) fn uri(&self) -> Result<Uri, Error> {
        let url = self.url.trim();
        let with_scheme = |scheme| format!("{scheme}://{url}").parse::<Uri>().ok();
        let uri = match with_scheme("http") {
            _ if url.contains("://") => url.parse().ok(),
            Some(uri) if is_loopback(&uri) && self.ca_pem.is_none() => Some(uri),
            _ => with_scheme("https"),
        };
        let usable = |uri: &Uri| {
            let host = uri.host().unwrap_or_default();
            let authority = uri.authority().map_or("", |authority| authority.as_str());
            // `Uri` lets a port that is no number pass, and the connection would go to the default.
            let port_is_sound = authority == host || uri.port().is_some();
            matches!(uri.scheme_str(), Some("http" | "https")) && !host.is_empty() && port_is_sound
        };
        uri.filter(usable).ok_or_else(|| {
            let url = quoted(url);
            Error::Input(format!(
                "{url} is not a server's address; write https://HOST:PORT"
            ))
        })
    }

    fn tls(&self) -> Result<ClientTlsConfig, Error> {
        let Some(pem) = &self.ca_pem else {
            return Ok(ClientTlsConfig::new().with_native_roots());
        };
        if !String::from_utf8_lossy(pem).contains("-----BEGIN CERTIFICATE-----") {
            return Err(Error::Input(
                "the certificate authority is not a PEM certificate".into(),
            ));
        }
        let config = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem));
        Ok(match self.certified_name {
            Some(name) => config.domain_name(name),
            None => config,
        })
    }

    /// The error for a failure of the transport.
    pub(crate) fn unreachable(&self, cause: impl Into<String>) -> Error {
        let (cause, uri) = (cause.into(), self.uri().unwrap_or_default());
        let advice = advice::for_transport(&cause, host(&uri));
        self.unanswered(cause, &advice)
    }

    pub(crate) fn unanswered(&self, cause: impl Into<String>, advice: &str) -> Error {
        Error::Unreachable {
            url: self.url.clone(),
            cause: cause.into(),
            advice: advice.to_owned(),
        }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Endpoint");
        fields
            .field("url", &self.url)
            .field("service", &self.service)
            .finish_non_exhaustive()
    }
}

/// A channel to a server. It connects again by itself when it is next used.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) endpoint: Endpoint,
    pub(crate) channel: Channel,
    authorization: Option<AsciiMetadataValue>,
}

impl Connection {
    pub(crate) fn grpc(&self) -> SumacClient<Channel> {
        SumacClient::new(self.channel.clone()).max_decoding_message_size(MAX_ANSWER_BYTES)
    }

    pub(crate) fn authorized<T>(&self, message: T) -> tonic::Request<T> {
        let mut request = tonic::Request::new(message);
        if let Some(authorization) = &self.authorization {
            request
                .metadata_mut()
                .insert("authorization", authorization.clone());
        }
        request
    }

    /// Gives up on `answer` after the timeout.
    pub(crate) async fn timed<T>(
        &self,
        answer: impl Future<Output = tonic::Result<T>>,
    ) -> tonic::Result<T> {
        let answer = tokio::time::timeout(self.endpoint.timeout, answer).await;
        answer.unwrap_or_else(|_| Err(tonic::Status::deadline_exceeded("timed out")))
    }
}

fn bearer(token: &str) -> Result<AsciiMetadataValue, Error> {
    let mut value = AsciiMetadataValue::try_from(format!("Bearer {}", token.trim()))
        .map_err(|_| Error::Input("a token is one line of printable ASCII".into()))?;
    value.set_sensitive(true);
    Ok(value)
}

fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

fn is_loopback(uri: &Uri) -> bool {
    let host = host(uri);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Whether the other end took a connection and then closed it.
fn was_closed(error: &(dyn std::error::Error + 'static)) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    let kind = error.downcast_ref().map(io::Error::kind);
    matches!(kind, Some(BrokenPipe | ConnectionReset | UnexpectedEof))
        || error.source().is_some_and(was_closed)
}

/// The innermost error says "connection refused" where the outer ones say "transport error".
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_address_means_tls_except_on_loopback() {
        let uri = |url| Endpoint::new(url).uri().map(|uri| uri.to_string());
        assert_eq!(uri("127.0.0.1:1").unwrap(), "http://127.0.0.1:1/");
        assert_eq!(uri("[::1]:1").unwrap(), "http://[::1]:1/");
        assert_eq!(uri("bank.example:1").unwrap(), "https://bank.example:1/");
        for bad in ["", "ftp://localhost", "http://", "a b", "localhost:74500"] {
            assert!(uri(bad).is_err(), "{bad}");
        }
    }
}
