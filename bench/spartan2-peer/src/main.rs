//! Times both zero-knowledge provers of `spartan2`, with Hyrax over BN254, and verifies their proofs.
//!
//! `spartan2-peer CIRCUIT.r1cs WITNESSES.wtns` takes one instance's rows, and the wires of many
//! instances end to end. It prints the CPU seconds of each prover's best proof of them all, as JSON.

mod batch;

use std::env::args;

use anyhow::{Result, bail};
use rustix::time::{ClockId, clock_gettime};
use spartan2::neutronnova_zk::NeutronNovaZkSNARK;
use spartan2::provider::Bn254Engine;
use spartan2::spartan_zk::SpartanZkSNARK;
use spartan2::traits::snark::R1CSSNARKTrait;

use crate::batch::Batch;

#[cfg(feature = "tikv-jemallocator")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// The first proof of a process pays for its memory and its tables.
const PROOFS: usize = 2;
/// Some wires are wide. The crate still finds the runs of small ones by itself.
const IS_SMALL: bool = false;

fn main() -> Result<()> {
    let [_, circuit, witnesses] = &Vec::from_iter(args())[..] else {
        bail!("usage: spartan2-peer CIRCUIT.r1cs WITNESSES.wtns");
    };
    let batch = Batch::read(circuit, witnesses)?;
    let report = serde_json::json!({
        "rows": batch.rows(),
        "instances": batch.instances().len(),
        "spartan": spartan(&batch)?,
        "neutron_nova": neutron_nova(&batch)?,
    });
    println!("{report}");
    Ok(())
}

/// All instances as one circuit.
fn spartan(batch: &Batch) -> Result<f64> {
    type Snark = SpartanZkSNARK<Bn254Engine>;
    let (key, verifying) = Snark::setup(batch.clone())?;
    let prove = || {
        let prepared = Snark::prep_prove(&key, batch.clone(), IS_SMALL)?;
        Ok(Snark::prove(&key, batch.clone(), prepared, IS_SMALL)?.0)
    };
    best(prove, |proof| Ok(proof.verify(&verifying).map(drop)?))
}

/// The instances as steps that are folded. The last stands in for the core circuit.
fn neutron_nova(batch: &Batch) -> Result<f64> {
    type Snark = NeutronNovaZkSNARK<Bn254Engine>;
    let instances = batch.instances();
    let Some((core, steps)) = instances.split_last() else {
        bail!("there are no witnesses");
    };
    let (key, verifying) = Snark::setup(core, core, steps.len())?;
    let prove = || {
        let prepared = Snark::prep_prove(&key, steps, core, IS_SMALL)?;
        Ok(Snark::prove(&key, steps, core, prepared, IS_SMALL)?.0)
    };
    best(prove, |proof| {
        Ok(proof.verify(&verifying, steps.len()).map(drop)?)
    })
}

fn best<P>(prove: impl Fn() -> Result<P>, verify: impl Fn(P) -> Result<()>) -> Result<f64> {
    let mut best = f64::INFINITY;
    for _ in 0..PROOFS {
        let started = cpu_seconds();
        let proof = prove()?;
        best = best.min(cpu_seconds() - started);
        verify(proof)?;
    }
    Ok(best)
}

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
