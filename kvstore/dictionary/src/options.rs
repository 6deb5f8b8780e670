//! How a dictionary's servers run, and their limits. `docs/dictionary.md` explains each.

use std::time::Duration;

use sumac_client::Endpoint;
use sumac_client::registry::Policy;
use sumac_dictionary::DictionaryId;
use sumac_kvstore::Disk;

use crate::share::Share;

/// The most bytes of transactions that wait for a block.
pub(crate) const MAX_QUEUED_BYTES: usize = 64 << 20;
/// What a call counts for among those, at least.
pub(crate) const CALL_BYTES: usize = 2 << 10;
/// The most blocks in one answer.
pub(crate) const MAX_READ: u32 = 4096;
/// An answer ends with the block that takes it past this.
pub(crate) const ANSWER_BYTES: usize = 4 << 20;
/// The longest that a client may wait for a block in one call.
pub(crate) const MAX_WAIT: Duration = Duration::from_secs(20);

/// What every server takes. The default listens on a free port of loopback, open to all who reach it.
#[derive(Clone, Debug)]
pub struct Options {
    /// Where all durable reads and writes go.
    pub disk: Disk,
    /// Where it listens, and who may send transactions.
    pub server: sumac_server::Options,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            disk: Disk::real(),
            server: sumac_server::Options::default(),
        }
    }
}

/// What a sequencer takes beside those.
#[derive(Clone)]
pub struct SequencerOptions {
    /// The least time from one block to the next. A client has a window of these to get its proofs.
    pub block_interval: Duration,
    /// The registry that gets the digests.
    pub registry: Option<(Endpoint, Policy)>,
}

impl SequencerOptions {
    /// The default of [`Self::block_interval`].
    pub const BLOCK_INTERVAL: Duration = Duration::from_millis(500);
}

impl Default for SequencerOptions {
    fn default() -> Self {
        Self {
            block_interval: Self::BLOCK_INTERVAL,
            registry: None,
        }
    }
}

/// What an archive takes beside those.
#[derive(Clone, Debug)]
pub struct ArchiveOptions {
    /// Where it gets blocks: the sequencer, or another archive.
    pub source: Endpoint,
    /// Further servers to get them from, if that one fails.
    pub archives: Vec<String>,
    /// The dictionary.
    pub dictionary: DictionaryId,
    /// The buckets to keep. Its folder remembers them, and a new one takes all unless told otherwise.
    pub share: Option<Share>,
}
