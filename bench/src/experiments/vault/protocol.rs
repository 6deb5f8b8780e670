//! What a party's process is asked, and what it answers.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::meter::Notes;
use super::slow_link::Network;
use super::workload::Workload;
use crate::measure;

/// The first line names the party's folder, and these follow.
#[derive(Serialize, Deserialize)]
pub(super) enum Ask {
    /// Pass messages round the ring, and do nothing else. It answers with a [`Usage`].
    Rounds {
        count: usize,
        bytes: usize,
        network: Option<Network>,
    },
    /// It answers with a [`Cycled`].
    Cycle(Cycle),
    /// Start the real server.
    Serve,
    /// The [`Usage`] so far.
    Usage,
    /// The most megabytes that it has held since it was last asked.
    PeakMemory,
}

/// Loading a memory, and accessing it until it has been cleansed once. Its folder names the cipher.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Cycle {
    pub(super) workload: Workload,
    pub(super) network: Option<Network>,
    /// Whether only the cache's last filling is delayed and measured, with the cleansing that ends it.
    pub(super) only_last_filling: bool,
}

/// One party's account of a [`Cycle`].
#[derive(Serialize, Deserialize)]
pub(super) struct Cycled {
    pub(super) accesses: usize,
    /// The last so many are those that `usage` and `notes` cover.
    pub(super) measured: usize,
    pub(super) usage: Usage,
    pub(super) notes: Notes,
    /// The seconds of the last access.
    pub(super) pause: f64,
    /// The file with its share of every answer.
    pub(super) answers: PathBuf,
}

/// Seconds. `cpu` is user and system time.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Usage {
    pub(super) wall: f64,
    pub(super) cpu: f64,
    pub(super) system: f64,
}

impl Usage {
    /// This process's so far, with the wall time since `start`.
    pub(super) fn now(start: Instant) -> Result<Self> {
        Ok(Self {
            wall: start.elapsed().as_secs_f64(),
            cpu: measure::process_cpu(),
            system: measure::system_cpu()?,
        })
    }

    pub(super) fn since(self, before: Self) -> Self {
        Self {
            wall: self.wall - before.wall,
            cpu: self.cpu - before.cpu,
            system: self.system - before.system,
        }
    }

    /// That of three parties together, for one of `count` things.
    pub(super) fn of_each(parties: [Self; 3], count: usize) -> Self {
        let count = count as f64;
        Self {
            wall: parties.iter().map(|it| it.wall).fold(0.0, f64::max) / count,
            cpu: parties.iter().map(|it| it.cpu).sum::<f64>() / count,
            system: parties.iter().map(|it| it.system).sum::<f64>() / count,
        }
    }
}
