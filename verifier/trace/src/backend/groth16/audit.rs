//! The verifier's half of an audit: add up the batches' digests, reduce the mappers' summaries, then
//! check the equation.

use sumac_primitives::Commitment;
use sumac_primitives::groth16::{BatchStatement, BlindedDigest, CircuitId, DigestBlinding};

use super::claim::Claim;
use super::entry::{Batch, Mapper};
use super::key::VerifyingKey;
use super::proof::Proof;
use crate::backlog::Backlog;
use crate::charter::Charter;
use crate::epochs::Epochs;
use crate::layout::close::NetBlinding;
use crate::layout::entry::Entry;
use crate::layout::wire::{Reader, Writer, fields};
use crate::rule::{Rule, Violation};

#[derive(Clone, Debug, Default)]
pub(crate) struct DigestAudit {
    /// The digests of the batches of the requests since the last cut.
    running: BlindedDigest,
    /// Empty unless a cut is open.
    open: Reduction,
    /// The records that the last closed epoch kept.
    kept: BlindedDigest,
}

/// The two sides of the open epoch's equation, so far.
#[derive(Clone, Debug, Default)]
struct Reduction {
    /// What the last epoch kept, plus this epoch's batches.
    expected: BlindedDigest,
    mappers: u64,
    /// Where the last mapper ends.
    hi: Option<Commitment>,
    kept: BlindedDigest,
    dropped: BlindedDigest,
}
fields!(Reduction: expected, mappers, hi, kept, dropped);

impl DigestAudit {
    pub(crate) fn cut(&mut self) {
        self.open = Reduction {
            expected: self.kept + std::mem::take(&mut self.running),
            ..Reduction::default()
        };
    }

    pub(crate) fn proofs(&self) -> u64 {
        self.open.mappers
    }

    pub(crate) fn close(&mut self, epoch: u64, blinding: NetBlinding) -> Result<(), Violation> {
        let blinding = DigestBlinding::from_bytes(&blinding.0).ok_or_else(|| {
            Violation::malformed("the close holds a blinding that is out of range")
        })?;
        let found = self.open.kept + self.open.dropped + blinding.times_generator();
        Rule::AuditEquation.require(self.open.expected == found, || {
            format!("the records audited in epoch {epoch} are not those that its requests left")
        })?;
        self.kept = std::mem::take(&mut self.open).kept;
        Ok(())
    }

    pub(crate) fn save(&self, epochs: &Epochs, out: Writer) -> Writer {
        let mut out = out.put(&self.running).put(&epochs.open);
        if epochs.open.is_some() {
            out = out.put(&self.open);
        }
        out.put(&epochs.closed).put(&self.kept)
    }

    pub(crate) fn load(&mut self, input: &mut Reader<'_>) -> Result<Epochs, Violation> {
        let mut epochs = Epochs::default();
        (self.running, epochs.open) = (input.get()?, input.get()?);
        if epochs.open.is_some() {
            self.open = input.get()?;
        }
        (epochs.closed, self.kept) = (input.get()?, input.get()?);
        Ok(epochs)
    }

    pub(crate) fn batch(
        &mut self,
        batch: &Batch,
        charter: &Charter,
        epochs: &Epochs,
        backlog: &mut Backlog,
    ) -> Result<Claim, Violation> {
        let Batch {
            method,
            size,
            count,
            digest,
            ..
        } = *batch;
        let key = key(charter, CircuitId::Batch { method, size })?;
        Rule::BatchSize.require((1..=size).contains(&count), || {
            format!("the batch claims {count} requests, in a circuit for 1 to {size}")
        })?;
        let cut = epochs.last_cut().last_seq;
        let slots = backlog.take(method, count.into(), cut)?;
        let is_before_cut = slots.first().is_some_and(|slot| slot.seq.get() <= cut);
        if is_before_cut && epochs.open.is_some() {
            self.open.expected += digest;
        } else {
            self.running += digest;
        }
        let params = charter.genesis().params().to_vec();
        let statement = BatchStatement {
            slots,
            params,
            digest,
        };
        Ok(Claim {
            rule: Rule::BatchProof,
            key,
            proof: batch.proof.clone(),
            // Without inputs no proof holds. The rules above leave no such case.
            inputs: statement.public_inputs(size).unwrap_or_default(),
        })
    }

    /// Each mapper's keys rise from `lo` to `hi`, so linked mappers hold no key twice. The first
    /// may start anywhere: records that it skips are missed by the equation.
    pub(crate) fn mapper(
        &mut self,
        mapper: &Mapper,
        charter: &Charter,
        epochs: &Epochs,
    ) -> Result<Claim, Violation> {
        let key = key(charter, CircuitId::Mapper { size: mapper.size })?;
        let epoch = epochs.require_open("a mapper")?.cut.epoch;
        let (open, statement) = (&mut self.open, &mapper.statement);
        Rule::MapperLink.require(open.hi.is_none_or(|hi| hi == statement.lo), || {
            let number = open.mappers + 1;
            format!("mapper {number} of epoch {epoch} does not start where the one before it ends")
        })?;
        open.mappers += 1;
        open.hi = Some(statement.hi);
        open.kept += statement.kept;
        open.dropped += statement.dropped;
        Ok(Claim {
            rule: Rule::MapperProof,
            key,
            proof: mapper.proof.clone(),
            inputs: statement.public_inputs(),
        })
    }
}

fn key(charter: &Charter, id: CircuitId) -> Result<VerifyingKey, Violation> {
    let release = charter.release();
    let circuit = Rule::KnownCircuit.require_some(release.circuit(id), || {
        format!("the release has no circuit {}", id.name(release.schema()))
    })?;
    Ok(circuit.key.clone())
}

impl From<DigestBlinding> for NetBlinding {
    fn from(blinding: DigestBlinding) -> Self {
        Self(blinding.to_bytes())
    }
}

impl Entry {
    /// The circuit and the proof, in an entry that has them.
    pub fn proof(&self) -> Option<(CircuitId, &Proof)> {
        match self {
            Self::Batch(Batch {
                method,
                size,
                proof,
                ..
            }) => Some((
                CircuitId::Batch {
                    method: *method,
                    size: *size,
                },
                proof,
            )),
            Self::Mapper(Mapper { size, proof, .. }) => {
                Some((CircuitId::Mapper { size: *size }, proof))
            }
            _ => None,
        }
    }
}
