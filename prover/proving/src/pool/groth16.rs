//! Makes one Groth16 proof.

use rand::rngs::OsRng;
use rayon::ThreadPool;
use sumac_circuits::internal::Synthesizer;
use sumac_groth16::Prover;
use sumac_trace::internal::groth16::Proof;

use crate::{Groth16Job, Inputs, Keys};

/// Computes the witness on this thread, and the proof on `threads`.
pub(super) fn prove(
    keys: &Keys,
    prover: &Prover,
    threads: &ThreadPool,
    job: &Groth16Job,
) -> Result<Proof, String> {
    let (synthesizer, size) = (Synthesizer(keys.machine()), job.circuit().size());
    let witness = match job.inputs() {
        Inputs::Batch(batch) => synthesizer.batch_witness(size, batch),
        Inputs::Mapper(mapper) => synthesizer.mapper_witness(size, mapper),
    };
    let witness = witness.map_err(|mistake| mistake.to_string())?;
    let points = threads.install(|| prover.prove(&witness, &mut OsRng));
    Ok(Proof::from(&points.map_err(|error| error.to_string())?))
}
