//! From a folder, as any stop or crash left it, to a service that is ready to start.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sumac_kvstore::{Entry, Progress, Store};
use sumac_proving::{Keys, Prover};
use sumac_trace::internal::Chain;
use sumac_trace::{Change, Charter, PublicKey, ServiceId, SignedRequest, SigningKey};
use tokio::sync::watch;

use crate::admission::Gate;
use crate::journal::{Payload, unreadable};
use crate::metrics::Metrics;
use crate::pipeline::{Audits, Closed, Prf, Slots};
use crate::replies::{Replies, Reply, Shape};
use crate::shared::Shared;
use crate::task::Stop;
use crate::trace::{Trace, TraceFile};
use crate::{Error, Folder, MirrorChoice, Options, Result, Service, copies};

/// A service's folder, locked and consistent. Its charter says which keys it needs.
pub struct Recovered {
    options: Options,
    folder: Folder,
    store: Store,
    replies: Replies,
    trace: TraceFile,
    chain: Chain,
    closed: Closed,
    signers: HashMap<PublicKey, SigningKey>,
    prf: Prf,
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
        if !is_named && copies::remembered(&folder)?.is_none() {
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
        let closed = Closed::load(&store)?;
        check_trace(&folder, &chain, store.progress(), closed.epoch)?;
        Ok(Self {
            replies: recover_replies(&folder, &store, &closed, chain.service())?,
            signers: signers(&folder, chain.charter())?,
            prf: Prf::new(&*folder.blinding_secret()?, chain.service()),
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

    /// Starts to listen, and to prove whatever is unproven. `keys` are those of the release in
    /// force, and `prover` proves with them. The service never shuts the prover down.
    pub async fn start(self, keys: &Keys, prover: Arc<dyn Prover>) -> Result<Service> {
        let (needed, given) = (self.charter().release().hash(), keys.release().hash());
        if needed != given {
            return Err(Error::Invalid(format!(
                "the service runs release {needed}, and these keys are of release {given}; give \
                 it the keys that it was made or last upgraded with"
            )));
        }
        let shared = Shared {
            charter: self.chain.charter().clone(),
            machine: keys.machine().clone(),
            signers: self.signers,
            prf: self.prf,
            gate: Gate::new(&self.options.limits),
            store: self.store,
            replies: self.replies,
            trace: Trace::new(self.trace, self.chain),
            slots: Slots::new(prover.clone()),
            prover,
            audits: Audits::new(&self.closed),
            metrics: Metrics::default(),
            stop: Stop::default(),
            ending: watch::Sender::new(None),
            folder: self.folder,
            options: self.options,
        };
        Service::start(Arc::new(shared), self.closed).await
    }
}

/// The trace is written from the journal, and the journal is pruned only behind a durable close.
pub(crate) fn check_trace(
    folder: &Folder,
    chain: &Chain,
    journal: Progress,
    pruned: u64,
) -> Result<()> {
    let cuts = chain.next_cut().epoch - 1;
    if chain.executed() > journal.seq || cuts > journal.cuts {
        let detail = format!(
            "it has {} requests and {cuts} cuts, the journal {} and {}",
            chain.executed(),
            journal.seq,
            journal.cuts
        );
        return Err(Error::Stale {
            path: folder.trace(),
            detail,
        });
    } else if chain.epochs() < pruned {
        let detail = format!("it lacks the close of epoch {pruned}");
        return Err(Error::damaged(&folder.trace(), detail));
    }
    Ok(())
}

fn recover_replies(
    folder: &Folder,
    store: &Store,
    closed: &Closed,
    service: ServiceId,
) -> Result<Replies> {
    let durable = store.progress().seq;
    let replies = Replies::open(
        &folder.disk,
        folder.replies(),
        Shape::STANDARD,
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

/// Earlier keys only repeat old receipts, so the service runs without them.
pub(crate) fn signers(
    folder: &Folder,
    charter: &Charter,
) -> Result<HashMap<PublicKey, SigningKey>> {
    let later = charter
        .amendments()
        .iter()
        .filter_map(|amendment| match amendment.change() {
            Change::OperatorKey(key) => Some(*key),
            _ => None,
        });
    let mut signers = HashMap::new();
    for public in later.chain([charter.genesis().operator()]) {
        match folder.operator_key(public) {
            Ok(key) => _ = signers.insert(public, key),
            Err(error) if public == charter.operator() => return Err(error),
            Err(error) => tracing::info!(%error, "receipts of an earlier key cannot be repeated"),
        }
    }
    Ok(signers)
}
