//! What the verifier spends on each request of a trace, on one thread.

use anyhow::{Result, ensure};
use sumac_bench_ark::ArkProver;
use sumac_primitives::Fr;
use sumac_trace::Verifier;

use crate::harness::Service;
use crate::measure::{self, Spent, timed};
use crate::report::{Findings, Table, Target};

const ROUNDS: usize = 9;

/// Measures what the service's trace has gained since it was `before`. That leaves out the genesis
/// and the opening balances, whose cost does not grow.
pub(super) fn measure(service: &Service, before: &[u8], findings: &mut Findings) -> Result<()> {
    let (after, id, pool) = (
        service.trace()?,
        service.client().service(),
        measure::pool(1)?,
    );
    let verify = |trace: &[u8], best: &mut Spent| -> Result<u64> {
        let (verdict, spent) = timed(|| pool.install(|| Verifier::new(trace, id).run()));
        best.keep_best(spent);
        Ok(verdict?.unaudited)
    };

    // The circuit x·x = y, with y public.
    let witness = [1, 9, 3].map(Fr::from);
    let peer = ArkProver::new(1, 3, [2, 2, 1].map(|wire| vec![vec![(witness[0], wire)]]))?;
    let (proof, peer) = (peer.prove(&witness)?, peer.verifier());

    let [mut short, mut long, mut single] = [Spent::NEVER; 3];
    let mut requests = 0;
    for _ in 0..ROUNDS {
        requests = verify(&after, &mut long)? - verify(before, &mut short)?;
        let (accepted, spent) = pool.install(|| timed(|| peer.accepts(&proof, &witness)));
        ensure!(accepted, "arkworks' proof is invalid");
        single.keep_best(spent);
    }

    let each = (long.cpu - short.cpu) / requests as f64;
    let bytes = (after.len() - before.len()) as f64 / requests as f64;
    let mut table = Table::new("Verifying", &["what"], ["CPU µs", "bytes of trace"]);
    table.row(
        &[&format!("each of {requests} transfers in full batches")],
        [each * 1e6, bytes],
    );
    table.row(
        &["one ark-groth16 proof with one public input"],
        [Some(single.cpu * 1e6), None],
    );
    findings.tables.push(table);
    findings.targets.extend([
        Target::at_most(
            0.1,
            each / single.cpu,
            "the verifier's time for a transfer over one ark-groth16 verification",
        ),
        Target::at_most(256.0, bytes, "bytes of trace for a transfer"),
    ]);
    Ok(())
}
