//! One of the three parties: its link, its seeds, and the steps that take one round (clauses O1 to O3).

use rand::{Rng, RngCore, SeedableRng};
use rand_chacha::ChaCha20Rng;

use crate::error::{Error, Result};
use crate::fault::{Fault, planted};
use crate::link::{Link, Peer, Step};
use crate::shared::{Shared, xor};

/// Masks are drawn this many bytes at a time.
const MASK_BYTES: usize = 256;

/// A party's number: 0 builds the tables, and 1 and 2 hold them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Role(pub(crate) usize);

impl Role {
    pub(crate) const BUILDER: Self = Self(0);
    pub(crate) const FIRST_HOLDER: Self = Self(1);
    pub(crate) const SECOND_HOLDER: Self = Self(2);

    /// What another party is to this one.
    pub(crate) fn peer(self, other: Self) -> Peer {
        match Peer::Next.of(self.0) == other.0 {
            true => Peer::Next,
            false => Peer::Previous,
        }
    }

    /// The share s₀, if this party has it. A public value is XORed into that one alone.
    pub(crate) fn public_share(self, secret: &mut Shared) -> Option<&mut [u8]> {
        match self.0 {
            0 => Some(&mut secret.0[0]),
            2 => Some(&mut secret.0[1]),
            _ => None,
        }
    }

    /// XORs a public byte into every byte of a secret.
    pub(crate) fn flip(self, mut secret: Shared, bits: u8) -> Shared {
        let share = self.public_share(&mut secret).unwrap_or_default();
        share.iter_mut().for_each(|byte| *byte ^= bits);
        secret
    }
}

/// One of the three parties, for the length of one run.
pub struct Party {
    pub(crate) role: Role,
    link: Box<dyn Link>,
    /// A stream in common with each peer. Both must draw the same lengths in the same order.
    common: [ChaCha20Rng; 2],
    /// A stream that no other party knows.
    pub(crate) private: ChaCha20Rng,
}

impl Party {
    /// Starts a run as party 0, 1 or 2. `seed` is all its randomness: it must be secret, and never
    /// used again.
    pub fn join(number: usize, mut link: Box<dyn Link>, seed: [u8; 32]) -> Result<Self> {
        if number > 2 {
            return Err(Error::Invalid("the parties are 0, 1 and 2"));
        }
        let mut private = ChaCha20Rng::from_seed(seed);
        let mut seeds: [[u8; 32]; 2] = private.r#gen();
        for (peer, seed) in Peer::BOTH.into_iter().zip(&seeds) {
            link.send(peer, Step::Seeds, seed)?;
        }
        for (peer, seed) in Peer::BOTH.into_iter().zip(&mut seeds) {
            let mut theirs = [0; 32];
            link.receive(peer, Step::Seeds, &mut theirs)?;
            xor(seed, &theirs);
        }
        Ok(Self {
            role: Role(number),
            link,
            common: seeds.map(ChaCha20Rng::from_seed),
            private,
        })
    }

    /// 0, 1 or 2.
    pub fn number(&self) -> usize {
        self.role.0
    }

    /// Sends bytes in the clear.
    pub fn tell(&mut self, to: Peer, bytes: &[u8]) -> Result<()> {
        self.send(to, Step::Caller, bytes)
    }

    /// Receives what a peer [tells](Self::tell).
    pub fn hear(&mut self, from: Peer, length: usize) -> Result<Vec<u8>> {
        self.receive(from, Step::Caller, length)
    }

    /// Sends what the link has held back. Call it before waiting for anything but a peer.
    pub fn flush(&mut self) -> Result<()> {
        Ok(self.link.flush()?)
    }

    /// Shares the XOR of three inputs, one from each party, in one round.
    pub fn input(&mut self, part: Vec<u8>) -> Result<Shared> {
        self.replicate(Step::Caller, part)
    }

    /// This party's part of a secret. The three parts XOR to it, and are otherwise random.
    pub fn output(&mut self, secret: &Shared) -> Vec<u8> {
        let mut part = secret.0[0].clone();
        self.mask(&mut part);
        part
    }

    /// The AND of two secrets of one length, in one round.
    pub fn and(&mut self, first: &Shared, second: &Shared) -> Result<Shared> {
        self.replicate(Step::Caller, first.and_term(second))
    }

    /// A secret with every bit inverted.
    pub fn not(&self, secret: Shared) -> Shared {
        self.role.flip(secret, u8::MAX)
    }

    /// A random secret that no party knows.
    pub(crate) fn random(&mut self, length: usize) -> Shared {
        Shared(Peer::BOTH.map(|peer| self.draw(peer, length)))
    }

    pub(crate) fn send(&mut self, to: Peer, step: Step, bytes: &[u8]) -> Result<()> {
        Ok(self.link.send(to, step, bytes)?)
    }

    pub(crate) fn receive(&mut self, from: Peer, step: Step, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.link.receive(from, step, &mut bytes)?;
        Ok(bytes)
    }

    /// Sends `bytes` to a peer that does the same, and gives the XOR of both.
    pub(crate) fn exchange(&mut self, with: Peer, step: Step, bytes: &[u8]) -> Result<Vec<u8>> {
        self.send(with, step, bytes)?;
        let mut sum = self.receive(with, step, bytes.len())?;
        xor(&mut sum, bytes);
        Ok(sum)
    }

    pub(crate) fn common(&mut self, with: Peer) -> &mut ChaCha20Rng {
        &mut self.common[with as usize]
    }

    /// Random bytes that a peer draws too.
    pub(crate) fn draw(&mut self, with: Peer, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.common(with).fill_bytes(&mut bytes);
        bytes
    }

    /// XORs in what [`Self::draw`] would give.
    pub(crate) fn add_drawn(&mut self, with: Peer, bytes: &mut [u8]) {
        let mut mask = [0; MASK_BYTES];
        for chunk in bytes.chunks_mut(MASK_BYTES) {
            self.common(with).fill_bytes(&mut mask[..chunk.len()]);
            xor(chunk, &mask);
        }
    }

    /// XORs in this party's share of zero.
    fn mask(&mut self, term: &mut [u8]) {
        if planted(Fault::UnmaskedProducts) {
            return;
        }
        for peer in Peer::BOTH {
            self.add_drawn(peer, term);
        }
    }

    /// The first half of [`Self::replicate`], so that several can share a round.
    pub(crate) fn send_term(&mut self, step: Step, term: &mut [u8]) -> Result<()> {
        self.mask(term);
        self.send(Peer::Previous, step, term)
    }

    /// The second half.
    pub(crate) fn receive_term(&mut self, step: Step, own: Vec<u8>) -> Result<Shared> {
        let next = self.receive(Peer::Next, step, own.len())?;
        Ok(Shared([own, next]))
    }

    /// Shares the XOR of the three parties' terms (O2).
    pub(crate) fn replicate(&mut self, step: Step, mut term: Vec<u8>) -> Result<Shared> {
        self.send_term(step, &mut term)?;
        self.receive_term(step, term)
    }

    /// Opens a secret to all.
    pub(crate) fn open(&mut self, step: Step, secret: &Shared) -> Result<Vec<u8>> {
        self.send(Peer::Previous, step, &secret.0[1])?;
        let mut bytes = self.receive(Peer::Next, step, secret.len())?;
        secret.0.iter().for_each(|share| xor(&mut bytes, share));
        Ok(bytes)
    }

    /// Opens the XOR of the three parties' terms to the holders. The builder gets nothing.
    pub(crate) fn open_to_holders<const N: usize>(
        &mut self,
        step: Step,
        mut term: Vec<u8>,
    ) -> Result<Option<[u8; N]>> {
        self.mask(&mut term);
        if self.role == Role::BUILDER {
            (Peer::BOTH.into_iter()).try_for_each(|holder| self.send(holder, step, &term))?;
            return Ok(None);
        }
        let mut opened = [0; N];
        let other = self.role.peer(Role(3 - self.role.0));
        xor(&mut opened, &self.exchange(other, step, &term)?);
        let builder = self.role.peer(Role::BUILDER);
        xor(&mut opened, &self.receive(builder, step, N)?);
        Ok(Some(opened))
    }
}
