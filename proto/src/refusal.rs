//! The statuses that a client tells apart by their trailers, written and read in one place.

use std::time::Duration;

use tonic::metadata::MetadataValue;
use tonic::{Code, Status};

const REFUSAL: &str = "sumac-refusal";
const RETRY_AFTER_MS: &str = "sumac-retry-after-ms";
const ORIGIN: &str = "sumac-origin";

/// The trailer that tells the service's own status from one that a proxy has made.
pub struct Origin;

impl Origin {
    /// Says that the service made this status.
    pub fn mark(mut status: Status) -> Status {
        let service = MetadataValue::from_static("service");
        status.metadata_mut().insert(ORIGIN, service);
        status
    }

    /// Whether a status says so.
    pub fn is_marked(status: &Status) -> bool {
        status.metadata().contains_key(ORIGIN)
    }
}

/// Why a well-formed request was not run. `service.proto` says what a client does about each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The service has no room now.
    Overloaded {
        /// When to send the same request again.
        retry_after: Duration,
    },
    /// The request is past its expiry or its latest time, and the service knows that it never ran.
    Expired,
    /// The request is so far past its expiry that the service cannot say whether it ran.
    Forgotten,
    /// The expiry lies too far ahead, or the earliest time has not come.
    TooEarly,
    /// A read names an old challenge.
    Stale,
}

impl Refusal {
    /// The status that says so, with a message for people.
    pub fn status(self, message: impl Into<String>) -> Status {
        let (code, name) = match self {
            Self::Overloaded { .. } => (Code::ResourceExhausted, "overloaded"),
            Self::Expired => (Code::FailedPrecondition, "expired"),
            Self::Forgotten => (Code::FailedPrecondition, "forgotten"),
            Self::TooEarly => (Code::FailedPrecondition, "too-early"),
            Self::Stale => (Code::FailedPrecondition, "stale"),
        };
        let mut status = Status::new(code, message);
        status
            .metadata_mut()
            .insert(REFUSAL, MetadataValue::from_static(name));
        if let Self::Overloaded { retry_after } = self {
            let millis = u64::try_from(retry_after.as_millis()).unwrap_or(u64::MAX);
            status.metadata_mut().insert(RETRY_AFTER_MS, millis.into());
        }
        status
    }

    /// The refusal that a status carries, if any.
    pub fn of(status: &Status) -> Option<Self> {
        let trailer = |name| status.metadata().get(name)?.to_str().ok();
        match (status.code(), trailer(REFUSAL)?) {
            (Code::ResourceExhausted, "overloaded") => Some(Self::Overloaded {
                retry_after: Duration::from_millis(trailer(RETRY_AFTER_MS)?.parse().ok()?),
            }),
            (Code::FailedPrecondition, "expired") => Some(Self::Expired),
            (Code::FailedPrecondition, "forgotten") => Some(Self::Forgotten),
            (Code::FailedPrecondition, "too-early") => Some(Self::TooEarly),
            (Code::FailedPrecondition, "stale") => Some(Self::Stale),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_is_read_back_from_its_status() {
        let overloaded = Refusal::Overloaded {
            retry_after: Duration::from_millis(250),
        };
        for refusal in [
            overloaded,
            Refusal::Expired,
            Refusal::Forgotten,
            Refusal::TooEarly,
            Refusal::Stale,
        ] {
            assert_eq!(Refusal::of(&refusal.status("why")), Some(refusal));
        }
        assert_eq!(Refusal::of(&Status::failed_precondition("expired")), None);
    }
}
