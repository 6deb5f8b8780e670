//! What carries over from the closed epoch through which the journal is pruned. It is saved with
//! that epoch's snapshot.

use std::io::Read;

use sumac_kvstore::Store;
use sumac_trace::internal::Cut;

use crate::{Error, Result};

const VERSION: u8 = 1;

#[derive(Clone)]
pub(crate) struct ClosedEpoch {
    /// 0 before the first pruning.
    pub(crate) epoch: u64,
    pub(crate) last_seq: u64,
    /// What the backend needs for the next audit, in its own layout. Empty for epoch 0.
    pub(crate) carried: Vec<u8>,
}

impl ClosedEpoch {
    pub(crate) fn load(store: &Store) -> Result<Self> {
        let checkpoint = store.checkpoint()?;
        let mut closed = Self {
            epoch: checkpoint.cut().number,
            last_seq: checkpoint.cut().seq,
            carried: Vec::new(),
        };
        let mut data = Vec::new();
        checkpoint.data().read_to_end(&mut data)?;
        match data.split_first() {
            None if closed.epoch == 0 => {}
            Some((&VERSION, carried)) => closed.carried = carried.to_vec(),
            _ => return Err(closed.unreadable()),
        }
        Ok(closed)
    }

    pub(crate) fn cut(&self) -> Cut {
        Cut {
            epoch: self.epoch,
            last_seq: self.last_seq,
        }
    }

    /// Prunes the journal through this epoch, whose close and replies must be durable.
    pub(crate) fn save(&self, store: &Store) -> Result<()> {
        let data = [&[VERSION], &self.carried[..]].concat();
        Ok(store.save_checkpoint(self.epoch, |out| out.write_all(&data))?)
    }

    pub(crate) fn unreadable(&self) -> Error {
        Error::Invalid(format!(
            "the checkpoint of epoch {} has a format that this build cannot read; upgrade Sumac",
            self.epoch
        ))
    }
}
