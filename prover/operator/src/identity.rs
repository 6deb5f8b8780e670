//! Ties the blinding secret to its service.
//!
//! The secret's own checksum would pass another service's file too, and an epoch that was begun
//! under one secret and goes on under another can never be closed. A folder of the first release
//! gets the tie at its next start.

use hmac::{Hmac, Mac};
use prost::Message;
use sha2::Sha256;
use sumac_trace::ServiceId;
use sumac_trace::internal::Replay;

use crate::{Error, Folder, Result, checksummed};

#[derive(Message, PartialEq)]
struct Identity {
    #[prost(bytes = "vec", tag = "1")]
    service: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    tag: Vec<u8>,
}

impl Identity {
    fn new(service: &[u8], secret: &[u8; 32]) -> Self {
        let mac = Hmac::<Sha256>::new_from_slice(secret).expect("HMAC takes a key of any length");
        let tag = mac
            .chain_update(b"sumac/v1/identity\0")
            .chain_update(service);
        Self {
            service: service.into(),
            tag: tag.finalize().into_bytes().to_vec(),
        }
    }
}

pub(crate) fn write(folder: &Folder, service: ServiceId, secret: &[u8; 32]) -> Result<()> {
    let identity = Identity::new(&service.to_bytes(), secret).encode_to_vec();
    let bytes = checksummed::encode(&identity);
    Ok(folder.disk.write_atomic(&folder.identity(), &bytes)?)
}

/// The service that the folder's secret belongs to, unless nothing says.
pub(crate) fn service(folder: &Folder) -> Result<Option<ServiceId>> {
    let secret = folder.blinding_secret()?;
    let found = match read(folder) {
        Ok(Some(found)) => found,
        Err(error) if error.is_transient() => return Err(error),
        _ => return Ok(None),
    };
    if found == Identity::new(&found.service, &secret) {
        return Ok(found.service.try_into().ok().map(ServiceId::from_bytes));
    } else if is_foreign(folder, &found) {
        return Ok(None);
    }
    let detail = format!(
        "it is not the secret that {:?} was made for",
        folder.identity()
    );
    Err(Error::damaged(&folder.blinding_path(), detail))
}

/// Checks the file itself, which a start writes again.
pub(crate) fn check_file(folder: &Folder) -> Result<()> {
    if read(folder)?.is_some() && matches!(service(folder), Ok(None)) {
        return Err(Error::damaged(
            &folder.identity(),
            "it is another service's",
        ));
    }
    Ok(())
}

fn read(folder: &Folder) -> Result<Option<Identity>> {
    checksummed::read(&folder.disk, &folder.identity())
}

/// Of a file and a secret that disagree, the trace's genesis says which is from elsewhere.
fn is_foreign(folder: &Folder, found: &Identity) -> bool {
    let trace = folder.disk.open_read(&folder.trace()).ok();
    let replay = trace.and_then(|trace| Replay::open(trace.reader(0), None).ok());
    replay.is_some_and(|replay| found.service != replay.chain().service().to_bytes())
}
