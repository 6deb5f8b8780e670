//! The experiments. Whatever one compares, it runs in turns, and it keeps each one's best round.

mod apps;
mod audit;
mod cluster;
mod constraints;
mod prover;
mod store;
mod streams;
mod transfers;
mod verifier;
mod workloads;

use anyhow::{Result, ensure};

use crate::harness::{Bench, NatsServer};
use crate::report::Findings;

#[derive(Clone, Copy, clap::Subcommand)]
pub(crate) enum Experiment {
    /// The engine against ark-groth16 and gnark (needs gnark-peer)
    Prover,
    /// The constraints of primitives and methods (the paper's Figures 6 and 7)
    Constraints,
    /// Proven gets and puts, by state size, distribution and cores (Figures 8 and 9)
    Store,
    /// Proven requests of every method of the apps (Figure 10)
    Apps,
    /// The audit's time and memory against the size of the state
    Audit,
    /// The server against the bare engine, a lone transfer's delay, and the verifier's costs
    Transfers,
    /// Workers against local threads, and the operator's own cost (needs nats-server)
    Cluster,
}

impl Experiment {
    pub(crate) const ALL: [Self; 7] = [
        Self::Prover,
        Self::Constraints,
        Self::Transfers,
        Self::Store,
        Self::Audit,
        Self::Cluster,
        Self::Apps,
    ];
    pub(crate) const WITH_TARGETS: [Self; 6] = [
        Self::Prover,
        Self::Constraints,
        Self::Transfers,
        Self::Store,
        Self::Audit,
        Self::Cluster,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Prover => "prover",
            Self::Constraints => "constraints",
            Self::Store => "store",
            Self::Apps => "apps",
            Self::Audit => "audit",
            Self::Transfers => "transfers",
            Self::Cluster => "cluster",
        }
    }

    pub(crate) fn run(self, bench: &Bench) -> Result<Findings> {
        match self {
            Self::Prover => prover::run(bench),
            Self::Constraints => constraints::run(),
            Self::Store => store::run(bench),
            Self::Apps => apps::run(bench),
            Self::Audit => audit::run(bench),
            Self::Transfers => transfers::run(bench),
            Self::Cluster => cluster::run(bench),
        }
    }

    /// Fails before anything has run if a program that it needs is missing.
    pub(crate) fn check_tools(self) -> Result<()> {
        let tool = match self {
            Self::Prover => prover::GNARK_PEER,
            Self::Cluster => NatsServer::PROGRAM,
            _ => return Ok(()),
        };
        let path = std::env::var_os("PATH").unwrap_or_default();
        ensure!(
            std::env::split_paths(&path).any(|folder| folder.join(tool).is_file()),
            "`{}` needs {tool} on PATH; .ci/install/{tool}.sh installs it",
            self.name()
        );
        Ok(())
    }
}
