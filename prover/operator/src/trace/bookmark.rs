//! `trace.bookmark`: the chain's state at some entry, written from memory. Its head is the checksum
//! of all that lies before, so only what follows has to be replayed and verified.

use prost::Message;
use sumac_kvstore::DiskFile;
use sumac_trace::internal::Chain;

use crate::{Error, Folder, Result, checksummed};

/// How many bytes before a bookmark are kept in it, so that a reader who does not hash the trace
/// can still tell that the two belong together.
const CONTEXT_BYTES: usize = 64;

#[derive(Message)]
struct Stored {
    #[prost(bytes = "vec", tag = "1")]
    chain: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    context: Vec<u8>,
}

pub(super) struct Bookmark {
    pub(super) chain: Chain,
    context: Vec<u8>,
}

impl Bookmark {
    /// Saves `chain`, all of whose entries `trace` holds durably.
    pub(super) fn write(folder: &Folder, trace: &DiskFile, chain: &Chain) -> Result<()> {
        let stored = Stored {
            chain: chain.to_bytes(),
            context: context(trace, chain)?,
        };
        let bytes = checksummed::encode(&stored.encode_to_vec());
        Ok(folder.disk.write_atomic(&folder.bookmark(), &bytes)?)
    }

    pub(super) fn read(folder: &Folder) -> Result<Option<Self>> {
        let path = folder.bookmark();
        let Some(Stored { chain, context }) = checksummed::read(&folder.disk, &path)? else {
            return Ok(None);
        };
        let chain = Chain::from_bytes(&chain).map_err(|error| Error::damaged(&path, error))?;
        Ok(Some(Self { chain, context }))
    }

    pub(super) fn fits(&self, trace: &DiskFile) -> Result<bool> {
        Ok(
            trace.size()? >= self.chain.end().offset
                && context(trace, &self.chain)? == self.context,
        )
    }
}

fn context(trace: &DiskFile, chain: &Chain) -> Result<Vec<u8>> {
    let mut bytes = vec![0; CONTEXT_BYTES];
    let start = chain.end().offset.saturating_sub(CONTEXT_BYTES as u64);
    trace.read_at(start, &mut bytes)?;
    Ok(bytes)
}
