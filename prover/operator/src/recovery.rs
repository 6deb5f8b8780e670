//! From a folder, as any stop or crash left it, to a service that is ready to start.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sumac_kvstore::{Entry, Store};
use sumac_trace::internal::Chain;
use sumac_trace::{Charter, PublicKey, ServiceId, SignedRequest, SigningKey};
use zeroize::Zeroizing;

use crate::closed::ClosedEpoch;
use crate::journal::{Payload, unreadable};
use crate::replies::{Replies, Reply, Retention};
use crate::trace::{TraceFile, check_against_journal};
use crate::{Error, Folder, MirrorChoice, Options, Result, copies};

/// A service's folder, locked and consistent. Its charter says which keys it needs.
pub struct Recovered {
    pub(crate) options: Options,
    pub(crate) folder: Folder,
    pub(crate) store: Store,
    pub(crate) replies: Replies,
    pub(crate) trace: TraceFile,
    pub(crate) chain: Chain,
    pub(crate) closed: ClosedEpoch,
    pub(crate) signers: HashMap<PublicKey, SigningKey>,
    pub(crate) blinding_secret: Zeroizing<[u8; 32]>,
}

impl Recovered {
    /// Locks the service in `root` and recovers it. It blocks, for as long as it takes to read
    /// what was written since the last bookmarks.
    pub fn open(root: &Path, options: Options) -> Result<Self> {
        options.check()?;
        let folder = Folder::open(&options.disk, root)?;
        copies::require_servable(&folder)?;
        let alone = Self::recover(folder.clone(), options)?;
        let service = alone.chain.service();
        for trace in &alone.options.not_behind {
            copies::require_not_behind(&folder, service, trace)?;
        }
        let is_named = matches!(alone.options.mirror, MirrorChoice::At(_));
        if !is_named && folder.mirror()?.is_none() {
            return Ok(alone);
        }
        // Only a folder that has proved whole is copied to the mirror, and then opened with it.
        let mut options = alone.options.clone();
        drop(alone);
        options.disk = copies::attach(&folder, service, &options.mirror)?;
        Self::recover(Folder::at(&options.disk, root), options)
    }

    fn recover(folder: Folder, options: Options) -> Result<Self> {
        let store = Store::open(&options.disk, &folder.store(), &options.store)?;
        let (trace, chain) = TraceFile::recover(&folder)?;
        let closed = ClosedEpoch::load(&store)?;
        check_against_journal(&folder, &chain, store.progress(), closed.epoch)?;
        Ok(Self {
            replies: recover_replies(&folder, &store, &closed, chain.service())?,
            signers: folder.operator_keys(chain.charter())?,
            blinding_secret: folder.blinding_secret()?,
            options,
            folder,
            store,
            trace,
            chain,
            closed,
        })
    }

    /// The genesis and the amendments so far.
    pub fn charter(&self) -> &Charter {
        self.chain.charter()
    }

    /// Where the folder keeps its copy of the keys of the release in force.
    pub fn keys_folder(&self) -> PathBuf {
        self.folder.keys(self.charter().release())
    }
}

fn recover_replies(
    folder: &Folder,
    store: &Store,
    closed: &ClosedEpoch,
    service: ServiceId,
) -> Result<Replies> {
    let durable = store.progress().seq;
    let replies = Replies::open(
        &folder.disk,
        folder.replies(),
        Retention::STANDARD,
        closed.last_seq,
        durable,
    )?;
    let mut journal = store.journal_after(replies.last())?;
    while let Some(entry) = journal.next_entry()? {
        if let Entry::Commit(commit) = entry {
            let payload = Payload::of(&commit)?;
            let signed =
                SignedRequest::from_bytes(&payload.signed).map_err(|_| unreadable(&commit))?;
            replies.push(Arc::new(Reply::new(signed.id(service), payload)));
        }
    }
    if replies.last() != durable {
        return Err(Error::bug("the replies do not end where the journal does"));
    }
    Ok(replies)
}
