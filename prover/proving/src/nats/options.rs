//! How to reach NATS, and the names that a service uses there.

use std::fs::File;
use std::io::Read;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_nats::{Client, ConnectOptions, Event, ServerAddr};
use tracing::{info, warn};
use zeroize::Zeroizing;

use super::NatsError;

const MAX_NAMESPACE: usize = 32;
const MAX_CREDENTIALS_BYTES: u64 = 64 << 10;
/// A server that vanished without closing the connection is noticed after three of these.
const PING: Duration = Duration::from_secs(5);
const REQUEST_TIME: Duration = Duration::from_secs(3);

/// How to reach a NATS server or cluster.
#[derive(Clone)]
pub struct NatsOptions {
    /// One address, or several with commas between: `nats://host:port` or `tls://host:port`.
    pub url: String,
    /// Keeps services that share a NATS server apart.
    pub namespace: String,
    /// A file with a `.creds` bundle, an NKey seed, `user:password` or a token.
    pub credentials: Option<PathBuf>,
    /// The authority that signed the server's certificate, if the system does not know it.
    pub authority: Option<PathBuf>,
    /// A client certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// Lets jobs, which hold private data, leave this machine without TLS.
    pub insecure_plaintext: bool,
}

impl NatsOptions {
    /// The namespace of a service that names none.
    pub const DEFAULT_NAMESPACE: &str = "default";

    /// No credentials, and the default namespace.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            namespace: Self::DEFAULT_NAMESPACE.into(),
            credentials: None,
            authority: None,
            identity: None,
            insecure_plaintext: false,
        }
    }

    /// Fails if the first attempt does, so that a typing error shows at once. After that the
    /// client reconnects for ever.
    pub(super) async fn connect(&self, name: &str) -> Result<Client, NatsError> {
        let servers = self.servers()?;
        let mut options = ConnectOptions::new()
            .name(name)
            .ping_interval(PING)
            .request_timeout(Some(REQUEST_TIME))
            .event_callback(|event| async move { log(&event) });
        if self.needs_tls(&servers) {
            options = options.require_tls(true);
        } else if !self.insecure_plaintext {
            // A server on loopback may advertise peers that are not.
            options = options.ignore_discovered_servers();
        }
        if let Some(authority) = &self.authority {
            options = options.add_root_certificates(authority.clone());
        }
        if let Some((certificate, key)) = &self.identity {
            options = options.add_client_certificate(certificate.clone(), key.clone());
        }
        if let Some(path) = &self.credentials {
            options = with_credentials(options, path)?;
        }
        let connected = options.connect(servers).await;
        connected.map_err(|error| NatsError::Connect {
            url: self.url.clone(),
            cause: error.to_string(),
        })
    }

    fn servers(&self) -> Result<Vec<ServerAddr>, NatsError> {
        // Checked first, so that no later error can quote a password.
        if self.url.contains('@') {
            return Err(NatsError::CredentialsInUrl);
        }
        let parse = |url: &str| {
            url.trim().parse().map_err(|_| NatsError::Url {
                url: self.url.clone(),
            })
        };
        self.url.split(',').map(parse).collect()
    }

    fn needs_tls(&self, servers: &[ServerAddr]) -> bool {
        let asked = self.authority.is_some()
            || self.identity.is_some()
            || servers.iter().any(ServerAddr::tls_required);
        asked || !(self.insecure_plaintext || servers.iter().all(is_loopback))
    }
}

fn is_loopback(server: &ServerAddr) -> bool {
    let host = server.host().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

fn with_credentials(options: ConnectOptions, path: &Path) -> Result<ConnectOptions, NatsError> {
    let unusable = |cause: String| NatsError::Credentials {
        path: path.to_owned(),
        cause,
    };
    let mut text = Zeroizing::new(String::new());
    File::open(path)
        .and_then(|file| file.take(MAX_CREDENTIALS_BYTES).read_to_string(&mut text))
        .map_err(|error| unusable(error.to_string()))?;
    let secret = text.trim();
    if secret.contains("NATS USER JWT") {
        let parsed = options.credentials(&text);
        parsed.map_err(|_| unusable("it is not a whole .creds file".into()))
    } else if secret.is_empty() || secret.contains('\n') {
        Err(unusable("it must hold exactly one line".into()))
    } else if let Some((user, password)) = secret.split_once(':') {
        Ok(options.user_and_password(user.into(), password.into()))
    } else if is_user_seed(secret) {
        Ok(options.nkey(secret.into()))
    } else {
        Ok(options.token(secret.into()))
    }
}

fn is_user_seed(secret: &str) -> bool {
    const SEED_LENGTH: usize = 58;
    secret.starts_with("SU") && secret.len() == SEED_LENGTH
}

fn log(event: &Event) {
    match event {
        Event::Connected => info!("connected to NATS"),
        Event::Disconnected => warn!("lost the connection to NATS; reconnecting"),
        Event::ServerError(_) | Event::SlowConsumer(_) => warn!(%event, "trouble with NATS"),
        _ => {}
    }
}

/// The subjects, stream and consumer of one service.
#[derive(Clone)]
pub(super) struct Names {
    pub(super) stream: String,
    /// Named after the keys, so that a worker with other keys finds no jobs at all.
    pub(super) consumer: String,
    pub(super) jobs: String,
    pub(super) results: String,
    pub(super) heartbeats: String,
}

impl Names {
    pub(super) fn new(namespace: &str, fingerprint: &[u8; 32]) -> Result<Self, NatsError> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        if !(1..=MAX_NAMESPACE).contains(&namespace.len()) || !namespace.chars().all(allowed) {
            return Err(NatsError::Namespace {
                most: MAX_NAMESPACE,
            });
        }
        Ok(Self {
            stream: format!("sumac-{namespace}"),
            consumer: format!("keys-{}", hex::encode(&fingerprint[..8])),
            jobs: format!("sumac.{namespace}.jobs"),
            results: format!("sumac.{namespace}.results"),
            heartbeats: format!("sumac.{namespace}.heartbeats"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs_tls(options: &NatsOptions) -> bool {
        options.needs_tls(&options.servers().unwrap())
    }

    #[test]
    fn jobs_leave_the_machine_only_under_tls_unless_told_otherwise() {
        for local in ["127.0.0.1:4222", "nats://localhost", "nats://[::1]:4222"] {
            assert!(!needs_tls(&NatsOptions::new(local)), "{local}");
        }
        for url in ["nats://nats.invalid", "localhost, nats.invalid"] {
            let mut options = NatsOptions::new(url);
            assert!(needs_tls(&options), "{url}");
            options.insecure_plaintext = true;
            assert!(!needs_tls(&options), "{url}");
        }
        let mut options = NatsOptions::new("tls://localhost");
        options.insecure_plaintext = true;
        assert!(needs_tls(&options));
    }

    #[test]
    fn a_password_in_the_address_is_refused_and_not_repeated() {
        let options = NatsOptions::new("nats://ann:hunter2@localhost");
        let message = options.servers().unwrap_err().to_string();
        assert!(message.contains("--nats-credentials") && !message.contains("hunter2"));
    }

    #[test]
    fn a_namespace_cannot_hold_a_wildcard() {
        for namespace in ["", "a.b", "*", ">", "a b", &"x".repeat(33)] {
            assert!(Names::new(namespace, &[0; 32]).is_err(), "{namespace}");
        }
        assert!(Names::new("bank_7-eu", &[0; 32]).is_ok());
    }
}
