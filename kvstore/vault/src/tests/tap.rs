//! A link that notes what its party sends, and that breaks on cue.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use sumac_doram::{ChannelLink, Link, Peer, Step};

/// The link breaks at a message of `step`, sent or received, after it has let so many pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    pub(super) step: Step,
    pub(super) after: u32,
}

#[derive(Default)]
pub(super) struct Notes {
    /// The party's term of each tag, even if the link broke just then.
    pub(super) tag_terms: Vec<u128>,
    /// What it has sent to the previous party, outside the memory's own steps.
    pub(super) to_previous: Vec<Vec<u8>>,
    pub(super) was_cut: bool,
}

pub(super) struct Tap {
    pub(super) link: ChannelLink,
    pub(super) number: usize,
    pub(super) cut: Option<Cut>,
    pub(super) notes: Arc<Mutex<Notes>>,
}

impl Tap {
    fn pass(&mut self, step: Step) -> io::Result<()> {
        let Some(cut) = self.cut.as_mut().filter(|cut| cut.step == step) else {
            return Ok(());
        };
        if cut.after == 0 {
            self.notes.lock().was_cut = true;
            return Err(io::Error::other("the link was cut"));
        }
        cut.after -= 1;
        Ok(())
    }
}

impl Link for Tap {
    fn send(&mut self, to: Peer, step: Step, bytes: &[u8]) -> io::Result<()> {
        match (step, to, self.number) {
            // The builder sends one term to both holders.
            (Step::Tag, Peer::Next, 0) => {}
            (Step::Tag, ..) => {
                let term = u128::from_le_bytes(bytes.try_into().unwrap());
                self.notes.lock().tag_terms.push(term);
            }
            (Step::Caller, Peer::Previous, _) => self.notes.lock().to_previous.push(bytes.to_vec()),
            _ => {}
        }
        self.pass(step)?;
        // As on a socket, a party misses a peer only when it waits for it. So how far each party gets
        // does not depend on the threads' timing, and a seed replays a failure.
        _ = self.link.send(to, step, bytes);
        Ok(())
    }

    fn receive(&mut self, from: Peer, step: Step, bytes: &mut [u8]) -> io::Result<()> {
        self.pass(step)?;
        self.link.receive(from, step, bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.link.flush()
    }
}
