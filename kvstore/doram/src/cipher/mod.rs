//! The pseudorandom function that makes tags of addresses, under a shared key (clause O5).

mod aes;
mod lowmc;
mod matrices;
mod sliced;

use std::fmt;
use std::str::FromStr;

use crate::circuit::{Circuit, evaluate};
use crate::cpu::Cpu;
use crate::error::Result;
use crate::fault::{Fault, planted};
use crate::link::Step;
use crate::party::Party;
use crate::shared::Shared;

/// The bytes of a block, a tag and a round key.
pub(crate) const BLOCK_BYTES: usize = 16;
/// A build enciphers this many blocks at a time, whose state fits a core's own cache.
const BATCH_BLOCKS: usize = 1 << 13;

/// A block cipher.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cipher {
    /// LowMC with 42 S-boxes and 13 rounds, which takes 13 rounds of messages.
    #[default]
    LowMc,
    /// AES-128, which is better studied, and takes 30.
    Aes,
}

/// The round keys, in order.
pub(crate) struct Key(pub(crate) Shared);

impl Cipher {
    /// A key that no party knows.
    pub(crate) fn draw_key(self, party: &mut Party, cpu: Cpu) -> Result<Key> {
        let mut key = party.random(match self {
            Self::LowMc => (matrices::ROUNDS + 1) * BLOCK_BYTES,
            Self::Aes => BLOCK_BYTES,
        });
        if planted(Fault::ReusedKeys) {
            key = Shared::zeros(key.len());
        }
        self.expand_key(party, cpu, key)
    }

    /// LowMC's round keys are independent, so its key is all of them.
    pub(crate) fn expand_key(self, party: &mut Party, cpu: Cpu, key: Shared) -> Result<Key> {
        Ok(Key(match self {
            Self::LowMc => key,
            Self::Aes => aes::expand_key(party, cpu, key)?,
        }))
    }

    /// The circuit that enciphers one block under each of several keys.
    pub(crate) fn under_each<'a>(
        self,
        party: &Party,
        cpu: Cpu,
        keys: impl Iterator<Item = &'a Key>,
        block: &Shared,
    ) -> Box<dyn Circuit + 'a> {
        let keys: Vec<_> = keys.map(|key| &key.0).collect();
        let blocks = block.map(|share| share.repeat(keys.len()));
        match self {
            Self::LowMc => Box::new(lowmc::LowMc::new(cpu, keys, blocks)),
            Self::Aes => Box::new(aes::Aes::new(party.role, cpu, keys, blocks)),
        }
    }

    /// Enciphers many blocks under one key.
    pub(crate) fn encipher(
        self,
        party: &mut Party,
        cpu: Cpu,
        key: &Key,
        blocks: &Shared,
    ) -> Result<Shared> {
        let (mut tags, batch) = (Shared::default(), BATCH_BLOCKS * BLOCK_BYTES);
        for start in (0..blocks.len()).step_by(batch) {
            let blocks = blocks.slice(start..blocks.len().min(start + batch));
            let circuit: &mut dyn Circuit = match self {
                Self::LowMc => &mut sliced::Sliced::new(cpu, &key.0, &blocks),
                Self::Aes => &mut aes::Aes::new(party.role, cpu, vec![&key.0], blocks),
            };
            let [enciphered] = evaluate(party, [(Step::EncipherAll, circuit)])?;
            tags.extend(&enciphered);
        }
        Ok(tags)
    }
}

impl fmt::Display for Cipher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LowMc => "lowmc",
            Self::Aes => "aes",
        })
    }
}

impl FromStr for Cipher {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_named = |cipher: &Self| cipher.to_string().eq_ignore_ascii_case(text);
        let found = [Self::LowMc, Self::Aes].into_iter().find(is_named);
        found.ok_or("the cipher is lowmc or aes")
    }
}
