//! The tasks of a running service, and how they stop.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use sumac_kvstore::Pace;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::task::{DISK_RETRY, blocking};
use crate::{Error, Result};

/// Why a service ended by itself.
#[derive(Clone, Debug)]
pub enum Ending {
    /// The governor's entry is durable. Shut the service down and start it again under that entry.
    Amended,
    /// It cannot go on. What it has acknowledged is durable.
    Failed(Error),
}

/// Owns the tasks that run for as long as the service does. Each ends by itself at the shutdown,
/// so that none is cut off while it writes. Dropping this begins the shutdown.
pub(crate) struct Supervisor {
    shutdown: Shutdown,
    tasks: JoinSet<()>,
}

/// How a part of the service learns that it must stop, or makes all stop.
#[derive(Clone, Default)]
pub(crate) struct Shutdown {
    token: CancellationToken,
    ending: watch::Sender<Option<Ending>>,
    mirror: Option<Arc<Path>>,
    /// The work that waits for the disk, and why.
    stalled: Arc<Mutex<BTreeMap<&'static str, Error>>>,
}

impl Supervisor {
    /// Damage that ends the service is said to be the mirror's if it lies under `mirror`.
    pub(crate) fn new(mirror: Option<PathBuf>) -> Self {
        Self {
            shutdown: Shutdown {
                mirror: mirror.map(Arc::from),
                ..Shutdown::default()
            },
            tasks: JoinSet::new(),
        }
    }

    pub(crate) fn shutdown(&self) -> &Shutdown {
        &self.shutdown
    }

    /// If the task fails or panics, the service ends.
    pub(crate) fn spawn<E: Into<Error>>(
        &mut self,
        task: impl Future<Output = Result<(), E>> + Send + 'static,
    ) {
        let shutdown = self.shutdown.clone();
        self.tasks.spawn(async move {
            match AssertUnwindSafe(task).catch_unwind().await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => shutdown.fail(error.into()),
                Err(_) => shutdown.fail(Error::bug("a task panicked")),
            }
        });
    }

    /// Tells every task to stop.
    pub(crate) fn stop(&self) {
        self.shutdown.token.cancel();
    }

    /// Waits until every task has ended.
    pub(crate) async fn join(&mut self) {
        while self.tasks.join_next().await.is_some() {}
    }

    /// Waits until the service ends by itself.
    pub(crate) async fn ended(&self) -> Ending {
        let mut ending = self.shutdown.ending.subscribe();
        let ended = ending.wait_for(Option::is_some).await;
        let ended = ended.ok().and_then(|ending| ending.clone());
        ended.unwrap_or(Ending::Failed(Error::Stopped))
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.stop();
        self.tasks.detach_all();
    }
}

impl Shutdown {
    /// Stops every task. The first reason given is the one that counts.
    pub(crate) fn end(&self, ending: Ending) {
        self.ending
            .send_modify(|first| _ = first.get_or_insert(ending));
        self.token.cancel();
    }

    /// Ends the service for `error`, unless that only says that it is ending.
    pub(crate) fn fail(&self, error: Error) {
        if !self.has_begun() {
            let error = error.blaming(self.mirror.as_deref());
            tracing::error!(%error, "the service cannot go on");
            self.end(Ending::Failed(error));
        }
    }

    /// What cannot be done while the disk fails, if anything, and why.
    pub(crate) fn stall(&self) -> Option<String> {
        let stalled = self.stalled.lock();
        let (what, error) = stalled.first_key_value()?;
        Some(format!("cannot {what}: {error}"))
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.token.is_cancelled()
    }

    /// A token that is cancelled when the shutdown begins.
    pub(crate) fn token(&self) -> CancellationToken {
        self.token.child_token()
    }

    /// Waits for `work`. If the service ends first, says why.
    pub(crate) async fn unless<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.token.cancelled() => Err(match &*self.ending.borrow() {
                Some(Ending::Failed(error)) => error.clone(),
                _ => Error::Stopped,
            }),
            value = work => Ok(value),
        }
    }

    /// As [`Self::persist`], for long reading at `rate` bytes a second, which the stop cuts short.
    pub(crate) async fn read<S: Send + 'static, T: Send + 'static>(
        &self,
        what: &'static str,
        rate: NonZero<u64>,
        state: S,
        step: fn(&S, &Pace) -> Result<T>,
    ) -> Result<T> {
        let pace = Pace::new(rate);
        let reading = self.persist(what, (state, pace.clone(), step), |(state, pace, step)| {
            step(state, pace)
        });
        let mut reading = pin!(reading);
        match self.unless(&mut reading).await {
            Ok(read) => Ok(read?.1),
            Err(stopped) => {
                pace.stop();
                _ = reading.await;
                Err(stopped)
            }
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
        loop {
            let attempt = move || Ok((step(&mut state), state));
            let outcome;
            (outcome, state) = blocking(attempt).await?;
            match outcome {
                Err(error) if error.is_transient() => {
                    let is_new = self.stalled.lock().insert(what, error.clone()).is_none();
                    if is_new && !self.has_begun() {
                        tracing::error!(%error, "cannot {what}; trying again until the disk recovers");
                    }
                    self.unless(tokio::time::sleep(DISK_RETRY)).await?;
                }
                outcome => {
                    if self.stalled.lock().remove(what).is_some() && outcome.is_ok() {
                        tracing::info!("the disk has recovered: able to {what} again");
                    }
                    return Ok((state, outcome?));
                }
            }
        }
    }
}
