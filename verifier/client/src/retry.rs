//! What to do about a failed call: wait and send it again, or give up.

use std::error::Error as _;
use std::time::Duration;

use rand::Rng;
use sumac_proto::Refusal;
use sumac_trace::RequestId;
use tokio::time::Instant;
use tonic::{Code, Status};

use crate::endpoint::root_cause;
use crate::{Endpoint, Error};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// The bounds put on the time to retry that a server names.
const OVERLOAD_PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(60));
/// How long an overload lasts before the user hears of it, and hears of it again.
const OVERLOAD_NOTICE: Duration = Duration::from_secs(10);

/// The failures since the last reply.
#[derive(Default)]
pub(crate) struct Retry {
    lost_since: Option<Instant>,
    overloaded_since: Option<Instant>,
    /// Whether some sending has had no answer.
    may_have_run: bool,
}

impl Retry {
    /// When to send `request` again after `status`, or why not to.
    pub(crate) fn after(
        &mut self,
        endpoint: &Endpoint,
        status: &Status,
        request: RequestId,
    ) -> Result<Instant, Error> {
        let pause = match Refusal::of(status) {
            Some(Refusal::Overloaded { retry_after }) => self.overloaded(status, retry_after),
            Some(Refusal::Expired) => return Err(Error::Expired(request)),
            Some(Refusal::Forgotten) => return Err(Error::Forgotten(request)),
            _ if is_lost(status) => self.lost(endpoint, status)?,
            // A restart may bring other tokens, and this refusal says nothing of earlier sendings.
            _ if self.may_have_run && status.code() == Code::Unauthenticated => {
                return Err(
                    endpoint.unreachable("an answer was lost, and now the token is refused")
                );
            }
            _ => return Err(failure(endpoint, status)),
        };
        // Clients that were turned away together should not come back together.
        Ok(Instant::now() + pause.mul_f64(rand::thread_rng().gen_range(1.0..1.5)))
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

    /// Each pause is as long as the outage so far, within bounds.
    fn lost(&mut self, endpoint: &Endpoint, status: &Status) -> Result<Duration, Error> {
        self.may_have_run = true;
        let first = self.lost_since.is_none();
        let outage = self.lost_since.get_or_insert_with(Instant::now).elapsed();
        if outage >= endpoint.patience {
            return Err(failure(endpoint, status));
        }
        if first {
            tracing::warn!(cause = ?cause(status), "lost the service; trying again");
        }
        Ok(outage.clamp(FIRST_PAUSE, LONGEST_PAUSE))
    }
}

/// The error for a call that is not tried again.
pub(crate) fn failure(endpoint: &Endpoint, status: &Status) -> Error {
    match status.code() {
        _ if is_lost(status) => endpoint.unreachable(cause(status)),
        Code::Unauthenticated => Error::Unauthenticated,
        Code::Unimplemented => endpoint.unreachable("this is not a Sumac service"),
        _ => Error::Refused(status.message().to_owned()),
    }
}

/// Whether the call's outcome is unknown. A status with a source was made by the transport,
/// whatever its code.
fn is_lost(status: &Status) -> bool {
    use Code::{Aborted, Cancelled, DeadlineExceeded, Internal, Unavailable, Unknown};
    let code = status.code();
    status.source().is_some()
        || matches!(
            code,
            Unavailable | Unknown | Cancelled | DeadlineExceeded | Aborted | Internal
        )
}

fn cause(status: &Status) -> String {
    status
        .source()
        .map_or_else(|| status.message().to_owned(), root_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_token_does_not_hide_that_an_earlier_sending_may_have_run() {
        let (endpoint, id) = (Endpoint::new(""), RequestId::from_bytes([0; 32]));
        let (mut retry, refused) = (Retry::default(), Status::unauthenticated(""));
        let mut after = |status: &Status| retry.after(&endpoint, status, id);
        assert!(matches!(after(&refused), Err(Error::Unauthenticated)));
        assert!(after(&Status::unavailable("")).is_ok());
        assert!(matches!(after(&refused), Err(Error::Unreachable { .. })));
    }
}
