//! Made-up jobs, for exporting witnesses and timing provers.

use std::collections::BTreeMap;

use ark_ff::UniformRand;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_primitives::{
    Address, Blinding, Fr, Record, Seq, bit_range,
    groth16::{BatchJob, CircuitId, DigestBlinding, MapperJob},
};

use super::{Synthesizer, mapper::mapper_job};
use crate::{machine::Invocation, mistake::Mistake};

fn random_leaves(rng: &mut ChaCha8Rng, widths: &[u32]) -> Vec<Fr> {
    widths
        .iter()
        .map(|bits| bit_range(Fr::rand(rng), 0, *bits))
        .collect()
}

fn random_blinding(rng: &mut ChaCha8Rng) -> DigestBlinding {
    DigestBlinding::from_uniform_bytes(&std::array::from_fn(|_| rng.r#gen()))
}

impl Synthesizer<'_> {
    /// A witness for a full circuit of random requests on an empty state, or of random records.
    /// It is the same every time. A rejected request takes as long to prove as an accepted one.
    pub fn sample_witness(self, circuit: CircuitId) -> Result<Vec<Fr>, Mistake> {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        match circuit {
            CircuitId::Batch { method, size } => {
                self.batch_witness(size, &self.sample_batch(rng, method, size)?)
            }
            CircuitId::Mapper { size } => self.mapper_witness(size, &self.sample_mapper(rng, size)),
        }
    }

    fn sample_batch(
        self,
        rng: &mut ChaCha8Rng,
        method: u8,
        size: u16,
    ) -> Result<BatchJob, Mistake> {
        let schema = self
            .0
            .schema()
            .method(method)
            .map_err(|error| Mistake::new(self.0.line(), error))?;
        let params = random_leaves(rng, &self.0.schema().param_widths());
        let request = |seq| {
            let args = random_leaves(rng, &schema.arg_widths());
            let call = Invocation {
                method,
                caller: Address::of_key(&rng.r#gen()),
                args: &args,
                params: &params,
            };
            let execution = self.0.execute(&call, &mut &BTreeMap::new())?;
            Ok(execution.commit(&call, seq, Blinding::from_rng(rng), |_| None))
        };
        let seqs = (1..=u64::from(size)).filter_map(Seq::new);
        let requests = seqs.map(request).collect::<Result<_, Mistake>>()?;
        Ok(BatchJob {
            method,
            params,
            requests,
            blinding: random_blinding(rng),
        })
    }

    fn sample_mapper(self, rng: &mut ChaCha8Rng, size: u16) -> MapperJob {
        let layout = self.0.schema().layout;
        let mut records = BTreeMap::new();
        for table in self.0.schema().tables.iter().cycle().take(size.into()) {
            let (key_widths, value_widths) = (table.key.widths(), table.value.widths());
            let key = layout.key(table.tag, &key_widths, &random_leaves(rng, &key_widths));
            let value = Some(layout.value(&value_widths, &random_leaves(rng, &value_widths)));
            records.insert(
                key,
                Record {
                    key,
                    value,
                    seq: Seq::FIRST,
                },
            );
        }
        MapperJob {
            hi_blinding: Blinding::from_rng(rng),
            kept_blinding: random_blinding(rng),
            dropped_blinding: random_blinding(rng),
            ..mapper_job(records.into_values().collect())
        }
    }
}
