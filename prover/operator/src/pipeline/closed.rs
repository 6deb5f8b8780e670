//! What carries over from the last closed epoch. It is saved with that epoch's snapshot.

use std::io::Read;

use sumac_kvstore::Store;
use sumac_primitives::groth16::DigestBlinding;

use crate::{Error, Result};

const VERSION: u8 = 1;

#[derive(Clone, Copy)]
pub(crate) struct Closed {
    /// 0 before the first close.
    pub(crate) epoch: u64,
    pub(crate) last_seq: u64,
    /// The sum of the blindings of what its mappers kept.
    pub(super) kept: DigestBlinding,
}

impl Closed {
    pub(crate) fn load(store: &Store) -> Result<Self> {
        let checkpoint = store.checkpoint()?;
        let (epoch, last_seq) = (checkpoint.cut().number, checkpoint.cut().seq);
        let mut data = Vec::new();
        checkpoint.data().read_to_end(&mut data)?;
        let kept = match data.split_first() {
            None if epoch == 0 => Some(DigestBlinding::default()),
            Some((&VERSION, kept)) => DigestBlinding::from_bytes(kept),
            _ => None,
        };
        let kept = kept.ok_or_else(|| {
            Error::Invalid(format!(
                "the checkpoint of epoch {epoch} has a format that this build cannot read; upgrade Sumac"
            ))
        })?;
        Ok(Self {
            epoch,
            last_seq,
            kept,
        })
    }

    /// Prunes the journal through this epoch, whose close and replies must be durable.
    pub(super) fn save(&self, store: &Store) -> Result<()> {
        let data = [&[VERSION], &self.kept.to_bytes()[..]].concat();
        Ok(store.save_checkpoint(self.epoch, |out| out.write_all(&data))?)
    }
}
