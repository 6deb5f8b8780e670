//! The tasks of a running server, and how they stop.

use std::time::Duration;

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::{Error, Result};

/// How long a task waits before it tries a failed disk again.
const DISK_RETRY: Duration = Duration::from_millis(100);

/// Each ends by itself once `stop` is cancelled, so that none is cut off while it writes.
#[derive(Default)]
pub(crate) struct Tasks {
    pub(crate) stop: CancellationToken,
    running: JoinSet<Result<()>>,
}

impl Tasks {
    /// When one ends, for whatever reason, all do.
    pub(crate) fn spawn<E: Into<Error>>(
        &mut self,
        task: impl Future<Output = Result<(), E>> + Send + 'static,
    ) {
        let stopping = self.stop.clone().drop_guard();
        self.running.spawn(async move {
            let _stopping = stopping;
            task.await.map_err(Into::into)
        });
    }

    /// Stops them, and returns the first error that any has met.
    pub(crate) async fn join(&mut self) -> Result<()> {
        self.stop.cancel();
        let mut first = Ok(());
        while let Some(ended) = self.running.join_next().await {
            first = first.and(ended.unwrap_or_else(|panic| Err(Error::Bug(panic.to_string()))));
        }
        first
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        self.stop.cancel();
        self.running.detach_all();
    }
}

/// Runs work that blocks or computes on a thread that may.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    (tokio::task::spawn_blocking(work).await).map_err(|panic| Error::Bug(panic.to_string()))
}

/// Runs `step` again and again while the disk fails. It blocks, and gives `None` at the stop.
pub(crate) fn persist<T>(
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
