//! How the service's tasks block, wait for a failing disk, and learn that they must end.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;

use crate::{Error, Result};

/// How long a task waits before it tries a failed disk again.
pub(crate) const DISK_RETRY: Duration = Duration::from_millis(200);

/// Locks a mutex. A panic elsewhere stops the service, and must not spread while it does.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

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

/// A signal that is given once and stays.
#[derive(Clone, Default)]
pub(crate) struct Stop(watch::Sender<bool>);

impl Stop {
    pub(crate) fn signal(&self) {
        self.0.send_replace(true);
    }

    pub(crate) fn is_signalled(&self) -> bool {
        *self.0.borrow()
    }

    pub(crate) fn signalled(&self) -> impl Future<Output = ()> + Send + Sync + use<> {
        let mut signal = self.0.subscribe();
        // With no sender left, there is no service left either.
        async move { _ = signal.wait_for(|stopped| *stopped).await }
    }

    /// Waits for `work`, unless the signal comes first.
    pub(crate) async fn unless<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.signalled() => Err(Error::Stopped),
            value = work => Ok(value),
        }
    }

    /// Runs `step` on a blocking thread, again and again while the disk fails. Each attempt runs
    /// to its end, so no write is under way once this returns.
    pub(crate) async fn persist<S: Send + 'static, T: Send + 'static>(
        &self,
        what: &'static str,
        mut state: S,
        step: fn(&mut S) -> Result<T>,
    ) -> Result<(S, T)> {
        let mut failed_before = false;
        loop {
            let attempt = move || Ok((step(&mut state), state));
            let outcome;
            (outcome, state) = blocking(attempt).await?;
            match outcome {
                Err(error) if error.is_transient() => {
                    if !std::mem::replace(&mut failed_before, true) {
                        tracing::error!(%error, "cannot {what}; trying again until the disk recovers");
                    }
                    self.unless(tokio::time::sleep(DISK_RETRY)).await?;
                }
                outcome => {
                    if failed_before && outcome.is_ok() {
                        tracing::info!("the disk has recovered: able to {what} again");
                    }
                    return Ok((state, outcome?));
                }
            }
        }
    }
}
