//! The service's side of an amendment.
//!
//! The one step that changes anything is the append of the governor's entry. The key or the proving
//! keys that it names are stored before that, and the service starts afresh after it, from whatever
//! the trace says. So a crash at any point leaves the old charter or the new one.

use std::sync::Arc;

use sumac_trace::internal::{Chain, Entry};
use sumac_trace::{Amendment, Change, Charter, PublicKey, Release};

use crate::admission::Gate;
use crate::pipeline::Audits;
use crate::supervisor::Shutdown;
use crate::task::blocking;
use crate::trace::Trace;
use crate::{Ending, Error, Folder, Result};

/// Refuses an upgrade under which a request that is already signed could run with other arguments
/// than its caller meant. The rules of the trace allow one, so only this stops it.
fn check_arguments(charter: &Charter, next: &Release) -> Result<()> {
    let redefined = charter.redefined_by(next.schema());
    (redefined.first()).map_or(Ok(()), |change| Err(Error::Invalid(change.refusal())))
}

/// What the governor may have a running service do.
pub(crate) struct Governance {
    pub(crate) folder: Folder,
    pub(crate) gate: Arc<Gate>,
    pub(crate) audits: Arc<Audits>,
    pub(crate) trace: Arc<Trace>,
    pub(crate) shutdown: Shutdown,
}

/// While this lives, no request is admitted.
pub(crate) struct Pause {
    governance: Arc<Governance>,
    /// Set once the entry is appended: no request may run under the old charter after that.
    is_final: bool,
}

impl Governance {
    /// As [`Folder::new_operator_key`].
    pub(crate) async fn new_operator_key(&self) -> Result<PublicKey> {
        let folder = self.folder.clone();
        blocking(move || folder.new_operator_key()).await
    }

    /// Pauses admission, and waits until every request is audited and the journal is pruned.
    pub(crate) async fn pause(self: &Arc<Self>) -> Result<Pause> {
        if !self.gate.pause() {
            return Err(Error::Invalid(
                "another change is under way; wait for it".into(),
            ));
        }
        let pause = Pause {
            governance: self.clone(),
            is_final: false,
        };
        tracing::info!("admission is paused for the governor");
        self.gate.drain().await;
        self.audits.of_committed().await?;
        Ok(pause)
    }
}

impl Pause {
    /// The state of the trace, which stays as it is during the pause.
    pub(crate) fn chain(&self) -> Chain {
        self.governance.trace.chain(Chain::clone)
    }

    /// Appends the governor's entry, and ends the service once that is durable. Returns the state
    /// of the trace after it.
    pub(crate) async fn enact(mut self, amendment: Amendment) -> Result<Chain> {
        let Governance { folder, trace, .. } = &*self.governance;
        match amendment.change() {
            Change::OperatorKey(key) => {
                folder.operator_key(*key).map_err(|error| {
                    Error::Invalid(format!("the service does not hold the new key: {error}"))
                })?;
            }
            Change::Upgrade(next) => trace.chain(|chain| check_arguments(chain.charter(), next))?,
            _ => {}
        }
        let number = amendment.number();
        let appended = self
            .governance
            .trace
            .append_with(|_| Some(Entry::Amendment(amendment)));
        let end = appended
            .map_err(|violation| Error::Invalid(format!("the entry is refused: {violation}")))?;
        self.is_final = true;
        let governance = self.governance.clone();
        // A task of its own, since the caller may hang up.
        let finish = tokio::spawn(async move {
            let Governance {
                trace, shutdown, ..
            } = &*governance;
            shutdown
                .unless(trace.until(|progress| progress.bytes >= end))
                .await?;
            tracing::info!(number, "the governor's entry is in the trace");
            shutdown.end(Ending::Amended);
            Ok(trace.chain(Chain::clone))
        });
        finish.await.map_err(|_| Error::Stopped)?
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        if !self.is_final {
            self.governance.gate.resume();
            tracing::info!("admission goes on, with nothing changed");
        }
    }
}
