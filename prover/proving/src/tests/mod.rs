//! Keys and the pool, on a program of two small methods.

mod keys;
mod pool;
mod spartan;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{collections::BTreeMap, fs};

use sumac_circuits::internal::Invocation;
use sumac_circuits::prelude::*;
use sumac_primitives::groth16::{BatchJob, CircuitId, DigestBlinding};
use sumac_primitives::{Fr, Seq};
use tempfile::TempDir;

use crate::{Circuits, Job, Keys};

const COUNTS: Table<u32, u64> = Table::new(1);

/// Adds to a count.
#[method]
fn add(cx: &Cx, key: Var<u32>, amount: Var<u64>) {
    cx.update(COUNTS, key, |count| count + amount);
}

#[method]
fn read(cx: &Cx, key: Var<u32>) -> Var<u64> {
    cx.get(COUNTS, key)
}

fn program() -> Program {
    Program::new("counts").method::<add>().method::<read>()
}

/// Another version of the program, whose `add` adds one more.
mod generous {
    use super::*;

    pub(super) const FILE: &str = file!();
    pub(super) const LINE: u32 = line!();
    #[method]
    fn add(cx: &Cx, key: Var<u32>, amount: Var<u64>) {
        cx.update(COUNTS, key, |count| count + amount + 1);
    }

    pub(super) fn program() -> Program {
        Program::new("counts").method::<add>().method::<read>()
    }
}

fn setup(folder: &Path) -> Keys {
    let smallest = *Circuits::LOG_SIZES.start();
    Keys::setup(folder, &program(), Suite::Poseidon, smallest, |_| {}).unwrap()
}

/// A copy of keys that are made once, for a test to use or to damage.
struct Copy {
    scratch: TempDir,
    folder: PathBuf,
}

impl Copy {
    fn new() -> Self {
        static FILES: OnceLock<Vec<(PathBuf, Vec<u8>)>> = OnceLock::new();
        let files = FILES.get_or_init(|| {
            let made = tempfile::tempdir().unwrap();
            setup(made.path());
            let paths = made.path().read_dir().unwrap().map(|e| e.unwrap().path());
            let read = |path: PathBuf| (path.file_name().unwrap().into(), fs::read(path).unwrap());
            paths.map(read).collect()
        });
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("keys");
        fs::create_dir(&folder).unwrap();
        for (name, bytes) in files {
            fs::write(folder.join(name), bytes).unwrap();
        }
        Self { scratch, folder }
    }

    fn spartan() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("keys");
        Keys::setup_spartan(&folder, &program(), Suite::Poseidon).unwrap();
        Self { scratch, folder }
    }

    fn open(&self) -> Arc<Keys> {
        Arc::new(Keys::open(&self.folder, &program()).unwrap())
    }

    fn edit(&self, name: &str, edit: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.folder.join(name)).unwrap();
        edit(&mut bytes);
        fs::write(self.folder.join(name), bytes).unwrap();
    }
}

fn add_circuit(keys: &Keys) -> CircuitId {
    keys.circuits().next().unwrap()
}

/// One `add`, and the public inputs of its proof.
fn batch(keys: &Keys, amount: u64) -> (BatchJob, Vec<Fr>) {
    let machine = keys.machine();
    let call = Invocation {
        method: 0,
        caller: Address::from_bytes([1; 20]),
        time: 0,
        args: &[7u64.into(), amount.into()],
        params: &[],
    };
    let execution = machine.execute(&call, &mut &BTreeMap::new()).unwrap();
    let blinding = Blinding::from_uniform_bytes(&[2; 64]);
    let job = BatchJob {
        method: 0,
        params: Vec::new(),
        requests: vec![execution.commit(&call, Seq::FIRST, blinding, |_| None)],
        blinding: DigestBlinding::from_uniform_bytes(&[3; 64]),
    };
    let statement = job.statement(machine.schema(), machine.suite()).unwrap();
    (
        job,
        statement.public_inputs(add_circuit(keys).size()).unwrap(),
    )
}

fn job(keys: &Keys, amount: u64) -> Job {
    let (batch, public_inputs) = batch(keys, amount);
    Job::batch(add_circuit(keys).size(), batch, public_inputs)
}
