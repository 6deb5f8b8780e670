//! Why a request gets no reply, as `service.proto` promises to say it.

use std::time::Duration;

use sumac_client::internal::time_text;
use sumac_proto::Refusal;
use sumac_trace::EXPIRY_WINDOW;
use tonic::Status;

use crate::options::REPLY_RETENTION;
use crate::{ClockJump, Error};

/// When to come back after a refusal whose end the service cannot foresee.
const RETRY_AFTER: Duration = Duration::from_millis(500);

pub(super) enum Refused {
    Token,
    Invalid(String),
    /// The same for a request that has run and for one that has not.
    WrongOpening,
    Expired {
        expiry: u64,
    },
    Forgotten,
    TooEarly {
        next_seq: u64,
    },
    /// The time is before the earliest that the caller signed.
    BeforeWindow {
        now: u64,
        earliest: u64,
    },
    /// The time is past the latest that the caller signed, for good.
    AfterWindow {
        now: u64,
        latest: u64,
    },
    Clock(ClockJump),
    Backlog,
    Rate(Duration),
    Busy,
    Paused,
    Stopping,
    /// The disk failed before the commit.
    Disk,
    /// The disk failed after the commit, which may yet become durable, or under its stored reply.
    Unsynced,
    /// The program broke its own constraints.
    Mistake(String),
    /// The request ran under an operator's key that is gone.
    KeyGone {
        seq: u64,
    },
    /// The request would add a record beyond this many.
    Full(u64),
    /// The request has run, as far as this damaged file of replies can tell.
    ReplyLost(String),
    /// The service cannot go on.
    Fatal(Error),
}

impl Refused {
    /// The refusal for an `expiry` that does not allow `seq`, of a request that is not remembered.
    pub(super) fn check_expiry(expiry: u64, seq: u64) -> Result<(), Self> {
        if expiry >= seq + EXPIRY_WINDOW {
            Err(Self::TooEarly { next_seq: seq })
        } else if expiry + REPLY_RETENTION < seq {
            Err(Self::Forgotten)
        } else if expiry < seq {
            Err(Self::Expired { expiry })
        } else {
            Ok(())
        }
    }

    /// The refusal of a request whose reply seems to be stored, and cannot be read.
    pub(super) fn unread(error: Error) -> Self {
        use sumac_kvstore::Error::{Damaged, UnknownVersion};
        match &error {
            Error::Store(Damaged { path, .. } | UnknownVersion { path, .. }) => {
                tracing::error!(?path, "a reply cannot be repeated, as its file is damaged");
                Self::ReplyLost(path.file_name().unwrap_or_default().display().to_string())
            }
            _ if error.is_transient() => Self::Unsynced,
            _ => error.into(),
        }
    }

    /// When the same request may be admitted, if waiting can help.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        match self {
            // Rounded up, since the trailer counts whole milliseconds.
            Self::Rate(wait) => Some(*wait + Duration::from_millis(1)),
            Self::Backlog | Self::Busy | Self::Paused | Self::Disk => Some(RETRY_AFTER),
            _ => None,
        }
    }

    /// Its label in the metrics.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Token => "token",
            Self::Invalid(_) | Self::WrongOpening => "invalid",
            Self::Expired { .. } | Self::Forgotten | Self::TooEarly { .. } => "expiry",
            Self::BeforeWindow { .. } | Self::AfterWindow { .. } => "window",
            Self::Clock(_) => "clock",
            Self::Backlog => "backlog",
            Self::Rate(_) => "rate",
            Self::Busy => "busy",
            Self::Paused | Self::Stopping => "paused",
            Self::Disk | Self::Unsynced => "disk",
            Self::Full(_) => "records",
            Self::Mistake(_) | Self::KeyGone { .. } | Self::ReplyLost(_) | Self::Fatal(_) => {
                "fault"
            }
        }
    }

    pub(super) fn into_status(self) -> Status {
        let later = Refusal::Overloaded {
            retry_after: self.retry_after().unwrap_or(RETRY_AFTER),
        };
        match self {
            Self::Token => Status::unauthenticated(
                "the token is missing or wrong; ask the service's operator for one",
            ),
            Self::Invalid(cause) => Status::invalid_argument(cause),
            Self::WrongOpening => Status::invalid_argument(
                "the blinding and the arguments do not open the signed commitment",
            ),
            Self::Expired { expiry } => Refusal::Expired.status(format!(
                "the request expired at seq {expiry} and has not run; sign a new one"
            )),
            Self::Forgotten => Refusal::Forgotten.status(format!(
                "the request expired over {REPLY_RETENTION} positions ago; the trace says whether it ran"
            )),
            Self::TooEarly { next_seq } => Refusal::TooEarly.status(format!(
                "the expiry must be below {}; sign the request with an earlier one",
                next_seq + EXPIRY_WINDOW
            )),
            Self::BeforeWindow { now, earliest } => Refusal::TooEarly.status(format!(
                "the request may not run before {}, and the service's time is {}; send it then, or \
                 check your clock",
                time_text(earliest),
                time_text(now)
            )),
            Self::AfterWindow { now, latest } => Refusal::Expired.status(format!(
                "the request expired at {} and has not run; the service's time is {}",
                time_text(latest),
                time_text(now)
            )),
            Self::Clock(jump) => jump.into(),
            Self::Backlog => later.status("the provers are behind; send it again later"),
            Self::Rate(_) => later.status("this caller is over its rate; send it again later"),
            Self::Busy => later.status("too many calls are open; send it again later"),
            Self::Paused => later.status("the service is paused for its governor; send it again later"),
            Self::Disk => later.status("the service's disk is full or failing; send it again later"),
            Self::Unsynced => Status::unavailable(
                "the service's disk is full or failing, and the request may have run; send it again",
            ),
            Self::Stopping | Self::Fatal(_) => Status::unavailable("the service is stopping; send it again"),
            Self::Mistake(mistake) => Status::failed_precondition(format!(
                "the program cannot prove this request, so it has not run; tell its author: {mistake}"
            )),
            Self::Full(limit) => Status::failed_precondition(format!(
                "the request would add a record, and the service may hold only {limit}, so it has \
                 not run; ask its operator to raise --max-records"
            )),
            Self::ReplyLost(file) => Status::data_loss(format!(
                "the request has most likely run, and its reply is damaged in the service's file \
                 replies/{file}; do not sign it anew, but tell the operator"
            )),
            Self::KeyGone { seq } => Status::already_exists(format!(
                "the request ran at seq {seq}, under a key that the operator no longer holds"
            )),
        }
    }
}

impl From<ClockJump> for Refused {
    fn from(jump: ClockJump) -> Self {
        Self::Clock(jump)
    }
}

impl From<Error> for Refused {
    fn from(error: Error) -> Self {
        match error {
            Error::Stopped | Error::Store(sumac_kvstore::Error::Closed) => Self::Stopping,
            // One request is past a limit of the store, and the next may not be.
            Error::Store(sumac_kvstore::Error::Invalid(cause)) => Self::Mistake(cause),
            error if error.is_transient() => Self::Disk,
            error => Self::Fatal(error),
        }
    }
}

impl From<sumac_kvstore::Error> for Refused {
    fn from(error: sumac_kvstore::Error) -> Self {
        Error::from(error).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expiry_is_judged_exactly_at_each_edge() {
        let seq = 2 * EXPIRY_WINDOW;
        let judge = |expiry| {
            let refused = Refused::check_expiry(expiry, seq).err()?;
            Refusal::of(&refused.into_status())
        };
        assert_eq!(judge(seq - REPLY_RETENTION - 1), Some(Refusal::Forgotten));
        assert_eq!(judge(seq - REPLY_RETENTION), Some(Refusal::Expired));
        assert_eq!(judge(seq - 1), Some(Refusal::Expired));
        assert_eq!(judge(seq), None);
        assert_eq!(judge(seq + EXPIRY_WINDOW - 1), None);
        assert_eq!(judge(seq + EXPIRY_WINDOW), Some(Refusal::TooEarly));
        assert_eq!(judge(u64::MAX), Some(Refusal::TooEarly));
    }
}
