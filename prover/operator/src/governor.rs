//! The service's side of an amendment.
//!
//! The one step that changes anything is the append of the governor's entry. The key or the proving
//! keys that it names are stored before that, and the service starts afresh after it, from whatever
//! the trace says. So a crash at any point leaves the old charter or the new one.

use std::sync::Arc;

use sumac_trace::internal::{Chain, Entry};
use sumac_trace::{Amendment, Change};

use crate::shared::Shared;
use crate::{Ending, Error, Result, pipeline};

/// While this lives, no request is admitted.
pub(crate) struct Pause {
    shared: Arc<Shared>,
    /// Set once the entry is appended: no request may run under the old charter after that.
    is_final: bool,
}

impl Pause {
    /// Pauses admission, and waits until every request is audited and the journal is pruned.
    pub(crate) async fn begin(shared: &Arc<Shared>) -> Result<Self> {
        if !shared.gate.pause() {
            return Err(Error::Invalid(
                "another change is under way; wait for it".into(),
            ));
        }
        let pause = Self {
            shared: shared.clone(),
            is_final: false,
        };
        tracing::info!("admission is paused for the governor");
        shared.gate.drain().await;
        pipeline::audit(shared, shared.store.pending_progress().seq).await?;
        Ok(pause)
    }

    /// The state of the trace, which stays as it is during the pause.
    pub(crate) fn chain(&self) -> Chain {
        self.shared.trace.chain(Chain::clone)
    }

    /// Appends the governor's entry, and ends the service once that is durable.
    pub(crate) async fn enact(mut self, amendment: Amendment) -> Result<()> {
        if let Change::OperatorKey(key) = amendment.change() {
            self.shared.folder.operator_key(*key).map_err(|error| {
                Error::Invalid(format!("the service does not hold the new key: {error}"))
            })?;
        }
        let number = amendment.number();
        let appended = self
            .shared
            .trace
            .append_with(|_| Some(Entry::Amendment(amendment)));
        let end = appended
            .map_err(|violation| Error::Invalid(format!("the entry is refused: {violation}")))?;
        self.is_final = true;
        let shared = self.shared.clone();
        // A task of its own, since the caller may hang up.
        let finish = tokio::spawn(async move {
            shared
                .unless_ended(shared.trace.until(|extent| extent.bytes >= end))
                .await?;
            tracing::info!(number, "the governor's entry is in the trace");
            shared.end(Ending::Amended);
            Ok(())
        });
        finish.await.map_err(|_| Error::Stopped)?
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        if !self.is_final {
            self.shared.gate.resume();
            tracing::info!("admission goes on, with nothing changed");
        }
    }
}
