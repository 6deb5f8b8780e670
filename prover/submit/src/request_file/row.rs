//! One request of a file.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use sumac_client::Arguments;
use sumac_client::internal::Holder;
use sumac_primitives::{Fr, MethodSchema, field_to_bytes};

/// What a row takes in memory beside its leaves, and what a blinding that is drawn adds.
const ROW_BYTES: usize = 96;
const DRAWN_BYTES: usize = 80;

/// One request of a file.
#[derive(Debug)]
pub struct Row {
    /// The line on which it starts, from 1.
    pub number: usize,
    /// The method that it calls.
    pub method: Arc<MethodSchema>,
    pub(crate) caller: Arc<Holder>,
    pub(crate) arguments: Arguments,
}

impl Row {
    /// Adds what it asks for, and who asks. Progress files hold such a hash.
    pub(crate) fn hash_into(&self, hash: &mut Sha256) {
        hash.update(self.caller.public_key().to_bytes());
        hash.update(&self.method.name);
        hash.update([0]);
        hash.update((self.arguments.leaves().len() as u64).to_be_bytes());
        // No leaf is all ones.
        (self.arguments.given())
            .for_each(|leaf| hash.update(leaf.map_or([0xff; 32], field_to_bytes)));
    }

    /// About how much memory it takes.
    pub(super) fn bytes(&self) -> usize {
        let leaves = self.arguments.given();
        let each = leaves.map(|leaf| size_of::<Fr>() + leaf.map_or(DRAWN_BYTES, |_| 0));
        ROW_BYTES + each.sum::<usize>()
    }
}
