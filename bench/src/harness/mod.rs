//! Real services to measure.
//!
//! A [`Bench`] makes keys and scratch folders. A [`Node`] is a child process that proves, so that
//! its CPU time and memory are its own. It hosts any number of [`Service`]s, which share its
//! provers and their tables, and which are reached through gRPC on loopback.

mod child;
mod nats;
mod node;
mod process;
mod protocol;
mod relay;
mod service;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sumac_circuits::{Backend, Program};
use sumac_primitives::groth16::CircuitId;
use sumac_proving::Keys;
use tempfile::TempDir;
use tokio::runtime::Runtime;

pub(crate) use self::child::run_node;
pub(crate) use self::nats::NatsServer;
pub(crate) use self::node::Node;
pub(crate) use self::process::{Process, answer};
pub(crate) use self::protocol::{Role, Usage};
pub(crate) use self::relay::Relay;
pub(crate) use self::service::{Order, Service, ServiceOptions, Stop, Task};
use crate::Settings;

/// One run of the benchmarks. Its scratch files go when it is dropped.
pub(crate) struct Bench {
    pub(crate) settings: Settings,
    runtime: Runtime,
    scratch: TempDir,
    scratch_paths: Cell<usize>,
    keys: RefCell<HashMap<(Backend, &'static str), Rc<KeyFolder>>>,
}

impl Bench {
    pub(crate) fn new(settings: Settings) -> Result<Self> {
        let out = &settings.out;
        fs::create_dir_all(out)
            .with_context(|| format!("cannot make {out:?}; choose another --out"))?;
        Ok(Self {
            runtime: tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?,
            scratch: tempfile::Builder::new()
                .prefix("scratch-")
                .tempdir_in(out)?,
            scratch_paths: Cell::new(0),
            keys: RefCell::default(),
            settings,
        })
    }

    /// The first value in a full run, and the second in a quick one.
    pub(crate) fn pick<T>(&self, full: T, quick: T) -> T {
        if self.settings.quick { quick } else { full }
    }

    /// What a request is by the time that it counts, as a title begins.
    pub(crate) fn counted(&self) -> &'static str {
        match self.settings.backend {
            Backend::Groth16 => "Proven",
            _ => "Audited",
        }
    }

    /// How many rounds to run, where Groth16 takes `groth16`. Spartan's are long, and so steady.
    pub(crate) fn rounds(&self, groth16: usize) -> usize {
        match self.settings.backend {
            Backend::Groth16 => self.pick(groth16, 1),
            _ => 1,
        }
    }

    /// A scratch path that nothing has yet.
    pub(crate) fn scratch(&self, name: &str) -> PathBuf {
        let number = self.scratch_paths.replace(self.scratch_paths.get() + 1);
        self.scratch.path().join(format!("{number}-{name}"))
    }

    /// Runs a client's future.
    pub(crate) fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    /// The keys of one of `sumac_apps::programs()` under the chosen backend.
    pub(crate) fn keys(&self, program: &Program) -> Result<Rc<KeyFolder>> {
        self.keys_under(self.settings.backend, program)
    }

    /// They are made at the first call.
    fn keys_under(&self, backend: Backend, program: &Program) -> Result<Rc<KeyFolder>> {
        if let Some(keys) = self.keys.borrow().get(&(backend, program.name())) {
            return Ok(keys.clone());
        }
        let path = self.scratch("keys");
        let suite = self.settings.hash;
        let keys = match backend {
            Backend::Spartan => Keys::setup_spartan(&path, program, suite)?,
            _ => Keys::setup(&path, program, suite, self.pick(16, 13), |_| ())?,
        };
        let folder = Rc::new(KeyFolder { path, keys });
        self.keys
            .borrow_mut()
            .insert((backend, program.name()), folder.clone());
        Ok(folder)
    }
}

/// A program's keys.
pub(crate) struct KeyFolder {
    path: PathBuf,
    pub(crate) keys: Keys,
}

impl KeyFolder {
    pub(crate) fn backend(&self) -> Backend {
        self.keys.release().backend()
    }

    /// The circuit of a method's full batches.
    pub(crate) fn largest(&self, method: &str) -> Result<CircuitId> {
        self.circuits_of(method)
            .max()
            .with_context(|| format!("there is no method {method}"))
    }

    /// The circuit of a method's lone requests.
    pub(crate) fn smallest(&self, method: &str) -> Result<CircuitId> {
        self.circuits_of(method)
            .min()
            .with_context(|| format!("there is no method {method}"))
    }

    /// The audit's circuit.
    pub(crate) fn mapper(&self) -> Result<CircuitId> {
        let mapper = self
            .keys
            .circuits()
            .find(|id| matches!(id, CircuitId::Mapper { .. }));
        mapper.context("the keys have no mapper")
    }

    fn circuits_of(&self, name: &str) -> impl Iterator<Item = CircuitId> {
        let number = self
            .keys
            .machine()
            .schema()
            .method_named(name)
            .map(|(number, _)| number);
        let calls = move |id: &CircuitId| matches!(*id, CircuitId::Batch { method, .. } if Some(method) == number);
        self.keys.circuits().filter(calls)
    }
}

/// Polls until something has started.
pub(crate) fn wait_for<T>(what: &str, poll: impl Fn() -> Result<Option<T>>) -> Result<T> {
    const PATIENCE: Duration = Duration::from_secs(60);
    const PAUSE: Duration = Duration::from_millis(20);
    let started = Instant::now();
    loop {
        if let Some(value) = poll()? {
            return Ok(value);
        }
        ensure!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(PAUSE);
    }
}
