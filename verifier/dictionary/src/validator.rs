//! What a validator holds: commitments, the free positions and the window, and no slot beyond those.

use std::sync::Arc;

use crate::delta::Delta;
use crate::genesis::Genesis;
use crate::header::SignedHeader;
use crate::kzg::Point;
use crate::rule::Breach;
use crate::snapshot::{Base, Snapshot};
use crate::window::Window;

/// A dictionary after some block, as far as it takes to check the next one.
#[derive(Debug)]
pub struct Validator {
    pub(crate) genesis: Arc<Genesis>,
    pub(crate) base: Base,
    pub(crate) window: Window,
}

impl Validator {
    /// Starts from a snapshot, which it holds against the sequencer's signed digest. That the blocks up
    /// to there were valid is taken on trust, so see that [`Self::head`] is one that you trust.
    pub fn join(genesis: Arc<Genesis>, snapshot: Snapshot) -> Result<Self, Breach> {
        snapshot.check(&genesis)?;
        let mut window = Window::default();
        for (header, delta) in snapshot.window {
            window.push(header, delta, genesis.window());
        }
        Ok(Self {
            genesis,
            base: snapshot.base,
            window,
        })
    }

    /// The dictionary.
    pub fn genesis(&self) -> &Arc<Genesis> {
        &self.genesis
    }

    /// The last block.
    pub fn head(&self) -> &SignedHeader {
        &self.base.head
    }

    /// Its state, the window apart.
    pub fn base(&self) -> &Base {
        &self.base
    }

    /// What the last block changed.
    pub fn delta(&self) -> &Delta {
        let last = self.window.blocks().last();
        &last.expect("a window has its last block").1
    }

    /// How many keys the dictionary has.
    pub fn keys(&self) -> u64 {
        let positions = self.base.commitments.0.len() * self.genesis.kzg().width();
        positions.saturating_sub(self.base.free.0.len() + 1) as u64
    }

    /// All that it holds.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            base: self.base.clone(),
            window: self.window.blocks().cloned().collect(),
        }
    }

    /// A bucket's commitment at a `version` within the window.
    pub(crate) fn commitment(&self, bucket: u32, version: u64) -> Point {
        let replaced = self.window.replaced(bucket, version);
        replaced.unwrap_or_else(|| self.base.commitments.of(bucket))
    }
}
