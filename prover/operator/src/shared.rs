//! What the tasks of a running service share.

use std::collections::HashMap;
use std::sync::Arc;

use sumac_circuits::internal::Machine;
use sumac_kvstore::Store;
use sumac_proving::Prover;
use sumac_trace::{Charter, PublicKey, SigningKey};
use tokio::sync::watch;

use crate::admission::Gate;
use crate::metrics::Metrics;
use crate::pipeline::{Audits, Prf, Slots};
use crate::replies::Replies;
use crate::task::Stop;
use crate::trace::Trace;
use crate::{Error, Folder, Options, Result};

/// Why a service ended by itself.
#[derive(Clone, Debug)]
pub enum Ending {
    /// The governor's entry is durable. Shut the service down and start it again under that entry.
    Amended,
    /// It cannot go on. What it has acknowledged is durable.
    Failed(Error),
}

/// All of it holds for one charter: after an amendment the service starts afresh.
pub(crate) struct Shared {
    pub(crate) options: Options,
    pub(crate) folder: Folder,
    pub(crate) charter: Charter,
    pub(crate) machine: Arc<Machine>,
    /// The operator's key in force, and those before it that the folder still holds.
    pub(crate) signers: HashMap<PublicKey, SigningKey>,
    pub(crate) prf: Prf,
    pub(crate) gate: Gate,
    pub(crate) store: Store,
    pub(crate) replies: Replies,
    pub(crate) trace: Trace,
    pub(crate) prover: Arc<dyn Prover>,
    pub(crate) slots: Slots,
    pub(crate) audits: Audits,
    pub(crate) metrics: Metrics,
    pub(crate) stop: Stop,
    pub(crate) ending: watch::Sender<Option<Ending>>,
}

impl Shared {
    /// Stops every task. The first reason given is the one that counts.
    pub(crate) fn end(&self, ending: Ending) {
        self.ending
            .send_modify(|first| _ = first.get_or_insert(ending));
        self.stop.signal();
    }

    /// Ends the service for `error`, unless that only says that it is ending.
    pub(crate) fn fail(&self, error: Error) {
        if !self.stop.is_signalled() {
            tracing::error!(%error, "the service cannot go on");
            self.end(Ending::Failed(error));
        }
    }

    /// Waits for `work`. If the service ends first, says why.
    pub(crate) async fn unless_ended<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.stop
            .unless(work)
            .await
            .map_err(|stopped| match &*self.ending.borrow() {
                Some(Ending::Failed(error)) => error.clone(),
                _ => stopped,
            })
    }

    /// Waits until request `seq` is durable. It fails while the disk does.
    pub(crate) async fn durable(&self, seq: u64) -> Result<()> {
        loop {
            let progress = self.store.progress();
            if progress.seq >= seq {
                return Ok(());
            }
            self.store.durable(progress.position.next()).await?;
        }
    }
}
