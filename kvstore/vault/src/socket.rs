//! A party's link over two TLS connections, on blocking sockets.
//!
//! A packet costs far more than a round's arithmetic. So small messages are held back until the party
//! has to wait, and one that finds its peer's message already there sends two rounds in one packet.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use sumac_doram::{Link, Peer, Step};

use crate::polling::{self, Polling};

/// How long a peer may keep this party waiting. It is above the longest step of the largest cleansing.
const SILENCE: Duration = Duration::from_secs(120);
/// How long a party waits for one peer alone. Then it reads from the other too, which may be unable to
/// go on to what the first is waiting for.
const PATIENCE: Duration = Duration::from_millis(100);
/// So many bytes are worth a packet of their own.
const EAGER_BYTES: usize = 16 << 10;
/// The most that is encrypted, or read from a socket, at a time.
const CHUNK_BYTES: usize = 128 << 10;

/// The connections to both peers. Dropping it closes them.
pub struct TlsLink {
    wires: [Wire; 2],
    scratch: Vec<u8>,
    polling: Polling,
}

/// One connection whose handshake is done.
pub(crate) struct Wire {
    party: usize,
    socket: Arc<TcpStream>,
    tls: rustls::Connection,
    /// Messages that are held back.
    held: Vec<u8>,
    /// Ciphertext that the socket has yet to take.
    unsent: VecDeque<u8>,
    /// Plaintext that has arrived.
    inbox: VecDeque<u8>,
    has_ended: bool,
}

/// Ends a link from another thread when it is dropped, so that nothing waits on it any longer.
pub(crate) struct HangUp([Arc<TcpStream>; 2]);

impl TlsLink {
    /// The wires to the previous party and to the next.
    pub(crate) fn new(wires: [Wire; 2]) -> Self {
        Self {
            wires,
            scratch: vec![0; CHUNK_BYTES],
            polling: Polling::new(Instant::now()),
        }
    }

    pub(crate) fn hang_up(&self) -> HangUp {
        HangUp(self.wires.each_ref().map(|wire| wire.socket.clone()))
    }

    /// Tries for a moment to read from a wire, if that pays. It says whether anything came.
    fn poll(&mut self, awaited: usize) -> io::Result<bool> {
        let start = Instant::now();
        while self.polling.pays(start) {
            thread::yield_now();
            let has_come = self.wires[awaited].read(&mut self.scratch, RecvFlags::DONTWAIT)?;
            let now = Instant::now();
            if has_come || now - start >= polling::LIMIT {
                self.polling.note(now - start, now);
                return Ok(has_come);
            }
        }
        Ok(false)
    }

    /// Waits until something comes on a wire.
    fn sleep_on(&mut self, awaited: usize) -> io::Result<()> {
        if !self.wires[awaited].read(&mut self.scratch, RecvFlags::empty())? {
            while self.wires[awaited].inbox.is_empty() && !self.wires[awaited].has_ended {
                self.await_either(awaited)?;
            }
        }
        Ok(())
    }

    /// Waits until either socket takes more or gives more, and reads what has come. The peer on the wire
    /// `awaited` is blamed if neither does.
    fn await_either(&mut self, awaited: usize) -> io::Result<()> {
        let mut sockets = self.wires.each_ref().map(|wire| {
            let mut events = PollFlags::empty();
            events.set(PollFlags::IN, !wire.has_ended);
            events.set(PollFlags::OUT, !wire.unsent.is_empty());
            PollFd::new(&*wire.socket, events)
        });
        let timeout = Timespec::try_from(SILENCE).map_err(io::Error::other)?;
        if rustix::io::retry_on_intr(|| poll(&mut sockets, Some(&timeout)))? == 0 {
            return Err(self.wires[awaited].lost("it has fallen silent"));
        }
        let events = sockets.map(|socket| socket.revents());
        for (wire, events) in self.wires.iter_mut().zip(events) {
            if events.intersects(PollFlags::ERR | PollFlags::HUP) {
                return Err(wire.lost("it has hung up"));
            } else if events.contains(PollFlags::IN) {
                wire.read(&mut self.scratch, RecvFlags::DONTWAIT)?;
            }
        }
        Ok(())
    }
}

impl Link for TlsLink {
    fn send(&mut self, to: Peer, _: Step, bytes: &[u8]) -> io::Result<()> {
        for chunk in bytes.chunks(CHUNK_BYTES) {
            let held = &mut self.wires[to as usize].held;
            held.extend_from_slice(chunk);
            if held.len().max(bytes.len()) >= EAGER_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn receive(&mut self, from: Peer, _: Step, mut bytes: &mut [u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let holds_back = self.wires.iter().any(|wire| !wire.held.is_empty());
            let wire = &mut self.wires[from as usize];
            if !wire.inbox.is_empty() {
                let count = wire.inbox.read(bytes)?;
                bytes = &mut bytes[count..];
            } else if wire.has_ended {
                return Err(wire.lost("it has hung up"));
            } else if holds_back {
                if !wire.read(&mut self.scratch, RecvFlags::DONTWAIT)? {
                    self.flush()?;
                }
            } else if bytes.len() >= EAGER_BYTES || !self.poll(from as usize)? {
                self.sleep_on(from as usize)?;
            }
        }
        let inbox = &mut self.wires[from as usize].inbox;
        if inbox.is_empty() {
            inbox.shrink_to(4 * CHUNK_BYTES);
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        loop {
            self.wires.iter_mut().try_for_each(Wire::write)?;
            match self.wires.iter().position(|wire| !wire.unsent.is_empty()) {
                Some(blocked) => self.await_either(blocked)?,
                None => return Ok(()),
            }
        }
    }
}

impl Wire {
    /// The connection to the party with this number.
    pub(crate) fn new(
        party: usize,
        socket: TcpStream,
        mut tls: rustls::Connection,
    ) -> io::Result<Self> {
        socket.set_nonblocking(false)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        tls.set_buffer_limit(None);
        let mut wire = Self {
            party,
            socket: Arc::new(socket),
            tls,
            held: Vec::new(),
            unsent: VecDeque::new(),
            inbox: VecDeque::new(),
            has_ended: false,
        };
        // The first message may have come with the end of the handshake.
        wire.decrypt()?;
        Ok(wire)
    }

    /// Whether the peer still has its end open. It does not wait.
    pub(crate) fn is_open(&mut self) -> bool {
        let mut scratch = [0; 1024];
        self.read(&mut scratch, RecvFlags::DONTWAIT).is_ok() && !self.has_ended
    }

    /// Encrypts what is held back, and sends as much as the socket takes at once.
    fn write(&mut self) -> io::Result<()> {
        if !self.held.is_empty() {
            self.tls.writer().write_all(&self.held)?;
            self.held.clear();
        }
        while self.tls.wants_write() {
            self.tls.write_tls(&mut self.unsent)?;
        }
        while !self.unsent.is_empty() {
            match send(
                &*self.socket,
                self.unsent.as_slices().0,
                SendFlags::DONTWAIT,
            ) {
                Ok(count) => self.unsent.consume(count),
                Err(Errno::AGAIN | Errno::INTR) => break,
                Err(error) => return Err(self.lost(error)),
            }
        }
        Ok(())
    }

    /// Reads from the socket once. It gives `false` if nothing has come.
    fn read(&mut self, scratch: &mut [u8], flags: RecvFlags) -> io::Result<bool> {
        let count = match rustix::io::retry_on_intr(|| recv(&*self.socket, &mut *scratch, flags)) {
            Ok((count, _)) => count,
            Err(Errno::AGAIN) => return Ok(false),
            Err(error) => return Err(self.lost(error)),
        };
        self.has_ended |= count == 0;
        let mut ciphertext = &scratch[..count];
        while !ciphertext.is_empty() && !self.has_ended {
            self.has_ended = self.tls.read_tls(&mut ciphertext)? == 0;
            self.decrypt()?;
        }
        Ok(true)
    }

    fn decrypt(&mut self) -> io::Result<()> {
        let state = (self.tls.process_new_packets()).map_err(|error| self.lost(error))?;
        let (mut left, mut reader) = (state.plaintext_bytes_to_read(), self.tls.reader());
        while left > 0 {
            let plaintext = reader.fill_buf()?;
            let count = plaintext.len();
            self.inbox.extend(plaintext);
            reader.consume(count);
            left -= count;
        }
        Ok(())
    }

    fn lost(&self, cause: impl std::fmt::Display) -> io::Error {
        io::Error::other(format!("lost the link to party {}: {cause}", self.party))
    }
}

impl Drop for HangUp {
    fn drop(&mut self) {
        for socket in &self.0 {
            // It fails only if the connection has ended already.
            _ = socket.shutdown(Shutdown::Both);
        }
    }
}
