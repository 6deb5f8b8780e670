//! `trace.closes`: how many epochs the trace has closed.
//!
//! A trace that is put back from an older copy must not lead to a second close of an epoch. Under
//! Groth16 the store's checkpoint follows each close, and shows that one is lacking. Under Spartan
//! it does not, so this file does.

use prost::Message;
use sumac_trace::ServiceId;
use sumac_trace::internal::Chain;

use crate::{Error, Folder, Result, checksummed};

#[derive(Message)]
struct Closes {
    #[prost(bytes = "vec", tag = "1")]
    service: Vec<u8>,
    #[prost(uint64, tag = "2")]
    epochs: u64,
}

/// Notes the closes of `chain`, all of whose entries are durable.
pub(super) fn write(folder: &Folder, chain: &Chain) -> Result<()> {
    if chain.spartan().is_none() {
        return Ok(());
    }
    let closes = Closes {
        service: chain.service().to_bytes().into(),
        epochs: chain.epochs(),
    };
    let bytes = checksummed::encode(&closes.encode_to_vec());
    Ok(folder.disk.write_atomic(&folder.closes(), &bytes)?)
}

pub(super) fn read(folder: &Folder, service: Option<ServiceId>) -> Result<Option<u64>> {
    match checksummed::read::<Closes>(&folder.disk, &folder.closes())? {
        Some(found) if service.is_some_and(|own| found.service != own.to_bytes()) => {
            Err(Error::damaged(&folder.closes(), "it is another service's"))
        }
        found => Ok(found.map(|found| found.epochs)),
    }
}
