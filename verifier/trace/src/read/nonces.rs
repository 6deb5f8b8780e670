//! The nonces that a server has seen.
//!
//! They are held in memory, under a challenge that is drawn with them. When they are lost or too
//! many, the challenge goes with them, and so every read that was signed before. No flood of reads
//! can therefore keep another out, and no clock that is set back lets one in again.

use std::collections::HashSet;

use super::{Challenge, SignedRead};
use crate::layout::hash::Hash;
use crate::layout::wire::Writer;
use crate::rule::{Rule, Violation};

/// The most reads under one challenge.
pub(crate) const MAX_NONCES: usize = 200_000;

/// What lets each read through once.
#[derive(Debug)]
pub struct Nonces {
    challenge: Challenge,
    /// Each with its caller, so that nobody uses up another's.
    seen: HashSet<Hash>,
}

impl Default for Nonces {
    fn default() -> Self {
        Self {
            challenge: rand::random(),
            seen: HashSet::new(),
        }
    }
}

impl Nonces {
    /// What a read must name at present.
    pub fn challenge(&self) -> Challenge {
        self.challenge
    }

    /// Uses up the nonce of a read that is verified.
    pub fn admit<Q>(&mut self, read: &SignedRead<Q>) -> Result<(), Violation> {
        Rule::ReadChallenge.require(read.challenge == self.challenge, || {
            "the read names an old challenge; sign it anew with the one that Describe gives".into()
        })?;
        let nonce = Writer::new().put(&read.caller).put(&read.nonce).hash();
        Rule::ReadNonce.require(self.seen.insert(nonce), || {
            "the read's nonce is used up; sign it anew with another".into()
        })?;
        if self.seen.len() == MAX_NONCES {
            *self = Self::default();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::key::SigningKey;

    #[test]
    fn a_full_table_is_given_up_with_its_challenge() {
        let mut nonces = Nonces::default();
        let mut read = SignedRead {
            caller: SigningKey::from_seed(&[1; 32]).public_key(),
            challenge: nonces.challenge(),
            nonce: [0; 32],
            expiry: 0,
            question: (),
            signature: [0; 64],
        };
        for number in 0..MAX_NONCES as u64 {
            read.nonce[..8].copy_from_slice(&number.to_be_bytes());
            nonces.admit(&read).unwrap();
        }
        assert!(nonces.seen.is_empty());
        assert_eq!(nonces.admit(&read).unwrap_err().rule(), Rule::ReadChallenge);
        read.challenge = nonces.challenge();
        nonces.admit(&read).unwrap();
    }
}
