//! From a call's updates to the journal, and to promises. Signatures are checked and made in
//! batches on all cores, and only the book is under a lock.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sumac_kvstore::{CommitError, Position, Store};
use sumac_proto::Refusal;
use sumac_proto::registry::v1::{Outcome, Reason};
use sumac_registry::{
    EntryId, Promise, PublicKey, RegistryId, SigningKey, Unfit, Update, UpdateId,
};
use sumac_server::limits::MAX_TRACKED_CALLERS;
use sumac_server::{RateLimit, blocking};
use tokio::sync::{Notify, Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::book::{Batch, Book};
use crate::options::{FULL_COMMIT_BYTES, Limits, MAX_QUEUED_CALLS, Options};

/// Calls are taken together until they have this many updates.
const BATCH: usize = 256;
/// When to send again what met a full queue or a failing disk.
const RETRY: Duration = Duration::from_millis(200);
/// How long an entry is held for a recall, beside three commits.
const HOLD: Duration = Duration::from_secs(30);

pub(crate) fn overloaded(why: impl Into<String>) -> Status {
    Refusal::Overloaded { retry_after: RETRY }.status(why)
}

/// One call.
pub(crate) struct Job {
    updates: Vec<Vec<u8>>,
    /// No outcome may be shown before the position is durable.
    reply: oneshot::Sender<Result<(Vec<Outcome>, Position), Status>>,
}

/// An update whose signatures hold.
struct Signed<'a> {
    update: Update,
    id: UpdateId,
    bytes: &'a [u8],
}

pub(crate) struct Admission {
    registry: RegistryId,
    key: SigningKey,
    limits: Limits,
    hold: Duration,
    store: Arc<Store>,
    desk: Mutex<Desk>,
    queue: mpsc::Sender<Job>,
    /// The open commit has got its first update, or is full.
    pub(crate) grown: Notify,
}

struct Desk {
    book: Book,
    rates: RateLimit<PublicKey>,
    /// Until when each entry takes nothing but a recall.
    held: HashMap<EntryId, Instant>,
}

fn refusal(reason: Reason, message: impl ToString) -> Outcome {
    Outcome {
        promise: Vec::new(),
        reason: reason.into(),
        message: message.to_string(),
    }
}

fn unfit(unfit: Unfit) -> Outcome {
    let reason = match unfit {
        Unfit::Unapproved => Reason::Unapproved,
        Unfit::Superseded => Reason::Superseded,
        Unfit::Expired => Reason::Expired,
        Unfit::Stale => Reason::Stale,
        Unfit::Early => Reason::Early,
        Unfit::Busy => Reason::Busy,
        _ => Reason::Unspecified,
    };
    refusal(reason, unfit)
}

impl Admission {
    /// [`Self::run`] takes the receiver.
    pub(crate) fn new(
        (registry, key): (RegistryId, SigningKey),
        options: &Options,
        store: Arc<Store>,
        book: Book,
    ) -> (Self, mpsc::Receiver<Job>) {
        let (limits, (queue, jobs)) = (options.limits, mpsc::channel(MAX_QUEUED_CALLS));
        let (rate, burst) = (limits.writer_rate, limits.writer_burst);
        let desk = Desk {
            book,
            rates: RateLimit::new(rate, burst, MAX_TRACKED_CALLERS, Instant::now()),
            held: HashMap::new(),
        };
        let admission = Self {
            registry,
            key,
            limits,
            hold: HOLD + 3 * options.commit_interval,
            store,
            desk: Mutex::new(desk),
            queue,
            grown: Notify::new(),
        };
        (admission, jobs)
    }

    /// Admits or refuses each update, and returns once all that it says is durable.
    pub(crate) async fn put(&self, updates: Vec<Vec<u8>>) -> Result<Vec<Outcome>, Status> {
        let (reply, replied) = oneshot::channel();
        let stopping = || Status::unavailable("the registry is stopping");
        self.queue
            .try_send(Job { updates, reply })
            .map_err(|error| match error {
                mpsc::error::TrySendError::Full(_) => overloaded("too many updates are waiting"),
                mpsc::error::TrySendError::Closed(_) => stopping(),
            })?;
        let (outcomes, position) = replied.await.map_err(|_| stopping())??;
        self.store
            .durable(position)
            .await
            .map_err(|_| disk_fails())?;
        Ok(outcomes)
    }

    /// Hands what has queued up to a free thread, so batches grow with the load.
    pub(crate) async fn run(
        self: Arc<Self>,
        mut jobs: mpsc::Receiver<Job>,
        threads: usize,
        stop: CancellationToken,
    ) -> crate::Result<()> {
        let free = Arc::new(Semaphore::new(threads));
        while let Ok(thread) = free.clone().acquire_owned().await
            && let Some(Some(first)) = stop.run_until_cancelled(jobs.recv()).await
        {
            let (mut count, mut some) = (first.updates.len(), vec![first]);
            while count < BATCH
                && let Ok(job) = jobs.try_recv()
            {
                count += job.updates.len();
                some.push(job);
            }
            let this = self.clone();
            tokio::spawn(blocking(move || {
                this.work(some);
                drop(thread);
            }));
        }
        _ = free.acquire_many(threads as u32).await;
        Ok(())
    }

    fn work(&self, jobs: Vec<Job>) {
        let (calls, replies): (Vec<_>, Vec<_>) =
            jobs.into_iter().map(|job| (job.updates, job.reply)).unzip();
        let mut checked = self.check(calls.iter().flatten()).into_iter();
        let mut desk = self.desk.lock();
        let admitted = calls.iter().map(|call| {
            let own: Vec<_> = checked.by_ref().take(call.len()).collect();
            let admit = |one: Result<Signed<'_>, _>| match one {
                Ok(signed) => self.admit(&mut desk, &signed),
                Err(refused) => Ok(Err(refused)),
            };
            own.into_iter().map(admit).collect::<Result<Vec<_>, _>>()
        });
        let admitted: Vec<_> = admitted.collect();
        let position = self.store.pending_progress().position;
        drop(desk);
        let promise = |(id, commit)| Outcome {
            promise: Promise::sign(self.registry, &self.key, id, commit).to_bytes(),
            ..Outcome::default()
        };
        for (reply, admitted) in replies.into_iter().zip(admitted) {
            let outcomes = |all: Vec<Result<_, _>>| {
                let each = all
                    .into_iter()
                    .map(|one| one.map_or_else(|refused| refused, promise));
                (each.collect(), position)
            };
            // A caller that has left sends its updates again.
            _ = reply.send(admitted.map(outcomes));
        }
    }

    fn check<'a>(
        &self,
        all: impl Iterator<Item = &'a Vec<u8>>,
    ) -> Vec<Result<Signed<'a>, Outcome>> {
        let decode = |bytes: &'a Vec<u8>| {
            let update =
                Update::from_bytes(bytes).map_err(|why| refusal(Reason::Malformed, why))?;
            let id = update.id(self.registry);
            Ok(Signed { update, id, bytes })
        };
        let mut all: Vec<_> = all.map(decode).collect();
        if !Update::are_signed(self.registry, all.iter().flatten().map(|one| &one.update)) {
            let is_forged = |one: &Signed<'_>| !Update::are_signed(self.registry, [&one.update]);
            for one in all
                .iter_mut()
                .filter(|one| one.as_ref().is_ok_and(is_forged))
            {
                *one = Err(refusal(Reason::Unapproved, "a signature is wrong"));
            }
        }
        all
    }

    /// The update and its commit, or its refusal. The outer error ends its call.
    fn admit(
        &self,
        Desk { book, rates, held }: &mut Desk,
        &Signed {
            ref update,
            id,
            bytes,
        }: &Signed<'_>,
    ) -> Result<Result<(UpdateId, u64), Outcome>, Status> {
        if let Some(commit) = book.commit_of(update, id) {
            return Ok(Ok((id, commit)));
        }
        let now = Instant::now();
        if let Err((why, change)) = book.entries.check(update, book.open) {
            // Its keepers have approved it, and a writer has got in first.
            let is_outrun = matches!(why, Unfit::Stale | Unfit::Busy) && change.is_recall();
            if is_outrun && book.entries.last(change.entry()).is_some() {
                held.insert(change.entry(), now + self.hold);
            }
            return Ok(Err(unfit(why)));
        }
        let is_held = |entry| held.get(&entry).is_some_and(|until| now < *until);
        if (update.changes().iter()).any(|it| !it.is_recall() && is_held(it.entry())) {
            return Ok(Err(refusal(
                Reason::Busy,
                "the entry's keepers are recalling it",
            )));
        }
        if let Some(limit) = book.limit_passed(update, &self.limits) {
            return Ok(Err(refusal(Reason::Full, limit)));
        }
        let before = book.batch.updates.len();
        if before >= 2 * FULL_COMMIT_BYTES {
            return Err(overloaded("the open commit is full"));
        }
        for signer in update.signers() {
            rates.take(signer, now).map_err(|retry_after| {
                Refusal::Overloaded { retry_after }.status("a signer is over its rate")
            })?;
        }
        let journalled = (self.store.begin()).commit(Vec::new(), |_| Ok(bytes.to_vec()));
        journalled.map_err(|_: CommitError<Infallible>| disk_fails())?;
        book.admit(update, id, bytes);
        if !held.is_empty() {
            (update.changes().iter()).for_each(|change| _ = held.remove(&change.entry()));
        }
        if before == 0 || book.batch.updates.len() >= FULL_COMMIT_BYTES {
            self.grown.notify_one();
        }
        Ok(Ok((id, book.open)))
    }

    /// Looks at the book.
    pub(crate) fn book<T>(&self, look: impl FnOnce(&Book) -> T) -> T {
        look(&self.desk.lock().book)
    }

    /// Closes the open commit. It is not durable before the position is.
    pub(crate) fn cut(&self) -> sumac_kvstore::Result<(Position, Batch)> {
        let (mut desk, now) = (self.desk.lock(), Instant::now());
        let (position, _) = self.store.cut(|_, _| Vec::new())?;
        desk.held.retain(|_, until| now < *until);
        Ok((position, desk.book.close()))
    }
}

fn disk_fails() -> Status {
    overloaded("the registry cannot write to its disk")
}
