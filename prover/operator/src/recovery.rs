//! From a folder, as any stop or crash left it, to a service that is ready to start.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sumac_kvstore::{Entry, Store};
use sumac_trace::internal::Chain;
use sumac_trace::{Amendment, Charter, PublicKey, ServiceId, SignedRequest, SigningKey};
use zeroize::Zeroizing;

use crate::clock::Clock;
use crate::closed::ClosedEpoch;
use crate::damage::{Damage, Findings, Remedy};
use crate::history::History;
use crate::journal::{Journalled, Payload, unreadable};
use crate::replies::{Replies, Reply, ReplyFiles};
use crate::trace::{Inspection, TraceFile};
use crate::{Error, Folder, MirrorChoice, Options, RegistryLink, Result, check, copies, identity};

/// A service's folder, locked and consistent. Its charter says which keys it needs.
pub struct Recovered {
    pub(crate) options: Options,
    pub(crate) folder: Folder,
    pub(crate) store: Store,
    pub(crate) replies: Replies,
    pub(crate) history: Option<History>,
    pub(crate) registry: Option<RegistryLink>,
    pub(crate) trace: TraceFile,
    pub(crate) chain: Chain,
    pub(crate) closed: ClosedEpoch,
    pub(crate) signers: HashMap<PublicKey, SigningKey>,
    pub(crate) blinding_secret: Zeroizing<[u8; 32]>,
    /// What the service can run without.
    pub(crate) damaged: Vec<Damage>,
}

impl Recovered {
    /// Locks the service in `root` and recovers it. It blocks, for as long as it takes to read
    /// every file.
    pub fn open(root: &Path, mut options: Options) -> Result<Self> {
        options.check()?;
        options.store.max_records = options.limits.records;
        let folder = Folder::open(&options.disk, root)?;
        folder.role()?.require_servable(root)?;
        let store = Store::open(&options.disk, &folder.store(), &options.store)?;
        let trace = Inspection::of(&folder, identity::service(&folder)?)?;
        let pruned = Store::inspect_checkpoint(&options.disk, &folder.store())?;
        trace.hold_against_journal(&folder, check::closed_epochs(pruned, store.progress()))?;
        let mut recovered = Self::recover(folder.clone(), options, store, &trace)?;
        let (charter, mut found) = (trace.chain.charter(), Findings::default());
        for other in &recovered.options.not_behind {
            copies::require_not_behind(&folder, charter.service(), other)?;
        }
        folder.remove_key_drafts()?;
        check::replaceable(&folder, Some(charter), &mut found)?;

        let is_named = matches!(recovered.options.mirror, MirrorChoice::At(_));
        if is_named || !matches!(folder.mirror(), Ok(None)) {
            // Only a folder that has proved whole is copied to the mirror, and then opened with it.
            let mut options = recovered.options.clone();
            drop(recovered);
            options.disk = copies::attach(&folder, charter, &options.mirror, &found)?;
            let store = Store::open(&options.disk, &folder.store(), &options.store)?;
            recovered = Self::recover(Folder::at(&options.disk, root), options, store, &trace)?;
        }
        identity::write(
            &recovered.folder,
            charter.service(),
            &recovered.blinding_secret,
        )?;
        recovered.trace.bookmark(&trace.chain);
        recovered.history = recovered.open_history()?;
        recovered.registry =
            (recovered.folder).choose_registry(charter, &recovered.options.registry)?;
        if recovered.registry.is_some() {
            found
                .0
                .retain(|damage| damage.path != folder.registry_link());
        } else if let Some(registry) = charter.genesis().registry() {
            tracing::warn!(%registry, "no verifier counts an epoch as audited without --registry");
        }
        // History that has been opened may have been mended, or erased.
        found.0.retain(|damage| {
            !damage.path.starts_with(folder.history()) && damage.path != folder.history_retention()
                || recovered.history.is_some() && damage.remedy != Remedy::Restart
        });
        recovered.damaged = found.0;
        Ok(recovered)
    }

    fn open_history(&self) -> Result<Option<History>> {
        let (charter, pruned) = (self.charter(), self.closed.last_seq);
        // A new history starts with what the journal still holds under this charter.
        let amended = charter.amendments().last().map_or(0, Amendment::last_seq);
        let bounds = [pruned.max(amended), pruned, self.store.progress().seq];
        History::open(
            &self.folder,
            charter.service(),
            self.options.history,
            bounds,
        )
    }

    fn recover(folder: Folder, options: Options, store: Store, found: &Inspection) -> Result<Self> {
        let (chain, closed) = (found.chain.clone(), ClosedEpoch::load(&store)?);
        Ok(Self {
            trace: TraceFile::recover(&folder, found)?,
            replies: recover_replies(&folder, &store, &closed, chain.service())?,
            signers: folder.operator_keys(chain.charter())?,
            blinding_secret: folder.blinding_secret()?,
            history: None,
            registry: None,
            damaged: Vec::new(),
            options,
            folder,
            store,
            chain,
            closed,
        })
    }

    /// The service's clock, unless no method of its program reads the time.
    pub(crate) fn clock(&self) -> Result<Option<Clock>> {
        let schema = self.charter().release().schema();
        if !schema.methods.iter().any(|method| method.timed) {
            return Ok(None);
        }
        // What the trace lacks yet has run under this release.
        let mut journal = self.store.journal_after(self.chain.executed())?;
        let mut latest = self.chain.time();
        while let Some(entry) = journal.next_entry()? {
            if let Entry::Commit(commit) = entry {
                let request = Journalled::of(&commit)?;
                let method = schema.method_named(request.signed.method());
                let time = method.and_then(|(_, method)| method.time(&request.executed.outputs));
                latest = latest.max(time.unwrap_or_default());
            }
        }
        Clock::open(&self.folder, self.chain.service(), latest, &self.options).map(Some)
    }

    /// The genesis and the amendments so far.
    pub fn charter(&self) -> &Charter {
        self.chain.charter()
    }

    /// The folder's own copy of the keys of the release in force, unless that is damaged.
    pub fn keys_folder(&self) -> Result<PathBuf> {
        let keys = self.folder.keys(self.charter().release());
        match self
            .damaged
            .iter()
            .find(|damage| damage.path.starts_with(&keys))
        {
            Some(damage) => Err(Error::Invalid(format!("{damage}, or give --keys"))),
            None => Ok(keys),
        }
    }
}

fn recover_replies(
    folder: &Folder,
    store: &Store,
    closed: &ClosedEpoch,
    service: ServiceId,
) -> Result<Replies> {
    let durable = store.progress().seq;
    let files = ReplyFiles::of(folder, Some(service));
    let replies = Replies::open(files, closed.last_seq, durable)?;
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
