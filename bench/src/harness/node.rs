//! A node, from the outside.

use std::rc::Rc;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use sumac_circuits::{Backend, Program};
use sumac_operator::Limits;
use sumac_primitives::groth16::CircuitId;

use super::process::Process;
use super::protocol::{Ask, Role, Start, Usage};
use super::{Bench, KeyFolder};

/// A child process that holds one program's keys. Dropping it ends the process.
pub(crate) struct Node<'a> {
    pub(crate) bench: &'a Bench,
    pub(crate) keys: Rc<KeyFolder>,
    process: Process,
}

impl<'a> Node<'a> {
    pub(crate) fn start(bench: &'a Bench, program: &Program, role: Role) -> Result<Self> {
        Self::under(bench.settings.backend, bench, program, role)
    }

    /// Whichever backend was chosen for the run.
    pub(crate) fn under(
        backend: Backend,
        bench: &'a Bench,
        program: &Program,
        role: Role,
    ) -> Result<Self> {
        let keys = bench.keys_under(backend, program)?;
        let cores = match role {
            Role::Local { cores } => cores,
            Role::Dispatcher { .. } | Role::Worker { .. } => usize::MAX,
        };
        let process = Process::start(cores, "node")?;
        process.send(&Start {
            keys: keys.path.clone(),
            role,
        })?;
        Ok(Self {
            bench,
            keys,
            process,
        })
    }

    /// Builds a circuit's tables now, so that no measurement includes that.
    pub(crate) fn build_tables(&self, circuit: CircuitId) -> Result<()> {
        ensure!(
            self.ask::<bool>(&Ask::BuildTables(circuit))?,
            "the tables do not fit their budget"
        );
        Ok(())
    }

    /// The same for a method's full batches, if its backend has tables for each circuit.
    pub(crate) fn prepare(&self, method: &str) -> Result<()> {
        match self.keys.backend() {
            Backend::Groth16 => self.build_tables(self.keys.largest(method)?),
            _ => Ok(()),
        }
    }

    /// How many requests make a round: so many full `batches` under Groth16, and under Spartan an
    /// epoch as long as those of a busy service.
    pub(crate) fn round(&self, method: &str, batches: usize) -> Result<usize> {
        Ok(match self.keys.backend() {
            Backend::Groth16 => batches * usize::from(self.keys.largest(method)?.size()),
            _ => self.bench.pick(Limits::DEFAULT.backlog as usize / 2, 20),
        })
    }

    /// How many workers prove for it.
    pub(crate) fn workers(&self) -> Result<usize> {
        self.ask(&Ask::Workers)
    }

    /// Its CPU time so far.
    pub(crate) fn usage(&self) -> Result<Usage> {
        self.ask(&Ask::Usage)
    }

    /// The most megabytes that it has held since the last call.
    pub(crate) fn take_peak_memory(&self) -> Result<f64> {
        self.ask(&Ask::PeakMemory)
    }

    pub(super) fn ask<T: DeserializeOwned>(&self, ask: &Ask) -> Result<T> {
        self.process.send(ask)?;
        self.process.receive()
    }
}
