//! The places where the fault test strikes.

use rand::Rng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use sumac_kvstore::{Fault, FaultKind, Operation, Simulation};
use sumac_primitives::spartan::Part;
use sumac_proving::{Inputs, Job};

use crate::common::Backend;
use crate::prover::Watched;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    JournalWrite,
    JournalSync,
    Head,
    SledWrite,
    Batch,
    Cut,
    Snapshot,
    /// The proof of a mapper, or of opens or drops.
    StateProof,
    Close,
    TraceAppend,
    Replies,
    Checkpoint,
    Prune,
    AnyRead,
    AnyWrite,
    /// While the service starts after the fault before.
    Recovery,
    /// The appends from a Spartan epoch's cut to its seal.
    Seal,
    /// After the seal, as the epoch's first proof is made.
    Sealed,
    /// The appends from then on.
    Proofs,
    /// When every proof is in the trace, which is read back before the close.
    Proven,
}

impl Stage {
    const SHARED: [Self; 16] = [
        Self::JournalWrite,
        Self::JournalSync,
        Self::Head,
        Self::SledWrite,
        Self::Batch,
        Self::Cut,
        Self::Snapshot,
        Self::StateProof,
        Self::Close,
        Self::TraceAppend,
        Self::Replies,
        Self::Checkpoint,
        Self::Prune,
        Self::AnyRead,
        Self::AnyWrite,
        Self::Recovery,
    ];

    pub(crate) fn all(backend: Backend) -> Vec<Self> {
        let mut all = Self::SHARED.to_vec();
        if backend == Backend::Spartan {
            // No job is known to be an epoch's last, so `Proofs` and `Proven` surround the close.
            all.retain(|stage| *stage != Self::Close);
            all.extend([Self::Seal, Self::Sealed, Self::Proofs, Self::Proven]);
        }
        all
    }

    /// Whether clients hold still, so that the next write is the one meant.
    pub(crate) fn is_quiet(self) -> bool {
        matches!(
            self,
            Self::Cut | Self::Close | Self::Seal | Self::Proofs | Self::Proven
        )
    }

    /// Whether a service comes to it only when it saves a checkpoint.
    pub(crate) fn needs_checkpoint(self) -> bool {
        matches!(
            self,
            Self::Snapshot | Self::Replies | Self::Checkpoint | Self::Prune
        )
    }

    pub(crate) fn choose_kind(self, rng: &mut impl Rng) -> FaultKind {
        use FaultKind::{Crash, Error, Full};
        match self {
            Self::Batch | Self::StateProof | Self::Sealed => Crash,
            _ => *[Crash, Crash, Crash, Error, Full].choose(rng).unwrap(),
        }
    }

    /// The kind of operation, the start of its file's name, and the most that may pass first.
    fn target(self) -> (Option<Operation>, &'static str, u64) {
        match self {
            Self::JournalWrite => (Some(Operation::Write), "journal", 6),
            Self::JournalSync => (Some(Operation::Sync), "journal", 6),
            Self::Head => (None, "head", 12),
            Self::SledWrite => (Some(Operation::IndexWrite), "", 20),
            Self::Cut => (None, "journal", 1),
            Self::Snapshot => (None, "snapshot", 5),
            Self::Close => (None, "trace", 8),
            Self::TraceAppend => (None, "trace", 24),
            Self::Replies => (None, "000", 4),
            Self::Checkpoint => (None, "checkpoint", 6),
            Self::Prune => (Some(Operation::Remove), "", 2),
            Self::AnyRead => (Some(Operation::Read), "", 60),
            Self::AnyWrite => (None, "", 120),
            Self::Recovery => (None, "", 110),
            Self::Batch | Self::StateProof => (None, "", 2),
            Self::Seal => (None, "trace", 8),
            Self::Sealed => (None, "", 0),
            Self::Proofs => (None, "trace", 24),
            Self::Proven => (Some(Operation::Read), "trace", 0),
        }
    }

    /// Sets the fault, and returns what tells whether it has struck.
    pub(crate) fn arm(
        self,
        kind: FaultKind,
        simulation: &Simulation,
        prover: &Watched,
        rng: &mut ChaCha8Rng,
    ) -> impl Fn() -> bool + use<> {
        let (operation, file, most) = self.target();
        let mut after = rng.gen_range(0..=most);
        let mut fault = Some(Fault {
            kind,
            operation,
            file,
            after,
        });
        let (before, disk) = (simulation.faults_struck(), simulation.clone());
        match self {
            Self::Batch | Self::StateProof => prover.watch(move |job| {
                if is_batch(job) == (self == Self::Batch) {
                    after
                        .checked_sub(1)
                        .map_or_else(|| disk.crash(), |n| after = n);
                }
            }),
            Self::Sealed => prover.watch(move |_| disk.crash()),
            Self::Close | Self::Proofs | Self::Proven => prover.watch(move |job| {
                let is_time = self != Self::Close || is_last_mapper(job);
                if let Some(fault) = fault.take_if(|_| is_time) {
                    disk.inject(fault);
                }
            }),
            _ => fault.into_iter().for_each(|fault| disk.inject(fault)),
        }
        let disk = simulation.clone();
        move || disk.has_crashed() || disk.faults_struck() > before
    }
}

fn is_batch(job: &Job) -> bool {
    match job {
        Job::Groth16(job) => matches!(job.inputs(), Inputs::Batch(_)),
        Job::Spartan(job) => matches!(job.statement.part, Part::Method(_)),
    }
}

/// An audit whose last mapper happens to be full is let through, and the next one is struck.
fn is_last_mapper(job: &Job) -> bool {
    job.as_groth16().is_some_and(|job| {
        let size = usize::from(job.circuit().size());
        matches!(job.inputs(), Inputs::Mapper(mapper) if mapper.records.len() < size)
    })
}
