//! Counts the bytes of one TCP connection, on loopback.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};

/// Passes one connection on to a server.
pub(crate) struct Relay {
    pub(crate) address: SocketAddr,
    moved: JoinHandle<io::Result<u64>>,
}

impl Relay {
    pub(crate) fn to(server: SocketAddr) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        Ok(Self {
            address: listener.local_addr()?,
            moved: thread::spawn(move || {
                let (client, server) = (listener.accept()?.0, TcpStream::connect(server)?);
                Ok(thread::scope(|scope| {
                    let up = scope.spawn(|| pass(&client, &server));
                    pass(&server, &client) + up.join().unwrap_or(0)
                }))
            }),
        })
    }

    /// The bytes in both directions, once the connection has ended.
    pub(crate) fn bytes(self) -> Result<u64> {
        let moved = self.moved.join();
        Ok(moved.map_err(|_| anyhow!("the relay has failed"))??)
    }
}

/// A reset ends a connection as a close does, so the count must outlive the error.
fn pass(from: &TcpStream, mut to: &TcpStream) -> u64 {
    let mut counted = io::Read::take(from, u64::MAX);
    _ = io::copy(&mut counted, &mut to);
    _ = to.shutdown(Shutdown::Both);
    u64::MAX - counted.limit()
}
