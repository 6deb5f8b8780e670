//! From a client's message to its reply.
//!
//! An accepted request must be provable, or the trace stops for ever. So `check` tests all that a
//! verifier will, and `execute` runs the program's constraints before it commits. Nothing that
//! depends on a commit is said before that commit is durable.

mod check;
mod execute;
mod gate;
mod ordered;
mod refused;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use sumac_circuits::internal::Machine;
use sumac_kvstore::Store;
use sumac_primitives::Seq;
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use sumac_server::Readiness;
use sumac_trace::{Charter, PublicKey, SigningKey};
use tokio::sync::watch;
use tonic::Status;

use self::check::check_size;
use self::execute::Admitted;
pub(crate) use self::gate::Gate;
use self::refused::Refused;
use crate::Error;
use crate::clock::Clock;
use crate::counters::{Counters, Stage};
use crate::replies::Replies;
use crate::supervisor::Shutdown;
use crate::task::blocking;
use crate::trace::TraceProgress;

type Outcome = Result<Admitted, Refused>;

/// Executes and answers requests. It meets the pipeline only in the store, the replies and the
/// trace's progress.
pub(crate) struct Admission {
    pub(crate) charter: Arc<Charter>,
    pub(crate) machine: Arc<Machine>,
    /// The operator's key in force, and those before it that the folder still holds.
    pub(crate) signers: HashMap<PublicKey, SigningKey>,
    /// There is one if a method reads the time.
    pub(crate) clock: Option<Arc<Clock>>,
    pub(crate) gate: Arc<Gate>,
    pub(crate) store: Arc<Store>,
    pub(crate) replies: Arc<Replies>,
    pub(crate) trace: watch::Receiver<TraceProgress>,
    pub(crate) counters: Arc<Counters>,
    pub(crate) shutdown: Shutdown,
}

impl Admission {
    /// Runs one request and answers it.
    pub(crate) async fn submit(
        self: &Arc<Self>,
        request: SubmitRequest,
    ) -> Result<SubmitReply, Status> {
        let request = check_size(request).map_err(|refused| self.refuse(refused))?;
        if self.is_crowded_out(&request) {
            return Err(self.refuse(Refused::Backlog));
        }
        let (mut outcomes, _) = self.admit_in_order([request].into()).await;
        self.answer(outcomes.pop().unwrap_or(Err(Refused::Stopping)))
            .await
    }

    /// The `seq` after the last that is durable.
    pub(crate) fn next_seq(&self) -> u64 {
        self.store.progress().seq + 1
    }

    /// The status of a call without a valid token.
    pub(crate) fn unauthenticated(&self) -> Status {
        self.refuse(Refused::Token)
    }

    /// Commits requests one after the other, up to the first refusal. Returns the outcomes, and the
    /// requests from the refused one on.
    async fn admit_in_order(
        self: &Arc<Self>,
        mut requests: VecDeque<SubmitRequest>,
    ) -> (Vec<Outcome>, VecDeque<SubmitRequest>) {
        let (permit, admission) = (self.gate.enter().await, self.clone());
        let work = blocking(move || {
            let _executing = permit;
            let mut outcomes = Vec::with_capacity(requests.len());
            while let Some(request) = requests.front() {
                outcomes.push(admission.admit(request));
                if outcomes.last().is_some_and(Result::is_err) {
                    break;
                }
                requests.pop_front();
            }
            Ok((outcomes, requests))
        });
        work.await
            .unwrap_or_else(|error| (vec![Err(error.into())], VecDeque::new()))
    }

    async fn answer(&self, outcome: Outcome) -> Result<SubmitReply, Status> {
        let depends_on = match &outcome {
            Ok(admitted) => admitted.seq,
            // A crash could still undo the commits that have made it expire.
            Err(Refused::Expired { expiry }) => *expiry,
            Err(_) => 0,
        };
        let outcome = match self.durable(depends_on).await {
            Ok(()) => outcome,
            Err(error) if error.is_transient() => Err(Refused::Unsynced),
            Err(error) => Err(error.into()),
        };
        outcome
            .and_then(|admitted| self.counters.time(Stage::Reply, || self.sign(&admitted)))
            .map_err(|refused| self.refuse(refused))
    }

    /// Waits until request `seq` is durable. It fails while the disk does.
    async fn durable(&self, seq: u64) -> sumac_kvstore::Result<()> {
        loop {
            let progress = self.store.progress();
            if progress.seq >= seq {
                return Ok(());
            }
            self.store.durable(progress.position.next()).await?;
        }
    }

    fn sign(&self, Admitted { seq, reply }: &Admitted) -> Result<SubmitReply, Refused> {
        let undecodable = || Error::bug(format!("the reply to request {seq} cannot be decoded"));
        let operator = self
            .charter
            .operator_at(Seq::new(*seq).ok_or_else(undecodable)?);
        let key = self.signers.get(&operator);
        let key = key.ok_or(Refused::KeyGone { seq: *seq })?;
        let signed = reply.sign(key, self.charter.service(), *seq);
        Ok(signed.ok_or_else(undecodable)?)
    }

    fn refuse(&self, refused: Refused) -> Status {
        self.counters.refuse(refused.name());
        tracing::debug!(cause = refused.name(), "refused a request");
        if let Refused::Fatal(error) = &refused {
            self.shutdown.fail(error.clone());
        }
        refused.into_status()
    }
}

impl Readiness for Admission {
    /// The service is healthy while it can make requests durable.
    fn is_healthy(&self) -> bool {
        self.store.health().is_ok()
    }

    fn busy(&self) -> Status {
        self.refuse(Refused::Busy)
    }
}
