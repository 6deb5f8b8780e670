//! Made-up jobs, for exporting witnesses and timing provers.

use std::collections::BTreeMap;

use ark_ff::UniformRand;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_primitives::{
    Access, Address, BatchJob, Blinding, Boundary, CircuitId, DigestBlinding, ExecutedRequest, Fr,
    Key, MapperJob, OldRecord, Record, Seq, bit_range,
};

use super::{Invocation, Machine};
use crate::{mistake::Mistake, request::Execution};

/// A mapper of `records` from the lowest key, with nothing blinded.
pub(crate) fn mapper_job(records: Vec<Record>) -> MapperJob {
    let (hi_blinding, kept_blinding, dropped_blinding) = Default::default();
    let lo = Boundary {
        key: Key::ZERO,
        blinding: Blinding::default(),
    };
    MapperJob {
        lo,
        records,
        hi_blinding,
        kept_blinding,
        dropped_blinding,
    }
}

impl Execution {
    /// The request that this execution becomes at position `seq`. `old_seq` gives the stamp of a
    /// key's record, or `None` if the key is fresh.
    pub fn commit(
        self,
        call: &Invocation<'_>,
        seq: Seq,
        blinding: Blinding,
        mut old_seq: impl FnMut(&Key) -> Option<Seq>,
    ) -> ExecutedRequest {
        let accesses = self.touched.into_iter().map(|touch| Access {
            key: touch.key,
            old: old_seq(&touch.key).map(|seq| OldRecord {
                value: touch.old,
                seq,
            }),
            new: touch.new,
        });
        ExecutedRequest {
            seq,
            caller: call.caller,
            blinding,
            args: call.args.to_vec(),
            hints: self.hints,
            response: self.response,
            outputs: self.outputs,
            accesses: accesses.collect(),
        }
    }
}

fn random_leaves(rng: &mut ChaCha8Rng, widths: &[u32]) -> Vec<Fr> {
    widths
        .iter()
        .map(|bits| bit_range(Fr::rand(rng), 0, *bits))
        .collect()
}

fn random_blinding(rng: &mut ChaCha8Rng) -> DigestBlinding {
    DigestBlinding::from_uniform_bytes(&std::array::from_fn(|_| rng.r#gen()))
}

impl Machine {
    /// A witness for a full circuit of random requests on an empty state, or of random records.
    /// It is the same every time. A rejected request takes as long to prove as an accepted one.
    pub fn sample_witness(&self, circuit: CircuitId) -> Result<Vec<Fr>, Mistake> {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        match circuit {
            CircuitId::Batch { method, size } => {
                self.batch_witness(size, &self.sample_batch(rng, method, size)?)
            }
            CircuitId::Mapper { size } => self.mapper_witness(size, &self.sample_mapper(rng, size)),
        }
    }

    fn sample_batch(
        &self,
        rng: &mut ChaCha8Rng,
        method: u8,
        size: u16,
    ) -> Result<BatchJob, Mistake> {
        let schema = self
            .schema
            .method(method)
            .map_err(|error| Mistake::new(self.line(), error))?;
        let params = random_leaves(rng, &self.schema.param_widths());
        let request = |seq| {
            let args = random_leaves(rng, &schema.arg_widths());
            let call = Invocation {
                method,
                caller: Address::of_key(&rng.r#gen()),
                args: &args,
                params: &params,
            };
            let execution = self.execute(&call, &mut &BTreeMap::new())?;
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

    fn sample_mapper(&self, rng: &mut ChaCha8Rng, size: u16) -> MapperJob {
        let layout = self.schema.layout;
        let mut records = BTreeMap::new();
        for table in self.schema.tables.iter().cycle().take(size.into()) {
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
