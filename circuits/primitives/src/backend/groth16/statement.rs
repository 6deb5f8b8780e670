//! What each circuit proves, and the order of its public inputs (clauses B1 and M1).

use ark_ff::AdditiveGroup;
use serde::{Deserialize, Serialize};

use super::BlindedDigest;
use crate::{Commitment, Error, Fr, Schema, Slot};

/// A slot's public inputs before its published outputs.
const SLOT_INPUTS: usize = 4;
/// A blinded digest's public inputs.
const DIGEST_INPUTS: usize = 2;

/// One circuit of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum CircuitId {
    /// Proves from 1 to `size` requests of one method.
    Batch {
        /// The method's number.
        method: u8,
        /// The number of slots.
        size: u16,
    },
    /// Proves up to `size` records of an audit.
    Mapper {
        /// The number of slots.
        size: u16,
    },
}

impl CircuitId {
    /// The number of slots.
    pub fn size(self) -> u16 {
        let (Self::Batch { size, .. } | Self::Mapper { size }) = self;
        size
    }

    /// A name for messages and files: `transfer-13`, or `audit.mapper-60`, which no method can have.
    pub fn name(self, schema: &Schema) -> String {
        match self {
            Self::Batch { method, size } => match schema.method(method) {
                Ok(method) => format!("{}-{size}", method.name),
                Err(_) => format!("method.{method}-{size}"),
            },
            Self::Mapper { size } => format!("audit.mapper-{size}"),
        }
    }

    /// How many public inputs the circuit has, not counting the constant one.
    pub fn public_inputs(self, schema: &Schema) -> Result<usize, Error> {
        Ok(match self {
            Self::Batch { method, size } => {
                let slot = SLOT_INPUTS + schema.method(method)?.output_widths().len();
                usize::from(size) * slot + schema.param_widths().len() + DIGEST_INPUTS
            }
            Self::Mapper { .. } => 2 + 2 * DIGEST_INPUTS,
        })
    }
}

/// "These requests of one method ran correctly, and changed the set of records by this digest."
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BatchStatement {
    /// The requests.
    pub slots: Vec<Slot>,
    /// The leaves of the service's parameters.
    pub params: Vec<Fr>,
    /// The records written, less the records read.
    pub digest: BlindedDigest,
}

impl BatchStatement {
    /// The public inputs for a circuit with `size` slots: each slot's `seq`, caller, commitments
    /// and outputs, all zero in an empty slot; the parameters; the digest's `x` and `y`.
    pub fn public_inputs(&self, size: u16) -> Result<Vec<Fr>, Error> {
        let (size, requests) = (usize::from(size), self.slots.len());
        if !(1..=size).contains(&requests) {
            return Err(Error::BatchSize { size, requests });
        }
        let outputs = self.slots[0].outputs.len();
        let mut inputs = Vec::new();
        for slot in &self.slots {
            if slot.outputs.len() != outputs {
                return Err(Error::LeafCount {
                    expected: outputs,
                    found: slot.outputs.len(),
                });
            }
            let fixed: [Fr; SLOT_INPUTS] = [
                slot.seq.into(),
                slot.caller.into(),
                slot.request.into(),
                slot.response.into(),
            ];
            inputs.extend(fixed.iter().chain(&slot.outputs));
        }
        inputs.resize(size * (SLOT_INPUTS + outputs), Fr::ZERO);
        inputs.extend(&self.params);
        inputs.extend(self.digest.coordinates());
        Ok(inputs)
    }
}

/// "These records have keys that rise from the one in `lo` to the one in `hi`."
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapperStatement {
    /// The commitment to a key below the first record's.
    pub lo: Commitment,
    /// The commitment to the last record's key.
    pub hi: Commitment,
    /// The records that go on to the next epoch.
    pub kept: BlindedDigest,
    /// The absent records that end here.
    pub dropped: BlindedDigest,
}

impl MapperStatement {
    /// The public inputs: `lo`, `hi`, then `x` and `y` of `kept` and of `dropped`.
    pub fn public_inputs(&self) -> Vec<Fr> {
        [
            [self.lo.into(), self.hi.into()],
            self.kept.coordinates(),
            self.dropped.coordinates(),
        ]
        .concat()
    }
}
