//! The engine's prover for each circuit, loaded when it is first needed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use sumac_groth16::{Prover, TableBudget};
use sumac_primitives::groth16::CircuitId;
use tracing::debug;

use super::{Keys, KeysError};

pub(crate) struct Provers {
    keys: Arc<Keys>,
    budget: TableBudget,
    /// A lock for each circuit: it is loaded once, and meanwhile the others can prove.
    loaded: BTreeMap<CircuitId, Mutex<Option<Arc<Prover>>>>,
}

impl Provers {
    pub(crate) fn new(keys: Arc<Keys>, budget: TableBudget) -> Self {
        let loaded = keys.circuits().map(|id| (id, Mutex::new(None))).collect();
        Self {
            keys,
            budget,
            loaded,
        }
    }

    pub(crate) fn get(&self, id: CircuitId) -> Result<Arc<Prover>, KeysError> {
        let unknown = || KeysError::NoCircuit(self.keys.circuit_name(id));
        let mut slot = self.loaded.get(&id).ok_or_else(unknown)?.lock();
        if let Some(prover) = &*slot {
            return Ok(prover.clone());
        }
        let started = Instant::now();
        let (r1cs, key) = self.keys.load(id)?;
        let prover = Arc::new(Prover::new(r1cs, key, &self.budget)?);
        let millis = started.elapsed().as_millis() as u64;
        debug!(circuit = self.keys.circuit_name(id), millis, "loaded a key");
        Ok(slot.insert(prover).clone())
    }
}
