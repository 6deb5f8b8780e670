//! The vectors of the buckets that are in demand, and the proofs that were made of them.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use ark_bn254::G1Projective;
use parking_lot::Mutex;
use sumac_dictionary::{Kzg, Point};
use sumac_primitives::Fr;

use super::opener::Opener;

/// The most buckets in the cache. Each takes 32 KiB, and up to 200 KiB with its proofs.
const MAX_BUCKETS: usize = 2048;
/// A proof is refreshed over at most so many changes of its bucket. Beyond them a new one costs less.
const MAX_CHANGES: usize = 32;

/// One bucket at one moment.
#[derive(Clone)]
pub(super) struct Vector {
    scalars: Vec<Fr>,
    /// The last changes, oldest first: an index, and what was added there.
    changes: VecDeque<(usize, Fr)>,
    /// How many changes there have been since the bucket was loaded.
    age: usize,
    /// For an index, its proof at some age. All moments of the bucket share them.
    proofs: Arc<Mutex<HashMap<usize, (usize, G1Projective)>>>,
}

impl Vector {
    pub(super) fn proof(&self, index: usize, kzg: &Kzg, opener: &Opener) -> Point {
        let cached = self.proofs.lock().get(&index).copied();
        let refreshed = cached.and_then(|(age, mut proof)| {
            let seen = self.changes.len().checked_sub(self.age.checked_sub(age)?)?;
            for (changed, change) in self.changes.range(seen..) {
                kzg.refresh(&mut proof, index, *changed, *change);
            }
            Some(proof)
        });
        let proof = refreshed.unwrap_or_else(|| opener.commit(&kzg.quotient(&self.scalars, index)));
        self.proofs.lock().insert(index, (self.age, proof));
        proof.into()
    }
}

#[derive(Default)]
pub(super) struct Cache {
    /// Each with the time of its last use.
    buckets: HashMap<u32, (Arc<Vector>, u64)>,
    clock: u64,
}

impl Cache {
    pub(super) fn get(&mut self, bucket: u32) -> Option<Arc<Vector>> {
        let (vector, used) = self.buckets.get_mut(&bucket)?;
        self.clock += 1;
        *used = self.clock;
        Some(vector.clone())
    }

    pub(super) fn insert(&mut self, bucket: u32, scalars: Vec<Fr>) -> Arc<Vector> {
        if self.buckets.len() >= MAX_BUCKETS {
            let oldest = self.buckets.values().map(|(_, used)| *used).min();
            self.buckets.retain(|_, (_, used)| Some(*used) != oldest);
        }
        let vector = Arc::new(Vector {
            scalars,
            changes: VecDeque::new(),
            age: 0,
            proofs: Arc::default(),
        });
        self.clock += 1;
        self.buckets.insert(bucket, (vector.clone(), self.clock));
        vector
    }

    /// Notes a position's new scalar, if its bucket is here.
    pub(super) fn set(&mut self, bucket: u32, index: usize, scalar: impl FnOnce() -> Fr) {
        let Some((vector, _)) = self.buckets.get_mut(&bucket) else {
            return;
        };
        let (vector, scalar) = (Arc::make_mut(vector), scalar());
        let change = scalar - std::mem::replace(&mut vector.scalars[index], scalar);
        if vector.changes.len() == MAX_CHANGES {
            vector.changes.pop_front();
        }
        vector.changes.push_back((index, change));
        vector.age += 1;
    }
}
