//! Making blocks of the transactions that wait.

use std::sync::Arc;
use std::time::Duration;

use sumac_dictionary::{Breach, Bundle, MAX_BLOCK_KEYS, StateMachine, Validator};
use sumac_proto::dictionary::v1::SubmitReply;
use sumac_server::blocking;
use sumac_trace::SigningKey;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::archive::Archive;
use crate::error::AFTER_DAMAGE;
use crate::program::Runner;
use crate::{Error, Result};

/// The transactions of one call. They go into one block, in order, up to the first that cannot.
pub(crate) struct Job {
    pub(crate) bundles: Vec<Bundle>,
    pub(crate) reply: oneshot::Sender<SubmitReply>,
    /// Its share of the queue.
    pub(crate) _room: OwnedSemaphorePermit,
}

impl Job {
    fn keys(&self) -> usize {
        self.bundles.iter().map(Bundle::weight).sum()
    }
}

pub(crate) struct Sequencer {
    pub(crate) validator: Validator,
    pub(crate) runner: Runner,
    pub(crate) key: SigningKey,
    pub(crate) archive: Arc<Archive>,
}

/// What has come of a job.
struct Taken {
    /// Where its first transactions lie in the block.
    places: std::ops::Range<usize>,
    /// Why the next one is not there, unless the block was full.
    breach: Option<Breach>,
}

impl Sequencer {
    /// Makes a block whenever a job waits and `interval` has passed since the last, until `stop`.
    pub(crate) async fn run(
        mut self,
        mut queue: mpsc::UnboundedReceiver<Job>,
        interval: Duration,
        stop: CancellationToken,
    ) -> Result<()> {
        let (mut due, mut held) = (Instant::now(), None);
        loop {
            let first = async {
                sleep_until(due).await;
                match held.take() {
                    None => queue.recv().await,
                    held => held,
                }
            };
            let Some(Some(first)) = stop.run_until_cancelled(first).await else {
                return Ok(());
            };
            let (mut keys, mut jobs) = (first.keys(), vec![first]);
            while let Ok(job) = queue.try_recv() {
                keys += job.keys();
                if keys > MAX_BLOCK_KEYS {
                    held = Some(job);
                    break;
                }
                jobs.push(job);
            }
            let (started, last) = (Instant::now(), self.validator.head().number());
            self = blocking(move || self.make_block(jobs).map(|()| self)).await??;
            if self.validator.head().number() > last {
                due = started + interval;
            }
        }
    }

    fn make_block(&mut self, mut jobs: Vec<Job>) -> Result<()> {
        let lists = Vec::from_iter(jobs.iter().map(|job| Vec::from_iter(&job.bundles)));
        let faults = self
            .validator
            .screen(&Vec::from_iter(lists.iter().map(Vec::as_slice)));
        for (job, fault) in jobs.iter_mut().zip(&faults) {
            job.bundles
                .truncate(fault.as_ref().map_or(usize::MAX, |(index, _)| *index));
        }

        let mut draft = self.validator.draft(&self.runner as &dyn StateMachine);
        let sound = Vec::from_iter(jobs.iter().flat_map(|job| &job.bundles));
        let (mut runs, mut count) = (draft.foresee(&sound).into_iter(), 0);
        let take = |(job, fault): (&mut Job, Option<(usize, Breach)>)| {
            let (first, mut breach) = (count, fault.map(|(_, breach)| breach));
            let runs = Vec::from_iter(runs.by_ref().take(job.bundles.len()));
            for (bundle, run) in job.bundles.drain(..).zip(runs) {
                let pushed = draft.has_room(&bundle).then(|| draft.push(bundle, run));
                if pushed != Some(Ok(())) {
                    breach = pushed.and_then(Result::err);
                    break;
                }
                count += 1;
            }
            let places = first..count;
            Taken { places, breach }
        };
        let taken = Vec::from_iter(jobs.iter_mut().zip(faults).map(take));

        let mut step = None;
        if !draft.is_empty() {
            let buckets = self.archive.contents(draft.removed())?;
            let (block, made) = draft.seal(buckets, &self.key).map_err(|breach| {
                Error::Invalid(format!(
                    "the folder's slots are damaged: {breach}; {AFTER_DAMAGE}"
                ))
            })?;
            self.archive.append(&block, &made.base, &made.delta)?;
            step = Some(made);
        }
        let head = *step
            .as_ref()
            .map_or(self.validator.head(), |it| &it.base.head);
        for (job, Taken { places, breach }) in jobs.into_iter().zip(taken) {
            let receipts = places.filter_map(|at| Some(step.as_ref()?.receipts.get(head, at)));
            // A caller that has left finds its receipts in the block.
            _ = job.reply.send(SubmitReply {
                receipts: receipts.map(|receipt| receipt.to_bytes()).collect(),
                rule: breach.as_ref().map_or(0, |breach| breach.rule as u32),
                message: breach.map_or_else(String::new, |breach| breach.to_string()),
                head: head.to_bytes(),
            });
        }
        step.into_iter()
            .for_each(|step| self.validator.advance(step));
        Ok(())
    }
}
