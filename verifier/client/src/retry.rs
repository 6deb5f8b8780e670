//! When to send a failed call again, and when to give up.

use std::time::Duration;

use rand::Rng;
use sumac_proto::Refusal;
use tokio::time::{Instant, sleep};
use tonic::Status;

use crate::failure::{self, Failure};
use crate::{Endpoint, Error, Request};

pub(crate) const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// The bounds put on the time to retry that a server names.
const OVERLOAD_PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(60));
/// How long an overload lasts before the user hears of it, and hears of it again.
const OVERLOAD_NOTICE: Duration = Duration::from_secs(10);
/// How long a read is tried again after a broken connection. A full server closes connections, and
/// so does one that speaks something else, of which the user should hear soon.
pub(crate) const READ_PATIENCE: Duration = Duration::from_secs(2);

/// A wait as a call states it.
pub(crate) fn milliseconds(wait: Duration) -> u32 {
    wait.as_millis().try_into().unwrap_or(u32::MAX)
}

/// The failures since the last reply.
#[derive(Default)]
pub(crate) struct Retry {
    lost_since: Option<Instant>,
    overloaded_since: Option<Instant>,
}

impl Retry {
    /// Waits until `request` should be sent again after `failure`, or says why it should not.
    pub(crate) async fn wait(
        &mut self,
        endpoint: &Endpoint,
        failure: Failure,
        request: &Request,
    ) -> Result<(), Error> {
        if let Some(error) = failure.final_error(endpoint, request) {
            return Err(error);
        }
        let status = &failure.status;
        let pause = match Refusal::of(status) {
            Some(Refusal::Overloaded { retry_after }) => self.overloaded(status, retry_after),
            _ => {
                let is_first = self.lost_since.is_none();
                let pause = self.lost(Instant::now(), endpoint.patience);
                let pause = pause.ok_or_else(|| failure::unanswered(endpoint, status))?;
                if is_first {
                    let cause = failure::cause(status);
                    tracing::warn!(?cause, "lost the service; trying again");
                }
                pause
            }
        };
        sleep(spread(pause)).await;
        Ok(())
    }

    fn overloaded(&mut self, status: &Status, retry_after: Duration) -> Duration {
        self.lost_since = None;
        let since = self.overloaded_since.get_or_insert_with(Instant::now);
        if since.elapsed() >= OVERLOAD_NOTICE {
            *since = Instant::now();
            tracing::info!(reason = ?status.message(), "the service is busy; waiting");
        }
        retry_after.clamp(OVERLOAD_PAUSES.0, OVERLOAD_PAUSES.1)
    }

    /// Each pause is as long as the outage so far, within bounds. `None` once `patience` is spent.
    fn lost(&mut self, at: Instant, patience: Duration) -> Option<Duration> {
        let outage = self.lost_since.get_or_insert(at).elapsed();
        (outage < patience).then(|| outage.clamp(FIRST_PAUSE, LONGEST_PAUSE))
    }
}

/// Makes a call that changes nothing. It waits out an overload, and briefly an outage.
pub(crate) async fn read<T, F: Future<Output = tonic::Result<T>>>(
    endpoint: &Endpoint,
    call: impl Fn() -> F,
) -> tonic::Result<T> {
    within(endpoint.patience.min(READ_PATIENCE), call).await
}

/// Makes a call that may be made twice. It waits out an overload, and an outage for `patience`.
pub(crate) async fn within<T, F: Future<Output = tonic::Result<T>>>(
    patience: Duration,
    call: impl Fn() -> F,
) -> tonic::Result<T> {
    let mut retry = Retry::default();
    loop {
        let started = Instant::now();
        let status = match call().await {
            Ok(answer) => return Ok(answer),
            Err(status) => status,
        };
        let pause = match Refusal::of(&status) {
            Some(Refusal::Overloaded { retry_after }) => retry.overloaded(&status, retry_after),
            _ if failure::is_outage(&status) => retry.lost(started, patience).ok_or(status)?,
            _ => return Err(status),
        };
        sleep(spread(pause)).await;
    }
}

/// Clients that were turned away together should not come back together.
fn spread(pause: Duration) -> Duration {
    pause.mul_f64(rand::thread_rng().gen_range(1.0..1.5))
}
