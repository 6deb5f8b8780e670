//! What a party is doing, as its clients and its metrics tell it.

use std::fmt;

use sumac_proto::vault::v1::StatusReply;

use crate::Error;
use crate::replica::Replica;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// For the parties with these numbers.
    Waiting(Vec<usize>),
    Restoring,
    Serving,
}

#[derive(Clone, Debug)]
pub(crate) struct Standing {
    pub(crate) phase: Phase,
    /// Why the last run ended, unless by a lost link. It names no path, as clients see it.
    trouble: Option<String>,
    pub(crate) size: u64,
    pub(crate) is_full: bool,
    pub(crate) batches: u64,
}

impl Standing {
    pub(crate) fn new() -> Self {
        Self {
            phase: Phase::Waiting(Vec::new()),
            trouble: None,
            size: 0,
            is_full: false,
            batches: 0,
        }
    }

    pub(crate) fn serving(replica: &Replica) -> Self {
        Self {
            phase: Phase::Serving,
            trouble: None,
            size: replica.size(),
            is_full: replica.is_full(),
            batches: replica.batches(),
        }
    }

    pub(crate) fn is_serving(&self) -> bool {
        self.phase == Phase::Serving
    }

    /// Notes what has ended a run.
    pub(crate) fn fail(&mut self, error: &Error) {
        self.phase = Phase::Waiting(Vec::new());
        self.trouble = match error {
            Error::Protocol(sumac_doram::Error::Link(_)) => None,
            Error::Disk(error) if error.is_disk_full() => Some("its disk is full".into()),
            Error::Disk(_) => Some("its disk has failed".into()),
            other => Some(other.to_string()),
        };
    }

    pub(crate) fn to_reply(&self) -> StatusReply {
        StatusReply {
            serving: self.is_serving(),
            state: self.to_string(),
            size: self.size,
            full: self.is_full,
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.trouble, &self.phase) {
            (_, Phase::Waiting(parties)) if parties.len() == 1 => {
                write!(f, "waiting for party {}", parties[0])
            }
            (Some(trouble), _) => f.write_str(trouble),
            (_, Phase::Waiting(_)) => f.write_str("waiting for the other parties"),
            (_, Phase::Restoring) => f.write_str("restoring the vault"),
            (_, Phase::Serving) => f.write_str("serving"),
        }
    }
}
