//! The tasks of a running server, and how they stop.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::Error;

/// Tasks that fail with an `E`. Each ends by itself once `stop` is cancelled, so that none is cut off
/// while it writes.
pub struct Tasks<E: 'static> {
    /// Tells all to stop. Dropping the tasks cancels it too.
    pub stop: CancellationToken,
    running: JoinSet<Result<(), E>>,
}

impl<E> Default for Tasks<E> {
    fn default() -> Self {
        Self {
            stop: CancellationToken::new(),
            running: JoinSet::new(),
        }
    }
}

impl<E: From<Error> + Send> Tasks<E> {
    /// When one ends, for whatever reason, all do.
    pub fn spawn<F: Into<E>>(
        &mut self,
        task: impl Future<Output = Result<(), F>> + Send + 'static,
    ) {
        let stopping = self.stop.clone().drop_guard();
        self.running.spawn(async move {
            let _stopping = stopping;
            task.await.map_err(Into::into)
        });
    }

    /// Stops them, and returns the first error that any has met.
    pub async fn join(&mut self) -> Result<(), E> {
        self.stop.cancel();
        let mut first = Ok(());
        while let Some(ended) = self.running.join_next().await {
            first = first.and(ended.unwrap_or_else(|panic| Err(Error::bug(panic).into())));
        }
        first
    }
}

impl<E> Drop for Tasks<E> {
    fn drop(&mut self) {
        self.stop.cancel();
        self.running.detach_all();
    }
}

/// Runs work that blocks or computes on a thread that may.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::bug)
}

/// The same, once one of `turns` is free. The work goes on if its caller leaves, and keeps its turn.
pub async fn blocking_in_turn<T: Send + 'static>(
    turns: &Arc<Semaphore>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    let turn = turns.clone().acquire_owned().await;
    let working = blocking(move || {
        let _turn = turn;
        work()
    });
    working.await
}
