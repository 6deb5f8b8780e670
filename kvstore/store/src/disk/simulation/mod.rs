//! A disk that fails, fills up, crashes and loses power on demand.

mod power;

use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use self::power::Unsynced;
use super::Disk;
use super::operation::Effect;
pub use super::operation::Operation;

/// What a [`Fault`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The operation fails, once.
    Error,
    /// The operation fails, and nothing can grow until [`Simulation::make_room`].
    Full,
    /// The process dies before, in or just after the operation: all fails until a restart.
    Crash,
}

/// A fault that lies in wait for an operation.
#[derive(Clone, Debug)]
pub struct Fault {
    /// What it does.
    pub kind: FaultKind,
    /// The kind of operation that it waits for. `None` is any but [`Operation::Read`].
    pub operation: Option<Operation>,
    /// How the name of that operation's file starts. Empty for any.
    pub file: &'static str,
    /// How many such operations it lets pass first.
    pub after: u64,
}

/// A simulated disk, for tests. It keeps real files, and remembers what of them was not synced.
///
/// The seed decides how far an interrupted write gets and what a power cut leaves.
#[derive(Clone, Debug)]
pub struct Simulation(Arc<Mutex<State>>);

#[derive(Debug)]
struct State {
    rng: ChaCha8Rng,
    /// Counts restarts. The handles of an earlier life fail for ever.
    life: u64,
    crashed: bool,
    full: bool,
    fault: Option<Fault>,
    struck: u64,
    unsynced: Unsynced,
}

/// The disk as one simulated process sees it.
#[derive(Clone, Debug)]
pub(super) struct Life {
    state: Arc<Mutex<State>>,
    number: u64,
}

impl Simulation {
    /// A healthy disk. Files that exist already count as durable.
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            rng: ChaCha8Rng::seed_from_u64(seed),
            life: 0,
            crashed: false,
            full: false,
            fault: None,
            struck: 0,
            unsynced: Unsynced::default(),
        })))
    }

    /// The disk for a process that lives until the next crash.
    pub fn disk(&self) -> Disk {
        let life = Life {
            state: self.0.clone(),
            number: self.0.lock().life,
        };
        Disk::simulated(life)
    }

    /// Sets the next fault, in place of any that still waits.
    pub fn inject(&self, fault: Fault) {
        self.0.lock().fault = Some(fault);
    }

    /// Whether the injected fault has yet to strike.
    pub fn fault_is_waiting(&self) -> bool {
        self.0.lock().fault.is_some()
    }

    /// How many injected faults have struck, over all restarts.
    pub fn faults_struck(&self) -> u64 {
        self.0.lock().struck
    }

    /// Leaves no room on the disk.
    pub fn fill(&self) {
        self.0.lock().full = true;
    }

    /// Ends a full disk.
    pub fn make_room(&self) {
        self.0.lock().full = false;
    }

    /// Kills the process now: from here on, it can neither read nor change anything.
    pub fn crash(&self) {
        self.0.lock().crashed = true;
    }

    /// Whether the process has crashed since the last restart.
    pub fn has_crashed(&self) -> bool {
        self.0.lock().crashed
    }

    /// Kills the process as `kill -9` does, which keeps what was written, and clears all faults.
    /// Ask for a new [`disk`](Self::disk) afterwards.
    pub fn restart(&self) {
        self.0.lock().restart();
    }

    /// Like [`restart`](Self::restart), but first discards or tears what was not synced: sectors,
    /// sizes and the names in folders, each by itself.
    pub fn cut_power(&self) -> io::Result<()> {
        let state = &mut *self.0.lock();
        state.restart();
        std::mem::take(&mut state.unsynced).lose(&mut state.rng)
    }
}

impl Life {
    pub(super) fn run<T>(
        &self,
        operation: Operation,
        path: &Path,
        effect: Effect<'_>,
        call: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let state = &mut *self.state.lock();
        if state.crashed || state.life != self.number {
            return Err(failure(FaultKind::Crash));
        }
        let Some(kind) = state.strike(operation, path, effect)? else {
            state.unsynced.note(path, effect)?;
            return call();
        };
        state.full |= kind == FaultKind::Full;
        state.crashed = kind == FaultKind::Crash;
        match effect {
            _ if state.crashed && state.rng.gen_bool(0.5) => {
                state.unsynced.note(path, effect)?;
                call()?;
            }
            Effect::Write(file, offset, bytes) => {
                let part = &bytes[..state.rng.gen_range(0..=bytes.len())];
                state
                    .unsynced
                    .note(path, Effect::Write(file, offset, part))?;
                file.write_all_at(part, offset)?;
            }
            Effect::Sync(file) if !state.crashed => state.unsynced.fail_sync(file)?,
            _ => {}
        }
        Err(failure(kind))
    }
}

impl State {
    fn restart(&mut self) {
        self.life += 1;
        (self.crashed, self.full, self.fault) = (false, false, None);
    }

    /// The fault that this operation meets, if any.
    fn strike(
        &mut self,
        operation: Operation,
        path: &Path,
        effect: Effect<'_>,
    ) -> io::Result<Option<FaultKind>> {
        if let Some(fault) = self.fault.as_mut().filter(|f| f.matches(operation, path)) {
            match fault.after.checked_sub(1) {
                Some(after) => fault.after = after,
                None => {
                    self.struck += 1;
                    return Ok(self.fault.take().map(|fault| fault.kind));
                }
            }
        }
        let grows = match effect {
            Effect::Write(file, at, bytes) => at + bytes.len() as u64 > file.metadata()?.len(),
            _ => matches!(operation, Operation::Create | Operation::IndexWrite),
        };
        if self.full && grows {
            return Err(failure(FaultKind::Full));
        }
        Ok(None)
    }
}

impl Fault {
    fn matches(&self, operation: Operation, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let any = operation != Operation::Read;
        self.operation.map_or(any, |wanted| wanted == operation) && name.starts_with(self.file)
    }
}

fn failure(kind: FaultKind) -> io::Error {
    match kind {
        FaultKind::Error => io::Error::other("simulated I/O error"),
        FaultKind::Full => io::Error::new(io::ErrorKind::StorageFull, "simulated full disk"),
        FaultKind::Crash => io::Error::other("simulated crash"),
    }
}
