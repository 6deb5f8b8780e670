//! Made-up jobs, for exporting witnesses and timing provers.

use std::collections::BTreeMap;

use ark_ff::UniformRand;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_primitives::{
    Address, Blinding, Fr, Record, Seq, Type, bit_range,
    groth16::{BatchJob, CircuitId, DigestBlinding, MapperJob},
};

use super::{Synthesizer, mapper::mapper_job};
use crate::{machine::Invocation, mistake::Mistake};

/// Random values of these types, but that each text, enum and option is zero.
fn random_leaves<'a>(rng: &mut ChaCha8Rng, types: impl IntoIterator<Item = &'a Type>) -> Vec<Fr> {
    let mut leaves = Vec::new();
    for ty in types {
        let (start, widths) = (leaves.len(), ty.widths());
        leaves.extend(widths.iter().map(|bits| bit_range(Fr::rand(rng), 0, *bits)));
        let places = Vec::from_iter(start..leaves.len());
        let restricted = ty.restricted(&mut &places[..]).into_iter();
        (restricted.flat_map(|(_, own)| own)).for_each(|at| leaves[*at] = Fr::default());
    }
    leaves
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
        let params = random_leaves(rng, self.0.schema().params.iter().map(|param| &param.ty));
        let request = |seq| {
            let args = random_leaves(rng, schema.args.iter().map(|arg| &arg.ty));
            let call = Invocation {
                method,
                caller: Address::of_key(&rng.r#gen()),
                time: u32::MAX.into(),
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
            let key = layout.key(table.tag, &key_widths, &random_leaves(rng, [&table.key]));
            let value = Some(layout.value(&value_widths, &random_leaves(rng, [&table.value])));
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
