//! Making the links of a run. Each party dials the next and is dialled by the previous, and both ends
//! accept only the certificate that the vault's file pins.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use rustls::server::WebPkiClientVerifier;
use rustls::sign::SingleCertAndKey;
use rustls::version::TLS13;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use sumac_client::vault::CERTIFIED_NAME;
use sumac_doram::Peer;
use sumac_server::Diversion;
use sumac_server::limits::PEER_TIMEOUT;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::folder::Folder;
use crate::socket::{TlsLink, Wire};
use crate::{Error, Result};

/// What a party sends before its handshake, and what the other answers once it has accepted it.
const GREETING: u8 = b'V';
/// The most handshakes at once. A further one ends the oldest, so strangers cannot hold all places.
const MAX_HANDSHAKES: usize = 64;
/// The pause between two dials.
const REDIAL: Duration = Duration::from_millis(100);

/// One party's source of links. It must be made, and stay, within a Tokio runtime.
pub struct Links {
    next: Dialler,
    accepted: mpsc::Receiver<Wire>,
    /// The newest connection from the previous party that no run has used.
    previous: Option<Wire>,
    previous_party: usize,
    _accepting: JoinSet<()>,
}

/// What keeps a run from starting.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Missing {
    /// The parties that are not connected.
    pub(crate) parties: Vec<usize>,
    /// One that answers, but with or for another certificate.
    pub(crate) stranger: Option<usize>,
}

struct Dialler {
    party: usize,
    address: String,
    connector: TlsConnector,
}

impl Links {
    /// It also returns where the party's listener must send the connections of parties.
    pub fn new(folder: &Folder) -> Result<(Self, Diversion)> {
        let [previous, next] = Peer::BOTH.map(|peer| peer.of(folder.number()));
        let (server, client) = configs(folder, previous, next)
            .map_err(|error| Error::Invalid(format!("cannot set up TLS: {error}")))?;
        let (sockets, arrivals) = mpsc::channel(MAX_HANDSHAKES);
        let ((wires, accepted), mut accepting) = (mpsc::channel(1), JoinSet::new());
        accepting.spawn(accept_all(previous, server.into(), arrivals, wires));
        let links = Self {
            next: Dialler {
                party: next,
                address: folder.file().parties[next].address.clone(),
                connector: client.into(),
            },
            accepted,
            previous: None,
            previous_party: previous,
            _accepting: accepting,
        };
        let first_byte = GREETING;
        Ok((
            links,
            Diversion {
                first_byte,
                sockets,
            },
        ))
    }

    /// Waits until both peers are connected. Meanwhile it tells `report` what is missing.
    pub async fn gather(&mut self, mut report: impl FnMut(Missing)) -> TlsLink {
        let (mut next, mut last_failure, mut stranger) = (None::<Wire>, String::new(), None);
        loop {
            while let Ok(wire) = self.accepted.try_recv() {
                self.previous = Some(wire);
            }
            for wire in [&mut self.previous, &mut next] {
                wire.take_if(|wire| !wire.is_open());
            }
            match (self.previous.take(), next) {
                (Some(previous), Some(next)) => return TlsLink::new([previous, next]),
                wires => (self.previous, next) = wires,
            }
            let wires = [
                (self.previous_party, &self.previous),
                (self.next.party, &next),
            ];
            let absent = wires.into_iter().filter(|(_, wire)| wire.is_none());
            report(Missing {
                parties: absent.map(|(party, _)| party).collect(),
                stranger,
            });
            if next.is_some() {
                _ = timeout(REDIAL, self.redialled()).await;
                continue;
            }
            match self.next.dial().await {
                Ok(wire) => (next, stranger) = (Some(wire), None),
                Err(error) => {
                    // That is how a failure of TLS itself comes, at either end.
                    stranger =
                        (error.kind() == io::ErrorKind::InvalidData).then_some(self.next.party);
                    let (Dialler { party, address, .. }, error) = (&self.next, error.to_string());
                    if error != last_failure {
                        tracing::info!(party, address, error, "cannot reach a party; trying on");
                        last_failure = error;
                    }
                    sleep(REDIAL).await;
                }
            }
        }
    }

    /// Ends when the previous party connects anew, which shows that it has given up any earlier link.
    pub(crate) async fn redialled(&mut self) {
        match self.accepted.recv().await {
            Some(wire) => self.previous = Some(wire),
            None => std::future::pending().await,
        }
    }
}

impl Dialler {
    async fn dial(&self) -> io::Result<Wire> {
        let handshake = async {
            let mut socket = TcpStream::connect(&self.address).await?;
            socket.set_nodelay(true)?;
            socket.write_u8(GREETING).await?;
            let name = ServerName::try_from(CERTIFIED_NAME).map_err(io::Error::other)?;
            let mut stream = self.connector.connect(name, socket).await?;
            // In TLS 1.3 a client's handshake ends before the server has judged its certificate.
            stream.read_u8().await?;
            let (socket, tls) = stream.into_inner();
            Wire::new(self.party, socket.into_std()?, tls.into())
        };
        timeout(PEER_TIMEOUT, handshake).await?
    }
}

async fn accept_all(
    party: usize,
    acceptor: TlsAcceptor,
    mut arrivals: mpsc::Receiver<std::net::TcpStream>,
    wires: mpsc::Sender<Wire>,
) {
    let (mut handshakes, mut by_age) = (JoinSet::new(), VecDeque::<AbortHandle>::new());
    while let Some(socket) = arrivals.recv().await {
        while handshakes.try_join_next().is_some() {}
        by_age.retain(|handshake| !handshake.is_finished());
        if by_age.len() >= MAX_HANDSHAKES {
            by_age.pop_front().inspect(AbortHandle::abort);
        }
        let (acceptor, wires) = (acceptor.clone(), wires.clone());
        by_age.push_back(handshakes.spawn(async move {
            match timeout(PEER_TIMEOUT, accept(party, acceptor, socket)).await {
                Ok(Ok(wire)) => _ = wires.send(wire).await,
                Ok(Err(error)) => tracing::debug!(%error, "refused a link"),
                Err(_) => {}
            }
        }));
    }
}

async fn accept(
    party: usize,
    acceptor: TlsAcceptor,
    socket: std::net::TcpStream,
) -> io::Result<Wire> {
    let mut socket = TcpStream::from_std(socket)?;
    if socket.read_u8().await? != GREETING {
        return Err(io::Error::other("a client has found no room"));
    }
    let mut stream = acceptor.accept(socket).await?;
    stream.write_u8(GREETING).await?;
    stream.flush().await?;
    let (socket, tls) = stream.into_inner();
    Wire::new(party, socket.into_std()?, tls.into())
}

fn configs(
    folder: &Folder,
    previous: usize,
    next: usize,
) -> Result<(Arc<ServerConfig>, Arc<ClientConfig>), Box<dyn std::error::Error>> {
    let provider = folder.provider.clone();
    let pinned = |party: usize| -> Result<_, Box<dyn std::error::Error>> {
        let mut roots = RootCertStore::empty();
        roots.add(folder.file().parties[party].der()?)?;
        Ok(Arc::new(roots))
    };
    let own = Arc::new(SingleCertAndKey::from(folder.key.clone()));
    let verifier = WebPkiClientVerifier::builder_with_provider(pinned(previous)?, provider.clone());
    let mut server = ServerConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(&[&TLS13])?
        .with_client_cert_verifier(verifier.build()?)
        .with_cert_resolver(own.clone());
    server.send_tls13_tickets = 0;
    let client = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&TLS13])?
        .with_root_certificates(pinned(next)?)
        .with_client_cert_resolver(own);
    Ok((Arc::new(server), Arc::new(client)))
}
