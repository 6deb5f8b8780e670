//! What history keeps of one request.

use std::collections::HashMap;

use prost::Message;
use sumac_primitives::Address;
use sumac_trace::{Charter, Disclosure, PublicKey, Receipt, SigningKey};

use crate::journal::Journalled;
use crate::segment::{Part, fingerprint};
use crate::{Error, Result};

/// The fingerprint of a record that is lost, and so may have been anyone's.
pub(super) const LOST: u64 = 0;

/// What the records of an address are found by. Anyone may notify an address that starts with zeros.
pub(super) fn fingerprint_of(address: &[u8]) -> u64 {
    fingerprint(address).max(LOST + 1)
}

/// A disclosure, and who may read it. An empty one stands for a request that is lost.
#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct Record {
    #[prost(bytes = "vec", tag = "1")]
    pub(super) disclosure: Vec<u8>,
    /// The caller, and then the others whom the request notified.
    #[prost(bytes = "vec", repeated, tag = "2")]
    pub(super) readers: Vec<Vec<u8>>,
}

impl Part for Record {
    const HAS_ONE_FINGERPRINT: bool = false;

    fn fingerprints(&self) -> impl Iterator<Item = u64> {
        let readers = self.readers.iter().map(|reader| fingerprint_of(reader));
        readers.chain(self.is_lost().then_some(LOST))
    }
}

impl Record {
    /// The record of a durable request. It is lost if `signers` lack the key for its receipt.
    pub(crate) fn of(
        request: &Journalled,
        charter: &Charter,
        signers: &HashMap<PublicKey, SigningKey>,
    ) -> Self {
        let (executed, service) = (&request.executed, charter.service());
        let Some(key) = signers.get(&charter.operator_at(executed.seq)) else {
            return Self::default();
        };
        let (id, outputs) = (request.signed.id(service), executed.outputs.clone());
        let disclosure = Disclosure::new(
            request.signed.clone(),
            (executed.blinding, executed.args.clone()),
            executed.response.clone(),
            Receipt::sign(key, service, executed.seq, id, request.response, outputs),
        );
        let others = (request.notified.iter()).filter(|other| **other != executed.caller);
        let readers = [&executed.caller].into_iter().chain(others);
        Self {
            disclosure: disclosure.to_bytes(),
            readers: readers.map(|reader| reader.to_bytes().into()).collect(),
        }
    }

    pub(super) fn is_lost(&self) -> bool {
        self.readers.is_empty()
    }

    pub(super) fn is_for(&self, reader: Address) -> bool {
        self.readers.iter().any(|found| *found == reader.to_bytes())
    }

    pub(crate) fn disclosure(&self) -> Result<Disclosure> {
        Disclosure::from_bytes(&self.disclosure).map_err(Error::bug)
    }

    pub(super) fn notified(&self) -> Vec<Address> {
        let others = self.readers.iter().skip(1);
        let others = others.filter_map(|other| other[..].try_into().ok());
        others.map(Address::from_bytes).collect()
    }
}
