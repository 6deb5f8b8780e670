//! What a status shows of the requests that it answers, and the error that says so.
//!
//! "Refused" invites a user to sign anew, so it is said only of a request whose every sending was
//! turned away. A proxy can make any code, and the service's own refusals, but for `expired`, say
//! nothing of another sending: that one may have run, or may yet arrive.

use std::error::Error as _;

use sumac_proto::{Origin, Refusal};
use tonic::{Code, Status};

use crate::endpoint::root_cause;
use crate::{Endpoint, Error, Request, advice};

/// The end of a call that carried requests and got no reply to them.
pub(crate) struct Failure {
    pub(crate) status: Status,
    /// Whether the status shows that this sending did not run.
    turned_away: bool,
}

impl Failure {
    /// The status is all that the call to which `sent` were handed got.
    pub(crate) fn of_call<'a>(status: Status, sent: impl IntoIterator<Item = &'a Request>) -> Self {
        // No request of this client is too large, so `OUT_OF_RANGE` is about a garbled reply.
        let is_refusal = matches!(
            status.code(),
            Code::InvalidArgument | Code::Unauthenticated | Code::FailedPrecondition
        );
        let turned_away = match Refusal::of(&status) {
            Some(refusal) => refusal != Refusal::Forgotten,
            None => is_refusal && status.source().is_none(),
        };
        if turned_away {
            sent.into_iter().for_each(Request::note_turned_away);
        }
        Self {
            status,
            turned_away,
        }
    }

    /// The status ends an open stream. A proxy that cuts one drops the replies under way.
    pub(crate) fn of_stream<'a>(
        status: Status,
        sent: impl IntoIterator<Item = &'a Request>,
    ) -> Self {
        match Origin::is_marked(&status) || Refusal::of(&status).is_some() {
            true => Self::of_call(status, sent),
            false => Self::lost(status),
        }
    }

    pub(crate) fn lost(status: Status) -> Self {
        Self {
            status,
            turned_away: false,
        }
    }

    /// The error for `request`, unless sending it again may bring its reply.
    pub(crate) fn final_error(&self, endpoint: &Endpoint, request: &Request) -> Option<Error> {
        let (code, message) = (self.status.code(), self.status.message());
        let id = request.id();
        let in_doubt = |advice| {
            let cause = format!(
                "an earlier sending of request {id} may have run, and this one got {}",
                cause(&self.status)
            );
            endpoint.unanswered(cause, advice)
        };
        Some(match (Refusal::of(&self.status), code) {
            (Some(Refusal::Overloaded { .. }), _) => return None,
            (Some(Refusal::Expired), _) => Error::Expired(id),
            (Some(Refusal::Forgotten), _) => Error::Forgotten(id),
            (_, Code::AlreadyExists | Code::DataLoss) => {
                let cause = format!("request {id} got {}", cause(&self.status));
                endpoint.unanswered(cause, advice::NO_REPLY)
            }
            _ if !self.turned_away => return None,
            (_, Code::Unauthenticated) if request.may_have_run() => in_doubt(advice::TOKEN),
            _ if request.may_have_run() => in_doubt(advice::SEND_AGAIN),
            (_, Code::Unauthenticated) => Error::Unauthenticated,
            _ => Error::Refused(message.to_owned()),
        })
    }
}

/// Whether the status tells of a broken connection or an absent server. One with a source was made
/// by the transport, whatever its code.
pub(crate) fn is_outage(status: &Status) -> bool {
    use Code::{Aborted, Cancelled, DeadlineExceeded, Internal, Unavailable, Unknown};
    status.source().is_some()
        || matches!(
            status.code(),
            Unavailable | Unknown | Cancelled | DeadlineExceeded | Aborted | Internal
        )
}

/// The error for a status that is no word of the service on a request.
pub(crate) fn unanswered(endpoint: &Endpoint, status: &Status) -> Error {
    match status.code() {
        _ if is_outage(status) => endpoint.unreachable(cause(status)),
        Code::Unimplemented => endpoint.unanswered("this is not a Sumac service", advice::PROXY),
        _ => endpoint.unanswered(cause(status), advice::PROXY),
    }
}

pub(crate) fn cause(status: &Status) -> String {
    match status.source() {
        Some(source) => root_cause(source),
        None if is_outage(status) => status.message().to_owned(),
        None => format!("{:?}: {}", status.code(), status.message()),
    }
}
