//! Groth16's keys: a proving key for each circuit, and a verifying key in the release.

use std::path::Path;

use rand::rngs::OsRng;
use sumac_circuits::Program;
use sumac_circuits::internal::Machine;
use sumac_groth16::{ProvingKey, R1cs};
use sumac_primitives::Suite;
use sumac_primitives::groth16::CircuitId;
use sumac_trace::KeyOrigin;
use sumac_trace::internal::groth16::{Circuit, Proof};

use super::create::probe_hashes;
use super::{Draft, Keys, KeysError, Manifest, Progress, manifest};
use crate::circuits::{self, Circuits};
use crate::{Difference, Groth16Job};

impl Keys {
    /// Makes Groth16's keys alone, and marks them so: whoever does this could forge proofs.
    pub fn setup(
        folder: &Path,
        program: &Program,
        suite: Suite,
        max_log_size: u32,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<Self, KeysError> {
        let circuits = Circuits::of(program, suite, max_log_size)?;
        let draft = Draft::new(folder)?;
        let make = |_, r1cs: &R1cs| Ok(ProvingKey::setup(r1cs, &mut OsRng));
        let written = draft.fill(&circuits, make, progress)?;
        draft.publish(&circuits, KeyOrigin::OneParty, written)
    }

    /// Builds a circuit and reads its key, and holds both against the manifest.
    pub fn load(&self, id: CircuitId) -> Result<(R1cs, ProvingKey), KeysError> {
        let pinned = self.circuit(id)?;
        // Checking the points took place once, when the key was made or imported.
        let key = ProvingKey::read_unchecked(&self.read_key(id)?);
        let key = key.map_err(|error| KeysError::damaged(&self.key_path(id), error))?;
        if key.verifying_key() != pinned.key.points() {
            let cause = "its verifying key is not the manifest's";
            return Err(KeysError::damaged(&self.key_path(id), cause));
        }
        let r1cs = circuits::build(&self.machine, id)?;
        if circuits::hash(&r1cs) != pinned.r1cs {
            return Err(KeysError::OtherVersion {
                program: self.release().name().to_owned(),
                differences: vec![Difference::in_circuit(&self.machine, id)],
            });
        }
        Ok((r1cs, key))
    }

    fn circuit(&self, id: CircuitId) -> Result<&Circuit, KeysError> {
        let unknown = || KeysError::NoCircuit(self.circuit_name(id));
        self.release().circuit(id).ok_or_else(unknown)
    }

    pub(crate) fn circuit_name(&self, id: CircuitId) -> String {
        id.name(self.release().schema())
    }
}

/// Refuses a job that no proof under these keys could answer.
pub(super) fn check_job(keys: &Keys, job: &Groth16Job) -> Result<(), String> {
    match keys.circuit(job.circuit()) {
        Ok(circuit) if circuit.key.public_inputs() == job.public_inputs().len() => Ok(()),
        Ok(_) => Err("it has the wrong number of public inputs".into()),
        Err(error) => Err(error.to_string()),
    }
}

pub(super) fn verify(keys: &Keys, job: &Groth16Job, proof: &Proof) -> bool {
    let circuit = keys.release().circuit(job.circuit());
    circuit.is_some_and(|circuit| circuit.key.verify(proof, job.public_inputs()))
}

/// The parts of the source whose probes are not the manifest's.
pub(super) fn differences(
    machine: &Machine,
    manifest: &Manifest,
) -> Result<Vec<Difference>, KeysError> {
    let hashes = probe_hashes(machine)?.into_iter().zip(&manifest.probes);
    let probes = manifest::probes(machine.schema()).into_iter().zip(hashes);
    let changed = probes.filter(|(_, (built, keyed))| built != *keyed);
    Ok(changed
        .map(|(id, _)| Difference::in_circuit(machine, id))
        .collect())
}
