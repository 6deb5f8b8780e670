//! Closing commits, and making the book and the archive again from the journal.

use std::sync::Arc;
use std::time::Duration;

use sumac_kvstore::{Entry, Store};
use sumac_registry::Update;
use sumac_registry::internal::Checkpoint;
use sumac_server::blocking;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::Result;
use crate::admission::Admission;
use crate::archive::Archive;
use crate::book::Book;
use crate::folder::Folder;
use crate::identity::Identity;
use crate::options::FULL_COMMIT_BYTES;

/// How long a commit waits before it tries a failed disk again.
const DISK_RETRY: Duration = Duration::from_millis(100);

/// Runs the whole journal again, without its signatures, which were checked before it took them.
pub(crate) fn recover(
    folder: &Folder,
    identity: &Identity,
    store: &Store,
) -> Result<(Book, Archive)> {
    let registry = identity.public.registry();
    let (mut book, archive) = (
        Book::new(registry),
        Archive::new(&folder.disk, &folder.root)?,
    );
    let mut journal = store.journal_after(0)?;
    while let Some(entry) = journal.next_entry()? {
        let Entry::Commit(commit) = entry else {
            archive.finish(&archive.build(book.close()))?;
            continue;
        };
        let update = Update::from_bytes(&commit.payload).ok();
        let Some(update) = update.filter(|it| book.entries.check(it, book.open).is_ok()) else {
            let detail = format!(
                "update {} of the journal is not this registry's",
                commit.seq
            );
            return Err(sumac_kvstore::Error::damaged(&folder.store(), detail).into());
        };
        book.admit(&update, update.id(registry), &commit.payload);
    }
    Ok((book, archive))
}

/// The checkpoint of all that the archive has, which is durable.
pub(crate) fn sign(identity: &Identity, archive: &Archive) -> Checkpoint {
    let (size, root) = archive.index(|it| (it.log.size(), it.log.root(0..it.log.size())));
    Checkpoint::sign(&identity.public, &identity.key, size, root)
}

pub(crate) struct Committer {
    pub(crate) identity: Identity,
    pub(crate) interval: Duration,
    pub(crate) admission: Arc<Admission>,
    pub(crate) store: Arc<Store>,
    pub(crate) archive: Arc<Archive>,
    pub(crate) signed: watch::Sender<Checkpoint>,
    /// Somebody does not want to wait for the interval.
    pub(crate) urged: Notify,
    pub(crate) stop: CancellationToken,
}

impl Committer {
    /// Closes commits until the stop, but none before `confirmed` has ended.
    pub(crate) async fn run(self: Arc<Self>, confirmed: impl Future) -> Result<()> {
        let (stop, mut due) = (&self.stop, Instant::now());
        stop.run_until_cancelled(confirmed).await;
        while stop.run_until_cancelled(self.wait(due)).await.is_some() {
            due = Instant::now() + self.interval;
            let this = self.clone();
            blocking(move || this.commit()).await??;
        }
        Ok(())
    }

    /// Waits until the open commit has an update and is due, or is full.
    async fn wait(&self, due: Instant) {
        loop {
            let bytes = self.admission.book(|book| book.batch.updates.len());
            if bytes >= FULL_COMMIT_BYTES {
                return;
            }
            tokio::select! {
                () = self.admission.grown.notified() => {}
                () = sleep_until(due), if bytes > 0 => return,
                () = self.urged.notified(), if bytes > 0 => return,
            }
        }
    }

    fn commit(&self) -> Result<Option<()>> {
        let stop = &self.stop;
        let Some((position, batch)) = persist(stop, || self.admission.cut())? else {
            return Ok(None);
        };
        if persist(stop, || self.store.durable(position).wait())?.is_none() {
            return Ok(None);
        }
        let (changes, built) = (batch.leaves.len(), self.archive.build(batch));
        Ok(
            persist(stop, || Ok(self.archive.finish(&built)?))?.map(|()| {
                let checkpoint = sign(&self.identity, &self.archive);
                tracing::debug!(commit = checkpoint.commit(), changes, "closed a commit");
                self.signed.send_replace(checkpoint);
            }),
        )
    }
}

/// Runs `step` again and again while the disk fails. It blocks, and gives `None` at the stop.
fn persist<T>(
    stop: &CancellationToken,
    mut step: impl FnMut() -> sumac_kvstore::Result<T>,
) -> Result<Option<T>> {
    let mut has_warned = false;
    while !stop.is_cancelled() {
        match step() {
            Err(error) if error.is_transient() => {
                if !std::mem::replace(&mut has_warned, true) {
                    tracing::error!(%error, "cannot close a commit; trying until the disk recovers");
                }
                std::thread::sleep(DISK_RETRY);
            }
            done => return Ok(Some(done?)),
        }
    }
    Ok(None)
}
