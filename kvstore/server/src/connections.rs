//! Accepts a bounded number of connections, and can end them all.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::{BoxFuture, Fuse, FusedFuture};
use futures_util::{FutureExt, Stream, stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, Sleep, sleep};
use tokio_util::sync::CancellationToken;
use tonic::transport::server::Connected;

use crate::limits::SILENCE_TIMEOUT;

/// The pause after a failed `accept`, which mostly means that descriptors have run out.
pub(crate) const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The connections of `listener`. One past `limit` is closed at once. Each fails when `hang_up` is
/// cancelled, so that a peer that has stopped reading cannot keep the server from stopping.
pub(crate) fn connections(
    listener: TcpListener,
    limit: usize,
    hang_up: CancellationToken,
) -> impl Stream<Item = io::Result<Connection>> {
    let room = Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)));
    stream::unfold((listener, room, hang_up), async |state| {
        let (listener, room, hang_up) = &state;
        let (socket, permit) = accept(listener, room).await;
        // A token of its own, since each poll locks it.
        let hang_up = hang_up.child_token().cancelled_owned().boxed().fuse();
        Some((
            Ok(Connection {
                socket,
                hang_up,
                silence: Box::pin(sleep(SILENCE_TIMEOUT)),
                _permit: permit,
            }),
            state,
        ))
    })
}

async fn accept(
    listener: &TcpListener,
    room: &Arc<Semaphore>,
) -> (TcpStream, OwnedSemaphorePermit) {
    loop {
        match listener.accept().await {
            Ok((socket, peer)) => match room.clone().try_acquire_owned() {
                Ok(permit) => {
                    // Only slower if it fails.
                    _ = socket.set_nodelay(true);
                    return (socket, permit);
                }
                Err(_) => tracing::debug!(%peer, "too many connections: closed a new one"),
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
    _permit: OwnedSemaphorePermit,
}

impl Connection {
    fn socket(&mut self, cx: &mut Context<'_>) -> io::Result<Pin<&mut TcpStream>> {
        if self.hang_up.is_terminated() || self.hang_up.poll_unpin(cx).is_ready() {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        Ok(Pin::new(&mut self.socket))
    }
}

impl Connected for Connection {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = self.socket(cx)?.poll_read(cx, buffer);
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
