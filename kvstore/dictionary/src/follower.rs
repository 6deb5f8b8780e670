//! Getting blocks and validating them, as archives and validators do.

use std::time::Duration;

use sumac_client::dictionary::{Dictionary, News};
use sumac_dictionary::{Block, Evidence, SignedDigest, SignedHeader, Step, Validator};
use tokio_util::sync::CancellationToken;

use crate::folder::Folder;
use crate::program::Runner;
use crate::{Error, Result};

/// The pause after every server has failed.
const PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Follower {
    pub(crate) folder: Folder,
    pub(crate) validator: Validator,
    pub(crate) runner: Runner,
}

impl Follower {
    /// Validates the blocks, and has `keep` take each before the validator moves on. `head` is the newest
    /// that their server has. It blocks.
    pub(crate) fn take(
        &mut self,
        blocks: impl IntoIterator<Item = Block>,
        head: &SignedHeader,
        keep: impl Fn(&Block, &Step) -> Result<()>,
    ) -> Result<()> {
        for block in blocks {
            let number = block.head.number();
            let step = match self.validator.validate(&block, &self.runner) {
                Ok(step) => step,
                Err(breach) if breach.convicts() => {
                    let evidence = Evidence::invalid_block(&self.validator, block);
                    return Err(self.folder.convict(number, breach, &evidence));
                }
                Err(breach) => return Err(Error::invalid(breach)),
            };
            keep(&block, &step)?;
            self.validator.advance(step);
        }
        self.check_same(head.digest())
    }

    /// Holds a signed digest against the last block, if it is of that.
    fn check_same(&self, other: SignedDigest) -> Result<()> {
        let own = self.validator.head().digest();
        own.check_same(&other).map_err(|breach| {
            let evidence = Evidence::fork(self.folder.genesis().clone(), [own, other]);
            self.folder.convict(own.number, breach, &evidence)
        })
    }
}

/// Waits for blocks from `first` on, however long no server answers. It gives `None` at the stop,
/// and no block if there has been none for a while.
pub(crate) async fn news(
    dictionary: &Dictionary,
    first: u64,
    stop: &CancellationToken,
) -> Option<News> {
    let mut has_warned = false;
    let patiently = async {
        loop {
            match dictionary.blocks(first..=u64::MAX, true).await {
                Ok(news) => return news,
                Err(_) if std::mem::replace(&mut has_warned, true) => {}
                Err(error) => tracing::warn!(%error, "cannot get blocks; trying again"),
            }
            tokio::time::sleep(PAUSE).await;
        }
    };
    stop.run_until_cancelled(patiently).await
}
