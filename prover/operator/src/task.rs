//! How the service's tasks block, and wait for a failing disk.

use std::time::Duration;

use crate::{Error, Result};

/// How long a task waits before it tries a failed disk again.
pub(crate) const DISK_RETRY: Duration = Duration::from_millis(200);

/// Runs work that blocks or computes on a thread that may.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_cancelled() => Err(Error::Stopped),
        Err(error) => Err(Error::bug(error)),
    }
}
