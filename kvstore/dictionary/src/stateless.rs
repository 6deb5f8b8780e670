//! A validator with a folder. It keeps commitments and its window, and no archive.

use std::path::Path;

use sumac_circuits::Program;
use sumac_client::Endpoint;
use sumac_client::dictionary::Dictionary;
use sumac_dictionary::{DictionaryId, SignedDigest, Snapshot, Validator};
use sumac_kvstore::{Disk, FolderLock, lock_folder};
use sumac_trace::Hash;
use tokio_util::sync::CancellationToken;

use crate::folder::Folder;
use crate::follower::{self, Follower};
use crate::program::Runner;
use crate::{Error, Result};

/// A validator that follows a dictionary. Its methods compute, so run them on a thread that may block.
pub struct Stateless {
    follower: Follower,
    dictionary: Dictionary,
    _lock: FolderLock,
}

impl Stateless {
    /// Goes on in the folder `root`, or makes it. A new one starts after the block with the `trusted`
    /// digest, or else at the genesis.
    pub async fn open(
        (disk, root): (&Disk, &Path),
        (server, archives): (&Endpoint, &[String]),
        id: DictionaryId,
        trusted: Option<Hash>,
        programs: &[Program],
    ) -> Result<Self> {
        let found = Folder::find_own(disk, root, id)?;
        let dictionary = match &found {
            Some(folder) => server.dictionary_of(folder.genesis().clone(), archives)?,
            None => server.dictionary(Some(id), archives).await?,
        };
        let genesis = dictionary.genesis();
        let runner = Runner::among(programs, genesis)?;
        let folder = match found {
            Some(folder) => folder,
            None => {
                let digest = trusted.unwrap_or_else(|| Snapshot::first_digest(genesis));
                let start = dictionary.join(digest).await?;
                Folder::make(disk, root, genesis.clone(), |folder| save(folder, &start))?
            }
        };
        let lock = lock_folder(disk, root)?;
        folder.make_durable()?;
        let follower = Follower {
            validator: load(&folder)?,
            folder,
            runner,
        };
        Ok(Self {
            follower,
            dictionary,
            _lock: lock,
        })
    }

    /// Its state, all of which is durable.
    pub fn validator(&self) -> &Validator {
        &self.follower.validator
    }

    /// The servers that it follows.
    pub fn dictionary(&self) -> &Dictionary {
        &self.dictionary
    }

    /// Validates the next blocks, up to `last` at most, and returns the newest that their server has. With
    /// `waits`, it waits some seconds for the first.
    pub async fn step(&mut self, last: u64, waits: bool) -> Result<u64> {
        let news = self.dictionary.blocks(self.next()..=last, waits).await?;
        self.take(news)
    }

    /// Validates whatever comes next. It outlasts any outage of the servers, unless `stop` is cancelled.
    pub async fn follow(&mut self, stop: &CancellationToken) -> Result<()> {
        let news = follower::news(&self.dictionary, self.next(), stop).await;
        news.map_or(Ok(()), |news| self.take(news).map(drop))
    }

    fn next(&self) -> u64 {
        self.validator().head().number() + 1
    }

    fn take(&mut self, news: sumac_client::dictionary::News) -> Result<u64> {
        let (next, newest) = (self.next(), news.head.number());
        let taken = self.follower.take(news.blocks, &news.head, |_, _| Ok(()));
        let saved = match self.next() > next {
            true => save(&self.follower.folder, self.validator()),
            false => Ok(()),
        };
        taken.and(saved).map(|()| newest)
    }

    /// Checks that its blocks lead through a digest from elsewhere, which must not be of a later one.
    pub async fn check_passed(&self, digest: SignedDigest) -> Result<()> {
        let Some(evidence) = (self
            .dictionary
            .fork_between(digest, self.validator().head()))
        .await?
        else {
            return Ok(());
        };
        let checked = evidence.check(self.dictionary.genesis().id(), &self.follower.runner);
        let (block, breach) = checked.map_err(Error::invalid)?;
        Err(self.follower.folder.convict(block, breach, &evidence))
    }
}

fn save(folder: &Folder, validator: &Validator) -> Result<()> {
    let bytes = validator.snapshot().to_bytes();
    Ok(folder.disk.write_atomic(&folder.state(), &bytes)?)
}

/// The sequencer's signature covers every byte of the file.
pub(crate) fn load(folder: &Folder) -> Result<Validator> {
    let (path, root) = (folder.state(), &folder.root);
    if folder.has_archive() {
        return Err(Error::Invalid(format!(
            "{root:?} is a sequencer's or an archive's folder; give the validator one of its own"
        )));
    }
    folder.disk.require(&path)?;
    let damaged = |why: String| sumac_kvstore::Error::damaged(&path, why);
    let snapshot = Snapshot::from_bytes(&folder.disk.read(&path)?);
    let snapshot = snapshot.map_err(|why| damaged(why.to_string()))?;
    Ok(Validator::join(folder.genesis().clone(), snapshot)
        .map_err(|why| damaged(why.to_string()))?)
}
