//! Accepts a bounded number of connections, and can end them all.

use std::io;
use std::os::fd::AsFd;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::{BoxFuture, Fuse, FusedFuture};
use futures_util::{FutureExt, Stream, stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::{Instant, Sleep, sleep};
use tokio_util::sync::CancellationToken;
use tonic::transport::server::Connected;

use crate::limits::SILENCE_TIMEOUT;
use crate::peers::{Peer, Peers};

/// The pause after a failed `accept`, which mostly means that descriptors have run out.
pub(crate) const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// How many sockets may be open beyond the limit, while those that have given way are being closed.
const MAX_CLOSING: usize = 16;

/// Where the connections of another protocol go, which is known by its first byte.
#[derive(Clone)]
pub struct Diversion {
    /// A byte that neither TLS nor HTTP starts with. It is left unread.
    pub first_byte: u8,
    /// Takes the sockets, which do not block. One that finds it full is closed.
    ///
    /// It also gets those that the server has no room for, whatever they start with, so that the
    /// server's clients cannot shut the other protocol out.
    pub sockets: mpsc::Sender<std::net::TcpStream>,
}

/// The connections of `listener`. One past `limit` takes a stranger's place, or is closed at once.
/// Each fails when `hang_up` is cancelled, so that a peer that has stopped reading cannot keep the
/// server from stopping.
pub(crate) fn connections(
    listener: TcpListener,
    limit: usize,
    diversion: Option<Diversion>,
    hang_up: CancellationToken,
) -> impl Stream<Item = io::Result<Connection>> {
    let sockets = limit.saturating_add(MAX_CLOSING);
    let sockets = Arc::new(Semaphore::new(sockets.min(Semaphore::MAX_PERMITS)));
    let state = (listener, sockets, Peers::new(limit, hang_up), diversion);
    stream::unfold(state, async |(listener, sockets, mut peers, diversion)| {
        let permit = sockets.clone().acquire_owned().await.ok()?;
        let (socket, peer) = accept(&listener, &mut peers, diversion.as_ref()).await;
        let connection = Connection {
            socket,
            hang_up: peer.hang_up.clone().cancelled_owned().boxed().fuse(),
            silence: Box::pin(sleep(SILENCE_TIMEOUT)),
            peer,
            diversion: diversion.clone(),
            _permit: permit,
        };
        Some((Ok(connection), (listener, sockets, peers, diversion)))
    })
}

async fn accept(
    listener: &TcpListener,
    peers: &mut Peers,
    diversion: Option<&Diversion>,
) -> (TcpStream, Arc<Peer>) {
    loop {
        match listener.accept().await {
            Ok((socket, address)) => match peers.admit(address.ip()) {
                Some(peer) => {
                    // Only slower if it fails.
                    _ = socket.set_nodelay(true);
                    return (socket, peer);
                }
                None => {
                    tracing::debug!(peer = %address, "too many connections: refused a new one");
                    if let (Some(diversion), Ok(socket)) = (diversion, socket.into_std()) {
                        _ = diversion.sockets.try_send(socket);
                    }
                }
            },
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

pub(crate) struct Connection {
    socket: TcpStream,
    hang_up: Fuse<BoxFuture<'static, ()>>,
    /// HTTP/2's pings start only after its handshake, which has no time limit of its own.
    silence: Pin<Box<Sleep>>,
    peer: Arc<Peer>,
    /// Until the first byte has been seen.
    diversion: Option<Diversion>,
    _permit: OwnedSemaphorePermit,
}

impl Connection {
    fn socket(&mut self, cx: &mut Context<'_>) -> io::Result<Pin<&mut TcpStream>> {
        if self.hang_up.is_terminated() || self.hang_up.poll_unpin(cx).is_ready() {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        Ok(Pin::new(&mut self.socket))
    }

    /// Reads, unless the connection is for the diversion: then it ends here, and goes on there.
    fn read(&mut self, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.diversion.is_some() {
            let mut first = [0];
            ready!(
                self.socket(cx)?
                    .poll_peek(cx, &mut ReadBuf::new(&mut first))
            )?;
            if let Some(diversion) = self.diversion.take().filter(|it| [it.first_byte] == first) {
                let socket = self.socket.as_fd().try_clone_to_owned()?;
                _ = diversion.sockets.try_send(socket.into());
                self.peer.hang_up.cancel();
            }
        }
        self.socket(cx)?.poll_read(cx, buffer)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.peer.hang_up.cancel();
    }
}

impl Connected for Connection {
    type ConnectInfo = Arc<Peer>;

    fn connect_info(&self) -> Arc<Peer> {
        self.peer.clone()
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = self.read(cx, buffer);
        if read.is_ready() {
            self.silence
                .as_mut()
                .reset(Instant::now() + SILENCE_TIMEOUT);
        } else if self.silence.poll_unpin(cx).is_ready() {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        read
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.socket(cx)?.poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket(cx)?.poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket(cx)?.poll_shutdown(cx)
    }
}
