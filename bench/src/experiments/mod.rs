//! The experiments. Whatever one compares, it runs in turns, and it keeps each one's best round.

mod apps;
mod audit;
mod cluster;
mod constraints;
mod dictionary;
mod prover;
mod queries;
mod registry;
mod spartan;
mod store;
mod streams;
mod transfers;
mod vault;
mod verifier;
mod workloads;

use anyhow::{Result, bail, ensure};
use sumac_primitives::Backend;

pub(crate) use self::vault::run_party;
use crate::harness::{Bench, NatsServer};
use crate::report::Findings;

#[derive(Clone, Copy, clap::Subcommand)]
pub(crate) enum Experiment {
    /// The prover against its peers (needs gnark-peer, or for Spartan spartan2-peer)
    Prover,
    /// The constraints of primitives and methods (the paper's Figures 6 and 7)
    Constraints,
    /// Gets and puts a second, by state size, distribution and cores (Figures 8 and 9)
    Store,
    /// Requests a second of every method of the apps (Figure 10)
    Apps,
    /// What an audit costs against the size of the state, and for Spartan a restart
    Audit,
    /// Transfers from end to end and the verifier's costs. Spartan's are held against Groth16's
    Transfers,
    /// Workers against local threads, and the operator's own cost (needs nats-server)
    Cluster,
    /// For Spartan: a million records by real requests, and then ten times too many transfers
    Overload,
    /// A query against the same read as a request with its Groth16 proof
    Queries,
    /// For Spartan: checking one of a million requests without the trace (needs sumac-verify)
    Disclosures,
    /// The registry: updates, the commit and proofs, on a million entries (b_verify's experiments)
    Registry,
    /// The dictionary: commitments, validators and archives, on a million keys (Aardvark's experiments)
    Dictionary,
    /// The vault's memory, with up to a million records: rounds, bytes and where the time goes
    VaultMemory,
    /// The vault's three servers, with their disks and clients
    VaultDurable,
    /// The vault's memory against the address space, and against a link's latency and bandwidth
    VaultCurves,
}

impl Experiment {
    pub(crate) const VAULT: [Self; 3] = [Self::VaultMemory, Self::VaultDurable, Self::VaultCurves];

    pub(crate) fn all(backend: Backend) -> Vec<Self> {
        let without_targets: &[Self] = match backend {
            Backend::Groth16 => &[Self::Apps, Self::VaultCurves],
            _ => &[Self::Constraints, Self::Store, Self::Cluster, Self::Apps],
        };
        [&Self::with_targets(backend), without_targets].concat()
    }

    pub(crate) fn with_targets(backend: Backend) -> Vec<Self> {
        match backend {
            Backend::Groth16 => vec![
                Self::Prover,
                Self::Constraints,
                Self::Transfers,
                Self::Store,
                Self::Audit,
                Self::Cluster,
                Self::Queries,
                Self::Registry,
                Self::Dictionary,
                Self::VaultMemory,
                Self::VaultDurable,
            ],
            _ => vec![
                Self::Prover,
                Self::Transfers,
                Self::Audit,
                Self::Overload,
                Self::Disclosures,
            ],
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Prover => "prover",
            Self::Constraints => "constraints",
            Self::Store => "store",
            Self::Apps => "apps",
            Self::Audit => "audit",
            Self::Transfers => "transfers",
            Self::Cluster => "cluster",
            Self::Overload => "overload",
            Self::Queries => "queries",
            Self::Disclosures => "disclosures",
            Self::Registry => "registry",
            Self::Dictionary => "dictionary",
            Self::VaultMemory => "vault-memory",
            Self::VaultDurable => "vault-durable",
            Self::VaultCurves => "vault-curves",
        }
    }

    pub(crate) fn run(self, bench: &Bench) -> Result<Findings> {
        let is_spartan = bench.settings.backend == Backend::Spartan;
        match self {
            Self::Prover if is_spartan => spartan::prover::run(bench),
            Self::Prover => prover::run(bench),
            Self::Constraints => constraints::run(bench.settings.backend),
            Self::Store => store::run(bench),
            Self::Apps => apps::run(bench),
            Self::Audit if is_spartan => spartan::audit::run(bench),
            Self::Audit => audit::run(bench),
            Self::Transfers if is_spartan => spartan::transfers::run(bench),
            Self::Transfers => transfers::run(bench),
            Self::Cluster => cluster::run(bench),
            Self::Overload => spartan::overload::run(bench),
            Self::Queries => queries::run(bench),
            Self::Disclosures => spartan::disclosures::run(bench),
            Self::Registry => registry::run(bench),
            Self::Dictionary => dictionary::run(bench),
            Self::VaultMemory => vault::memory::run(bench),
            Self::VaultDurable => vault::durable::run(bench),
            Self::VaultCurves => vault::curves::run(bench),
        }
    }

    /// Fails before anything has run if it is not for `backend`, or a program that it needs is
    /// missing.
    pub(crate) fn check(self, backend: Backend) -> Result<()> {
        let tool = match (self, backend) {
            (Self::Overload | Self::Disclosures, Backend::Groth16) => {
                bail!("`{}` needs --backend spartan", self.name())
            }
            (Self::Queries, Backend::Spartan) => bail!("`queries` runs both; give no --backend"),
            (
                Self::Registry
                | Self::Dictionary
                | Self::VaultMemory
                | Self::VaultDurable
                | Self::VaultCurves,
                Backend::Spartan,
            ) => {
                bail!("`{}` proves nothing; give no --backend", self.name())
            }
            (Self::Disclosures, _) => return spartan::disclosures::verifier().map(drop),
            (Self::Prover, Backend::Groth16) => prover::GNARK_PEER,
            (Self::Prover, _) => spartan::prover::PEER,
            (Self::Cluster, _) => NatsServer::PROGRAM,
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
