//! Shares the provers between kinds of job, and keeps each kind's proofs in order.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use sumac_proving::{Job, Proof, ProveError, Prover};
use tokio::sync::{Mutex, oneshot, watch};
use tokio::task::JoinSet;

use crate::{Error, Result};

/// How often the provers' capacity is read again while all of it is in use. Workers come and go.
const CAPACITY_POLL: Duration = Duration::from_millis(100);

/// As many permits as the provers can use, handed out first come, first served. Each kind of job
/// asks for one at a time, so under load they take turns.
pub(crate) struct JobLimit {
    prover: Arc<dyn Prover>,
    queue: Mutex<()>,
    in_use: watch::Sender<usize>,
}

/// The right to have one job in flight.
pub(crate) struct JobPermit(watch::Sender<usize>);

impl JobLimit {
    pub(crate) fn new(prover: Arc<dyn Prover>) -> Self {
        Self {
            prover,
            queue: Mutex::new(()),
            in_use: watch::Sender::new(0),
        }
    }

    pub(crate) async fn acquire(&self) -> JobPermit {
        let _first_in_line = self.queue.lock().await;
        let mut in_use = self.in_use.subscribe();
        while *in_use.borrow_and_update() >= self.prover.capacity().max(1) {
            _ = tokio::time::timeout(CAPACITY_POLL, in_use.changed()).await;
        }
        self.in_use.send_modify(|count| *count += 1);
        JobPermit(self.in_use.clone())
    }

    /// Proves a job under its permit. The prover has verified what it returns.
    pub(crate) async fn prove(&self, job: Job, _permit: JobPermit) -> Result<Proof> {
        self.prover.prove(job).await.map_err(|error| match error {
            ProveError::Stopped => Error::Stopped,
            error => Error::Proving(error.to_string()),
        })
    }

    pub(crate) fn prover(&self) -> &dyn Prover {
        &*self.prover
    }

    pub(crate) fn in_use(&self) -> usize {
        *self.in_use.borrow()
    }
}

impl Drop for JobPermit {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

/// Waits for `work`, and meanwhile clears finished jobs away. It fails as soon as one of them does.
pub(crate) async fn beside<T>(
    jobs: &mut JoinSet<Result<()>>,
    work: impl Future<Output = T>,
) -> Result<T> {
    let mut work = pin!(work);
    loop {
        tokio::select! {
            biased;
            Some(outcome) = jobs.join_next() => outcome.map_err(Error::bug)??,
            value = &mut work => return Ok(value),
        }
    }
}

/// Proofs that finish in any order, and must enter the trace in the order of their jobs.
#[derive(Default)]
pub(crate) struct AppendOrder(Option<oneshot::Receiver<()>>);

/// One job's place in that order.
pub(crate) struct Turn {
    before: Option<oneshot::Receiver<()>>,
    done: oneshot::Sender<()>,
}

impl AppendOrder {
    pub(crate) fn join(&mut self) -> Turn {
        let (done, next) = oneshot::channel();
        let before = self.0.replace(next);
        Turn { before, done }
    }
}

impl Turn {
    /// Runs `step` after those of all earlier turns, or never if one of them was given up.
    pub(crate) async fn take(self, step: impl FnOnce() -> Result<()>) -> Result<()> {
        if let Some(before) = self.before
            && before.await.is_err()
        {
            // The turn that failed reports why.
            return Ok(());
        }
        step()?;
        _ = self.done.send(());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[tokio::test]
    async fn turns_run_in_order_and_none_passes_one_that_failed() {
        let mut order = AppendOrder::default();
        let [first, second, failed, last] = std::array::from_fn(|_| order.join());
        let ran = RefCell::new(Vec::new());
        drop(failed);
        let take = |turn: Turn, number| {
            let ran = &ran;
            turn.take(move || {
                ran.borrow_mut().push(number);
                Ok(())
            })
        };
        tokio::try_join!(take(last, 4), take(second, 2), take(first, 1)).unwrap();
        assert_eq!(ran.into_inner(), [1, 2]);
    }
}
