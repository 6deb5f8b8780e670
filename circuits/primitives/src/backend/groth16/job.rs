//! The private inputs of a proof, and the statement that follows from them.
//!
//! A job is all that a prover needs. The operator computes each statement itself, here, without
//! running a circuit, and so takes no prover's word for anything.

use super::{
    BatchStatement, BlindedDigest, Digest, DigestBlinding, MapperStatement, digest::record_hasher,
};
use crate::{
    Access, Blinding, Commitment, Error, ExecutedRequest, Fr, Key, Layout, Record, Schema, Slot,
    Suite, hash::Domain,
};

/// The inputs of a batch proof.
#[derive(Clone, PartialEq, Eq)]
pub struct BatchJob {
    /// The method's number.
    pub method: u8,
    /// The leaves of the service's parameters.
    pub params: Vec<Fr>,
    /// The requests, in trace order.
    pub requests: Vec<ExecutedRequest>,
    /// What hides the batch's digest.
    pub blinding: DigestBlinding,
}

impl BatchJob {
    /// What a proof of this job shows.
    pub fn statement(&self, schema: &Schema, suite: Suite) -> Result<BatchStatement, Error> {
        let method = schema.method(self.method)?;
        schema.check_params(&self.params)?;
        let slots = self.requests.iter().map(|request| {
            method.check_outputs(&request.outputs)?;
            let commit = |blocks: Vec<Fr>| super::commit_message(suite, request.blinding, &blocks);
            Ok(Slot {
                seq: request.seq,
                caller: request.caller,
                request: commit(method.pack_request(&request.args)?),
                response: commit(method.pack_response(&request.response)?),
                outputs: request.outputs.clone(),
            })
        });
        Ok(BatchStatement {
            slots: slots.collect::<Result<_, Error>>()?,
            params: self.params.clone(),
            digest: self.digest(&schema.layout, suite),
        })
    }

    /// The records that its requests wrote, less those that they read.
    pub fn digest(&self, layout: &Layout, suite: Suite) -> BlindedDigest {
        let (mut written, mut read) = (Vec::new(), Vec::new());
        for request in &self.requests {
            for Access { key, old, new } in &request.accesses {
                let hash = record_hasher(*layout, suite, *key);
                written.push(hash(new.as_ref(), request.seq));
                read.extend(old.as_ref().map(|old| hash(old.value.as_ref(), old.seq)));
            }
        }
        (Digest::of_hashes(&written) - Digest::of_hashes(&read)).blind(self.blinding)
    }
}

/// The key between two mappers, and what hides it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Boundary {
    /// The last key of the earlier mapper, or [`Key::ZERO`] before the first.
    pub key: Key,
    /// The `r` of its commitment.
    pub blinding: Blinding,
}

impl Boundary {
    /// The commitment that both mappers publish.
    pub fn commitment(&self, suite: Suite) -> Commitment {
        Commitment::to_blocks(suite, Domain::BOUNDARY, self.blinding, &[self.key.into()])
    }
}

/// The inputs of a mapper proof. It keeps the present records and drops the absent ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MapperJob {
    /// Where the mapper before this one ended.
    pub lo: Boundary,
    /// A run of the snapshot's records, by rising key.
    pub records: Vec<Record>,
    /// What hides the last key.
    pub hi_blinding: Blinding,
    /// What hides the digest of the present records.
    pub kept_blinding: DigestBlinding,
    /// What hides the digest of the absent records.
    pub dropped_blinding: DigestBlinding,
}

impl MapperJob {
    /// Where this mapper ends: the next one's `lo`.
    pub fn hi(&self) -> Boundary {
        let key = self.records.last().map_or(self.lo.key, |record| record.key);
        Boundary {
            key,
            blinding: self.hi_blinding,
        }
    }

    /// What a proof of this job shows.
    pub fn statement(&self, layout: &Layout, suite: Suite) -> MapperStatement {
        let digest = |present: bool| -> Digest {
            let records = self
                .records
                .iter()
                .filter(|record| record.value.is_some() == present);
            let hashes =
                records.map(|r| record_hasher(*layout, suite, r.key)(r.value.as_ref(), r.seq));
            Digest::of_hashes(&Vec::from_iter(hashes))
        };
        MapperStatement {
            lo: self.lo.commitment(suite),
            hi: self.hi().commitment(suite),
            kept: digest(true).blind(self.kept_blinding),
            dropped: digest(false).blind(self.dropped_blinding),
        }
    }
}
