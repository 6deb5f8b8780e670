//! Three parties on threads, with a tap on their links.

use std::sync::mpsc::{Sender, channel};
use std::{io, thread};

use rand::{Rng, RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::wire::{Message, Wire};
use crate::fault::{Fault, PLANTED};
use crate::link::{ChannelLink, Link, Peer, Step};
use crate::party::Party;
use crate::shared::Shared;

pub(super) fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub(super) fn random_bytes(length: usize, rng: &mut impl RngCore) -> Vec<u8> {
    let mut bytes = vec![0; length];
    rng.fill_bytes(&mut bytes);
    bytes
}

/// The secret, on which each two neighbours must agree.
pub(super) fn reveal([first, second, third]: [&Shared; 3]) -> Vec<u8> {
    let secret = first.join(second);
    assert!(secret == second.join(third) && secret == third.join(first));
    secret
}

/// How three parties are run.
#[derive(Clone, Copy)]
pub(super) struct Trio {
    pub(super) seeds: [u64; 3],
    pub(super) fault: Option<Fault>,
    /// Long runs send too much to keep.
    pub(super) is_tapped: bool,
}

impl Trio {
    pub(super) fn new(fault: Option<Fault>) -> Self {
        Self {
            seeds: [101, 102, 103],
            fault,
            is_tapped: true,
        }
    }

    pub(super) fn run<T: Send>(self, work: impl Fn(Party) -> T + Sync) -> ([T; 3], Wire) {
        let (log, messages) = channel();
        let (work, mut numbers) = (&work, 0..);
        let results = thread::scope(|scope| {
            let threads = ChannelLink::ring().map(|link| {
                let number = numbers.next().unwrap();
                let log = self.is_tapped.then(|| log.clone());
                scope.spawn(move || {
                    PLANTED.set(self.fault);
                    let link = Box::new(Tap {
                        number,
                        link,
                        log,
                        round: 0,
                    });
                    work(Party::join(number, link, rng(self.seeds[number]).r#gen()).unwrap())
                })
            });
            threads.map(|thread| thread.join().unwrap())
        });
        let mut messages: Vec<Message> = messages.try_iter().collect();
        messages.sort_by_key(|message| message.from);
        (results, Wire(messages))
    }

    /// Deals `input`, and reveals what the parties compute from it.
    pub(super) fn compute(
        self,
        input: &[u8],
        work: impl Fn(&mut Party, Shared) -> Shared + Sync,
    ) -> (Vec<u8>, Wire) {
        let shares = Shared::split(input, &mut rng(7));
        let (outputs, wire) = self.run(|mut party| {
            let share = shares[party.number()].clone();
            work(&mut party, share)
        });
        (reveal(outputs.each_ref()), wire)
    }
}

/// Logs what a party sends. Each message carries its round after its bytes.
struct Tap {
    number: usize,
    link: ChannelLink,
    log: Option<Sender<Message>>,
    /// The latest round that this party has heard from.
    round: u32,
}

impl Link for Tap {
    fn send(&mut self, to: Peer, step: Step, bytes: &[u8]) -> io::Result<()> {
        let round = self.round + 1;
        if let Some(log) = &self.log {
            let message = Message {
                from: self.number,
                to: to.of(self.number),
                step,
                round,
                bytes: bytes.to_vec(),
            };
            log.send(message).unwrap();
        }
        self.link
            .send(to, step, &[bytes, &round.to_le_bytes()].concat())
    }

    fn receive(&mut self, from: Peer, step: Step, bytes: &mut [u8]) -> io::Result<()> {
        let mut message = vec![0; bytes.len() + 4];
        self.link.receive(from, step, &mut message)?;
        let (body, round) = message.split_last_chunk().unwrap();
        bytes.copy_from_slice(body);
        self.round = self.round.max(u32::from_le_bytes(*round));
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.link.flush()
    }
}
