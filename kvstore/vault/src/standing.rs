//! What a party is doing, as its clients and its metrics tell it.

use std::fmt;

use sumac_proto::vault::v1::StatusReply;

use crate::Error;
use crate::links::Missing;
use crate::replica::Replica;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Waiting(Missing),
    Restoring,
    Serving,
}

#[derive(Clone, Debug)]
pub(crate) struct Standing {
    pub(crate) phase: Phase,
    /// Why the last run ended, unless by a lost link. It names no path, as clients see it.
    trouble: Option<String>,
    pub(crate) size: u64,
    pub(crate) max_records: u64,
    pub(crate) batches: u64,
}

impl Standing {
    pub(crate) fn new(max_records: u64) -> Self {
        Self {
            phase: Phase::Waiting(Missing::default()),
            trouble: None,
            size: 0,
            max_records,
            batches: 0,
        }
    }

    /// Notes how a run stands between two batches, and logs what is new.
    pub(crate) fn serve(&mut self, replica: &Replica) {
        let (size, batches) = (replica.size(), replica.batches());
        if !self.is_serving() || size != self.size {
            tracing::info!(size, batches, "serving");
            if replica.is_full() {
                tracing::warn!("the vault is full; raise `max_records` in all three vault.toml");
            }
        }
        (self.phase, self.trouble, self.size, self.batches) = (Phase::Serving, None, size, batches);
    }

    pub(crate) fn is_serving(&self) -> bool {
        self.phase == Phase::Serving
    }

    /// Notes what has ended a run.
    pub(crate) fn fail(&mut self, error: &Error) {
        self.phase = Phase::Waiting(Missing::default());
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
            max_records: self.max_records,
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.trouble, &self.phase) {
            (
                _,
                Phase::Waiting(Missing {
                    stranger: Some(party),
                    ..
                }),
            ) => write!(
                f,
                "it and party {party} refuse each other's certificate; all three must be started with \
                 the same vault.toml"
            ),
            (_, Phase::Waiting(Missing { parties, .. })) if parties.len() == 1 => {
                write!(f, "waiting for party {}", parties[0])
            }
            (Some(trouble), _) => f.write_str(trouble),
            (_, Phase::Waiting(_)) => f.write_str("waiting for the other parties"),
            (_, Phase::Restoring) => f.write_str("restoring the vault"),
            (_, Phase::Serving) => f.write_str("serving"),
        }
    }
}
