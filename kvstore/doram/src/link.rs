//! What carries a party's messages.

use std::io;
use std::sync::mpsc::{Receiver, Sender, channel};

/// One of the other two parties. They stand in a ring: 0, 1, 2, and 0 again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Peer {
    /// Party i − 1.
    Previous,
    /// Party i + 1.
    Next,
}

impl Peer {
    /// Both, in the order of their values as numbers.
    pub const BOTH: [Self; 2] = [Self::Previous, Self::Next];

    /// The number of this peer of `party`.
    pub fn of(self, party: usize) -> usize {
        (party + 2 - self as usize) % 3
    }
}

/// What a message is for. Both ends know it, so it need not be sent: it is there for measurements
/// and tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    /// The seeds of a run.
    Seeds,
    /// What the library's caller sends or computes.
    Caller,
    /// An access enciphers its address under each table's key.
    Encipher,
    /// An access searches the cache.
    Search,
    /// A query opens its tag to the holders.
    Tag,
    /// The builder deals what the holders compare with.
    Deal,
    /// The holders compare the tag with its slots.
    Compare,
    /// The holders reshare the matches and their positions.
    Matches,
    /// A query opens its position to the holders.
    Position,
    /// A holder tells the builder which record is taken.
    Taken,
    /// An access selects the old value or the new.
    Write,
    /// A build gives the dummies their addresses.
    Rename,
    /// A build expands its key, and enciphers every address.
    EncipherAll,
    /// A shuffle.
    Shuffle,
    /// A build opens all tags to the builder.
    Tags,
    /// The builder shares the cuckoo table.
    Slots,
    /// The stash's positions.
    Stash,
    /// A cleansing counts, and computes the keep bits.
    Count,
    /// A cleansing opens the new size.
    Size,
    /// A cleansing opens the shuffled keep bits.
    Keep,
}

/// A party's private and authenticated connections to the other two.
///
/// The receiver always knows a message's length. Two parties may send long messages to each other at
/// once, so a link must take in what arrives while it sends.
pub trait Link: Send {
    /// Sends a message. It may be held back until this party has to wait, or flushes.
    fn send(&mut self, to: Peer, step: Step, bytes: &[u8]) -> io::Result<()>;

    /// Fills `bytes` with the next message.
    fn receive(&mut self, from: Peer, step: Step, bytes: &mut [u8]) -> io::Result<()>;

    /// Sends all that was held back.
    fn flush(&mut self) -> io::Result<()>;
}

type Message = (Step, Vec<u8>);

/// A link between three threads of one process. It fails on a message of another step or length than
/// is expected.
#[derive(Debug)]
pub struct ChannelLink {
    senders: [Sender<Message>; 2],
    receivers: [Receiver<Message>; 2],
}

impl ChannelLink {
    /// The links of parties 0, 1 and 2.
    pub fn ring() -> [Self; 3] {
        let [(to_2_from_0, at_2_from_0), (to_0_from_1, at_0_from_1)] = [channel(), channel()];
        let [(to_1_from_2, at_1_from_2), (to_1_from_0, at_1_from_0)] = [channel(), channel()];
        let [(to_2_from_1, at_2_from_1), (to_0_from_2, at_0_from_2)] = [channel(), channel()];
        let link = |senders, receivers| Self { senders, receivers };
        [
            link([to_2_from_0, to_1_from_0], [at_0_from_2, at_0_from_1]),
            link([to_0_from_1, to_2_from_1], [at_1_from_0, at_1_from_2]),
            link([to_1_from_2, to_0_from_2], [at_2_from_1, at_2_from_0]),
        ]
    }
}

impl Link for ChannelLink {
    fn send(&mut self, to: Peer, step: Step, bytes: &[u8]) -> io::Result<()> {
        let sent = self.senders[to as usize].send((step, bytes.to_vec()));
        sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn receive(&mut self, from: Peer, step: Step, bytes: &mut [u8]) -> io::Result<()> {
        let received = self.receivers[from as usize].recv();
        let (found, message) = received.map_err(|_| io::ErrorKind::UnexpectedEof)?;
        let (expected, got) = ((step, bytes.len()), (found, message.len()));
        if expected != got {
            return Err(io::Error::other(format!(
                "expected the message {expected:?}, and got {got:?}"
            )));
        }
        bytes.copy_from_slice(&message);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
