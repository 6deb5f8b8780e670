//! A wallet's disclosures in a vault: a list that only grows, and is found from the wallet alone.
//!
//! An entry is written only where there is none, so two programs that share a wallet never overwrite
//! each other, and the list has no gap.

use sha2::{Digest, Sha256};
use sumac_trace::Disclosure;

use super::layout::{IF_ABSENT, READ, WRITE};
use super::sealed::MAX_VALUE_BYTES;
use super::values::{Vault, not_written};
use crate::Error;

const COUNT: &str = "disclosure-count";
/// An entry starts with its disclosure's length.
const LENGTH_BYTES: usize = 4;
/// Above the longest disclosure.
const MAX_BYTES: usize = 1 << 17;

/// The end of a wallet's list, to which it appends.
pub struct Disclosures {
    vault: Vault,
    /// No entry before this one is free.
    next: u64,
}

impl Disclosures {
    /// Finds the end, in one request. That also shows that the vault is serving, and has room.
    pub async fn end_of(vault: Vault) -> Result<Self, Error> {
        let outcome = vault.run(COUNT, READ, None).await?;
        if outcome.is_full {
            return Err(not_written(true));
        }
        let count = outcome.old?.and_then(|count| count.try_into().ok());
        let next = count.map_or(0, u64::from_le_bytes);
        Ok(Self { vault, next })
    }

    /// Stores a disclosure durably.
    pub async fn append(&mut self, disclosure: &Disclosure) -> Result<(), Error> {
        let bytes = disclosure.to_bytes();
        let bytes = [&(bytes.len() as u32).to_le_bytes()[..], &bytes].concat();
        let (entry, rest) = bytes.split_at(bytes.len().min(MAX_VALUE_BYTES));
        for (number, part) in rest.chunks(MAX_VALUE_BYTES).enumerate() {
            (self.vault.write(&part_name(entry, number), Some(part))).await?;
        }
        loop {
            let name = entry_name(self.next);
            let outcome = (self.vault.run(&name, WRITE | IF_ABSENT, Some(entry))).await?;
            let old = outcome.old?;
            if !outcome.has_written && old.is_none() {
                return Err(not_written(outcome.is_full));
            }
            self.next += 1;
            // A request that was sent twice finds its own entry.
            if old.is_none_or(|old| old == entry) {
                break;
            }
        }
        // The disclosure is stored, and a count that lags only costs the next one a request.
        if let Err(error) = self
            .vault
            .write(COUNT, Some(&self.next.to_le_bytes()))
            .await
        {
            tracing::debug!(%error, "cannot store the number of disclosures");
        }
        Ok(())
    }

    /// The disclosure with this number, counting from 0, or `None` beyond the last.
    pub async fn get(vault: &Vault, number: u64) -> Result<Option<Disclosure>, Error> {
        let Some(entry) = vault.read(&entry_name(number)).await? else {
            return Ok(None);
        };
        let damaged = || Error::bad_answer(format!("disclosure {number} in the vault is damaged"));
        let (length, start) = (entry.split_first_chunk::<LENGTH_BYTES>()).ok_or_else(damaged)?;
        let (length, mut bytes) = (u32::from_le_bytes(*length) as usize, start.to_vec());
        let missing = length.min(MAX_BYTES).saturating_sub(bytes.len());
        for part in 0..missing.div_ceil(MAX_VALUE_BYTES) {
            bytes.extend((vault.read(&part_name(&entry, part)).await?).ok_or_else(damaged)?);
        }
        (Disclosure::from_bytes(&bytes).map(Some)).map_err(|_| damaged())
    }
}

fn entry_name(number: u64) -> String {
    format!("disclosure/{number}")
}

/// The entry holds the request's signature and commitment, so no two disclosures share one.
fn part_name(entry: &[u8], number: usize) -> String {
    let hash = hex::encode(Sha256::digest(entry));
    format!("disclosure-part/{hash}/{number}")
}
