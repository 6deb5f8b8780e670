//! Keys from a multi-party ceremony that snarkjs ran.

mod contributions;
pub(crate) mod snarkjs;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use rand::rngs::OsRng;
use sha2::{Digest, Sha256};
use sumac_circuits::internal::{Machine, Synthesizer};
use sumac_groth16::{Prover, ProvingKey, R1cs, TableBudget};
use sumac_primitives::groth16::CircuitId;
use sumac_trace::internal::groth16::{Proof, VerifyingKey};
use sumac_trace::{Hash, KeyOrigin};

pub use self::contributions::Contribution;
use crate::keys::Draft;
use crate::{Circuits, Keys, KeysError, Progress};

/// Several times the key of the largest circuit that there can be.
const MAX_ZKEY_BYTES: u64 = 16 << 30;

/// Makes a folder of keys from the files `CIRCUIT.zkey` in `zkeys`.
///
/// Each key must have its circuit's shape, be consistent and not degenerate, and prove a sample
/// witness. That it came from `ptau` is recorded as a claim, which [`check`](crate::check) tests.
pub fn import(
    folder: &Path,
    circuits: &Circuits,
    zkeys: &Path,
    ptau: &Path,
    progress: impl FnMut(Progress) + Send,
) -> Result<Keys, KeysError> {
    let path = |id| zkey_path(zkeys, &circuits.machine, id);
    let paths = circuits.ids().iter().map(|&id| path(id));
    if let Some(missing) = paths.into_iter().find(|path| !path.is_file()) {
        return Err(KeysError::NoZkey(missing));
    }
    let draft = Draft::new(folder)?;
    let powers_of_tau = hash_ptau(ptau)?;
    let fewest = AtomicU32::new(u32::MAX);
    let take = |id, r1cs: &R1cs| {
        let zkey = Zkey::read(&path(id), r1cs)?;
        fewest.fetch_min(zkey.secret_contributions(), Ordering::Relaxed);
        if !proves_a_sample(&circuits.machine, id, r1cs, &zkey.key)? {
            return Err(refuse(
                &path(id),
                "its proofs do not verify: it is not this circuit's",
            ));
        }
        Ok(zkey.key)
    };
    let written = draft.fill(circuits, take, progress)?;
    let origin = KeyOrigin::Ceremony {
        contributions: fewest.into_inner(),
        powers_of_tau,
    };
    draft.publish(circuits, origin, written)
}

/// A `.zkey` file holds neither the matrix C nor anything that ties its H points to the rest.
fn proves_a_sample(
    machine: &Machine,
    id: CircuitId,
    r1cs: &R1cs,
    key: &ProvingKey,
) -> Result<bool, KeysError> {
    let witness = Synthesizer(machine).sample_witness(id)?;
    let verifying = VerifyingKey::new(key.verifying_key().clone())?;
    let prover = Prover::new(r1cs.clone(), key.clone(), &TableBudget::new(0))?;
    let proof = prover.prove(&witness, &mut OsRng);
    Ok(proof.is_ok_and(|p| verifying.verify(&Proof::from(&p), &witness[1..=r1cs.public_inputs()])))
}

/// A `.zkey` file that has passed every check that needs no powers of tau.
pub(crate) struct Zkey {
    pub(crate) bytes: Vec<u8>,
    pub(crate) key: ProvingKey,
    pub(crate) contributions: Vec<Contribution>,
}

impl Zkey {
    pub(crate) fn read(path: &Path, r1cs: &R1cs) -> Result<Self, KeysError> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|f| f.take(MAX_ZKEY_BYTES).read_to_end(&mut bytes));
        read.map_err(KeysError::io("read", path))?;
        let key = ProvingKey::from_zkey(&bytes, r1cs).map_err(|error| refuse(path, error))?;
        let contributions = contributions::parse(&bytes);
        let zkey = Self {
            contributions: contributions
                .ok_or_else(|| refuse(path, "its list of contributions is damaged"))?,
            bytes,
            key,
        };
        if zkey.secret_contributions() == 0 {
            let cause = "nobody contributed a secret, so anyone could forge proofs; \
                         a beacon is public, and does not count";
            return Err(refuse(path, cause));
        }
        Ok(zkey)
    }

    pub(crate) fn secret_contributions(&self) -> u32 {
        self.contributions.iter().filter(|c| !c.beacon).count() as u32
    }
}

fn refuse(path: &Path, cause: impl ToString) -> KeysError {
    KeysError::Zkey {
        path: path.to_owned(),
        cause: cause.to_string(),
    }
}

pub(crate) fn zkey_path(folder: &Path, machine: &Machine, id: CircuitId) -> PathBuf {
    folder.join(format!("{}.zkey", id.name(machine.schema())))
}

/// The SHA-256 of a powers-of-tau file.
pub(crate) fn hash_ptau(path: &Path) -> Result<Hash, KeysError> {
    const MAGIC: &[u8] = b"ptau";
    let hash = || {
        let (mut file, mut start) = (File::open(path)?, Vec::new());
        (&mut file)
            .take(MAGIC.len() as u64)
            .read_to_end(&mut start)?;
        if start != MAGIC {
            return Ok(None);
        }
        let mut hasher = Sha256::new_with_prefix(start);
        io::copy(&mut file, &mut hasher)?;
        Ok(Some(Hash::from_bytes(hasher.finalize().into())))
    };
    let hash = hash().map_err(KeysError::io("read", path))?;
    hash.ok_or_else(|| KeysError::NotPtau(path.to_owned()))
}
