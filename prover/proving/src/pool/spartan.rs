//! Makes one Spartan proof.

use rand::rngs::OsRng;
use rayon::prelude::*;
use sumac_circuits::Mistake;
use sumac_primitives::spartan::Job;
use sumac_spartan::Witness;
use sumac_trace::internal::spartan::Proof;

use crate::Keys;
use crate::keys::spartan::{r1cs, with_argument};

/// Proves a job that has passed [`Keys::check_job`], on the current pool of threads.
pub(super) fn prove(keys: &Keys, job: &Job) -> Result<Proof, String> {
    let statement = &job.statement;
    let (synthesizer, r1cs) = (keys.synthesizer.as_ref())
        .zip(r1cs(keys.release(), statement))
        .ok_or("the release has no such circuit")?;
    let witness = |(index, blindings): (usize, &[_])| {
        Ok(Witness {
            vectors: synthesizer.vectors(keys.machine(), job, index)?,
            blindings: blindings.to_vec(),
        })
    };
    let witnesses = job
        .blindings
        .par_chunks(r1cs.early)
        .enumerate()
        .map(witness);
    let witnesses: Result<Vec<_>, Mistake> = witnesses.collect();
    let witnesses = witnesses.map_err(|mistake| mistake.to_string())?;
    Ok(with_argument(statement, &r1cs, |statement| {
        sumac_spartan::prove(statement, &witnesses, job.total_blinding, &mut OsRng)
    }))
}
