//! Cheap Groth16 proofs, so that hundreds of faults fit in minutes.
//!
//! Each job's real witness is checked against the real circuit and the job's public inputs. What is
//! then proven, with real Groth16, is a circuit of one constraint with as many public inputs. The
//! service's genesis holds those verifying keys, so the real verifier checks the trace.

use std::collections::HashMap;
use std::fs;
use std::sync::LazyLock;

use rand::rngs::OsRng;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sumac_circuits::internal::Synthesizer;
use sumac_circuits::{Fr, Suite};
use sumac_groth16::{ProvingKey, R1cs, TableBudget};
use sumac_primitives::groth16::CircuitId;
use sumac_proving::{Groth16Job, Inputs, Keys, Manifest};
use sumac_trace::Release;
use sumac_trace::internal::groth16::{Circuit, Proof, VerifyingKey};

use crate::common;

/// Each proving key's file. Nothing proves with it.
const KEY: &[u8] = b"stands in for a key";

pub(crate) static STAND_IN: LazyLock<StandIn> = LazyLock::new(StandIn::new);

pub(crate) struct StandIn {
    /// The ledger's keys, with the stand-ins' verifying keys in their manifest.
    pub(crate) keys: Keys,
    circuits: HashMap<CircuitId, (R1cs, sumac_groth16::Prover)>,
}

impl StandIn {
    fn new() -> Self {
        let (program, folder) = (
            sumac_apps::ledger::program(),
            common::keys("ledger", Suite::Mimc),
        );
        let real = Keys::open(&folder, &program).unwrap();
        let (mut circuits, mut listed) = (HashMap::new(), Vec::new());
        for circuit in real.release().circuits() {
            let shape = Synthesizer(real.machine()).shape(circuit.id).unwrap();
            let prover = trivial_prover(shape.public_inputs);
            let key = VerifyingKey::new(prover.verifying_key().clone()).unwrap();
            listed.push(Circuit {
                key,
                ..circuit.clone()
            });
            let r1cs = R1cs::new(shape.public_inputs, shape.wires, shape.matrices).unwrap();
            circuits.insert(circuit.id, (r1cs, prover));
        }

        let manifest = fs::read(folder.join(Manifest::FILE)).unwrap();
        let mut manifest: Value = serde_json::from_slice(&manifest).unwrap();
        for (index, circuit) in listed.iter().enumerate() {
            manifest["circuits"][index]["verifying_key"] =
                json!(hex::encode(circuit.key.to_bytes()));
            manifest["circuits"][index]["key_file"] = json!(hex::encode(Sha256::digest(KEY)));
        }
        let (schema, origin) = (real.release().schema().clone(), real.release().key_origin());
        let release = Release::new(schema, Suite::Mimc, origin, listed).unwrap();
        manifest["release"] = json!(release.hash());

        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        for entry in fs::read_dir(&folder).unwrap() {
            fs::write(scratch.path().join(entry.unwrap().file_name()), KEY).unwrap();
        }
        fs::write(scratch.path().join(Manifest::FILE), manifest.to_string()).unwrap();
        let keys = Keys::open(&scratch.keep(), &program).unwrap();
        Self { keys, circuits }
    }

    pub(crate) fn prove(&self, job: &Groth16Job) -> Proof {
        let circuit = job.circuit();
        let (machine, size) = (self.keys.machine(), circuit.size());
        let witness = match job.inputs() {
            Inputs::Batch(batch) => Synthesizer(machine).batch_witness(size, batch),
            Inputs::Mapper(mapper) => Synthesizer(machine).mapper_witness(size, mapper),
        };
        let (witness, (real, prover)) = (witness.unwrap(), &self.circuits[&circuit]);
        assert!(
            real.is_satisfied_by(&witness),
            "{circuit:?} has no real proof"
        );
        let public = &witness[..=real.public_inputs()];
        assert!(
            public[1..] == *job.public_inputs(),
            "{circuit:?} proves something else"
        );
        Proof::from(&prover.prove(public, &mut OsRng).unwrap())
    }
}

/// Proves that 1 · 1 = 1, whatever its public inputs.
fn trivial_prover(public_inputs: usize) -> sumac_groth16::Prover {
    let one = || vec![vec![(Fr::from(1), 0)]];
    let r1cs = R1cs::new(public_inputs, public_inputs + 1, [one(), one(), one()]).unwrap();
    let key = ProvingKey::setup(&r1cs, &mut OsRng);
    sumac_groth16::Prover::new(r1cs, key, &TableBudget::new(0)).unwrap()
}
