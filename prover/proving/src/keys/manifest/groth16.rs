//! The manifest of Groth16's keys.

use std::collections::BTreeMap;
use std::error::Error;

use serde::{Deserialize, Serialize};
use sumac_primitives::groth16::CircuitId;
use sumac_primitives::{Schema, Suite};
use sumac_trace::internal::groth16::{Circuit, VerifyingKey};
use sumac_trace::{Hash, KeyOrigin, Release};

use super::{MISMATCH, Manifest};

/// The version that names no backend, and so means Groth16.
pub(super) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stored {
    version: u64,
    program: String,
    suite: Suite,
    origin: KeyOrigin,
    /// The hash of the release, so that damage to any part of it is noticed.
    release: Hash,
    circuits: Vec<StoredCircuit>,
    probes: Vec<Hash>,
    schema: Schema,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredCircuit {
    id: CircuitId,
    r1cs: Hash,
    key_file: Hash,
    verifying_key: String,
}

/// The circuit of one slot for each method, then the mapper of one.
pub(crate) fn probes(schema: &Schema) -> Vec<CircuitId> {
    let methods = (0..=u8::MAX).take(schema.methods.len());
    let batches = methods.map(|method| CircuitId::Batch { method, size: 1 });
    batches.chain([CircuitId::Mapper { size: 1 }]).collect()
}

pub(super) fn assemble(stored: Stored) -> Result<Manifest, Box<dyn Error>> {
    let (mut circuits, mut key_files) = (Vec::new(), BTreeMap::new());
    for circuit in stored.circuits {
        let key = VerifyingKey::from_bytes(&hex::decode(circuit.verifying_key)?)?;
        let (id, r1cs) = (circuit.id, circuit.r1cs);
        circuits.push(Circuit { id, r1cs, key });
        key_files.insert(id, circuit.key_file);
    }
    let release = Release::new(stored.schema, stored.suite, stored.origin, circuits)?;
    if release.hash() != stored.release || release.name() != stored.program {
        return Err(MISMATCH.into());
    }
    if stored.probes.len() != probes(release.schema()).len() {
        return Err("it lacks a probe for some method".into());
    }
    Ok(Manifest {
        release,
        key_files,
        probes: stored.probes,
    })
}

pub(super) fn store(manifest: &Manifest) -> Stored {
    let release = &manifest.release;
    let circuit = |circuit: &Circuit| StoredCircuit {
        id: circuit.id,
        r1cs: circuit.r1cs,
        key_file: manifest.key_files[&circuit.id],
        verifying_key: hex::encode(circuit.key.to_bytes()),
    };
    Stored {
        version: VERSION,
        program: release.name().to_owned(),
        suite: release.suite(),
        origin: release.key_origin(),
        release: release.hash(),
        circuits: release.circuits().iter().map(circuit).collect(),
        probes: manifest.probes.clone(),
        schema: release.schema().clone(),
    }
}
