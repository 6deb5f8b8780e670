//! The three parties of a new vault on loopback, each a process, from the outside.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use sumac_client::vault::VaultFile;
use sumac_kvstore::Disk;
use sumac_vault::{Cipher, DEFAULT_MAX_RECORDS};

use super::protocol::{Ask, Usage};
use super::slow_link::Network;
use crate::harness::{Bench, Process};

/// The bytes of a bare round's messages.
pub(super) const BARE_BYTES: usize = 16;

/// Dropping it ends the processes.
pub(super) struct Trio {
    pub(super) file: VaultFile,
    pub(super) folders: [PathBuf; 3],
    processes: Vec<Process>,
}

impl Trio {
    pub(super) fn new(bench: &Bench, cipher: Cipher) -> Result<Self> {
        let root = bench.scratch("vault");
        let file = sumac_vault::init(
            &Disk::real(),
            &root,
            &["127.0.0.1:0"; 3].map(String::from),
            cipher,
            DEFAULT_MAX_RECORDS,
        )?;
        let mut trio = Self {
            file,
            folders: ["0", "1", "2"].map(|number| root.join(number)),
            processes: Vec::new(),
        };
        trio.start()?;
        Ok(trio)
    }

    pub(super) fn start(&mut self) -> Result<()> {
        for folder in &self.folders {
            let process = Process::start(usize::MAX, "party")?;
            process.send(folder)?;
            self.processes.push(process);
        }
        Ok(())
    }

    pub(super) fn kill(&mut self) {
        self.processes.iter_mut().for_each(Process::kill);
        self.processes.clear();
    }

    /// Asks all three at once.
    pub(super) fn ask<T: DeserializeOwned>(&self, ask: &Ask) -> Result<[T; 3]> {
        self.processes.iter().try_for_each(|it| it.send(ask))?;
        let receive = |number: usize| {
            let answer = self.processes[number].receive();
            answer.with_context(|| format!("party {number} has failed"))
        };
        Ok([receive(0)?, receive(1)?, receive(2)?])
    }
}

impl Drop for Trio {
    fn drop(&mut self) {
        self.kill();
    }
}

/// What one of `count` rounds takes, in which three parties only pass `bytes` round the ring.
pub(super) fn round(
    bench: &Bench,
    count: usize,
    bytes: usize,
    network: Option<Network>,
) -> Result<Usage> {
    let ask = Ask::Rounds {
        count,
        bytes,
        network,
    };
    let parties = Trio::new(bench, Cipher::default())?.ask(&ask)?;
    Ok(Usage::of_each(parties, count))
}

/// A bare round on loopback, which is the floor of this machine's link. Where the scheduler has put the
/// three changes its cost, so this is the mean of several starts, as a long run would have it.
pub(super) fn bare_round(bench: &Bench) -> Result<Usage> {
    let count = bench.pick(50_000, 200);
    let once = || round(bench, count, BARE_BYTES, None);
    let starts = [once()?, once()?, once()?];
    let mean = |of: fn(&Usage) -> f64| starts.iter().map(of).sum::<f64>() / starts.len() as f64;
    Ok(Usage {
        wall: mean(|it| it.wall),
        cpu: mean(|it| it.cpu),
        system: mean(|it| it.system),
    })
}
