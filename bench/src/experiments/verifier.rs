//! What the verifier spends on each request of a trace, on one thread.

use anyhow::{Result, ensure};
use sumac_bench_ark::ArkProver;
use sumac_primitives::Fr;
use sumac_trace::{ServiceId, Verifier};

use crate::harness::Service;
use crate::measure::{self, Spent, timed};
use crate::report::{Findings, Table, Target};

const ROUNDS: usize = 9;

/// What a service's trace has gained since it was `before`. That leaves out the genesis and the
/// opening balances, whose cost does not grow.
pub(super) struct Gain<'a> {
    traces: [&'a [u8]; 2],
    id: ServiceId,
    best: [Spent; 2],
    requests: [u64; 2],
}

impl<'a> Gain<'a> {
    pub(super) fn new(service: &Service, before: &'a [u8], after: &'a [u8]) -> Self {
        Self {
            traces: [before, after],
            id: service.client().service(),
            best: [Spent::NEVER; 2],
            requests: [0; 2],
        }
    }

    /// Verifies both traces once more.
    pub(super) fn round(&mut self) -> Result<()> {
        let pool = measure::pool(1)?;
        for (side, trace) in self.traces.into_iter().enumerate() {
            let (verdict, spent) = timed(|| pool.install(|| Verifier::new(trace, self.id).run()));
            let verdict = verdict?;
            self.best[side].keep_best(spent);
            self.requests[side] = verdict.audited + verdict.unaudited;
        }
        Ok(())
    }

    pub(super) fn requests(&self) -> u64 {
        self.requests[1] - self.requests[0]
    }

    /// The CPU time and the bytes of each request.
    pub(super) fn each(&self) -> [f64; 2] {
        let bytes = self.traces[1].len() - self.traces[0].len();
        [self.best[1].cpu - self.best[0].cpu, bytes as f64].map(|all| all / self.requests() as f64)
    }
}

/// Holds the [`Gain`] of a Groth16 service against arkworks' verifier.
pub(super) fn measure(service: &Service, before: &[u8], findings: &mut Findings) -> Result<()> {
    let (after, pool) = (service.trace()?, measure::pool(1)?);
    let mut gain = Gain::new(service, before, &after);

    // The circuit x·x = y, with y public.
    let witness = [1, 9, 3].map(Fr::from);
    let peer = ArkProver::new(1, 3, [2, 2, 1].map(|wire| vec![vec![(witness[0], wire)]]))?;
    let (proof, peer) = (peer.prove(&witness)?, peer.verifier());

    let mut single = Spent::NEVER;
    for _ in 0..ROUNDS {
        gain.round()?;
        let (accepted, spent) = pool.install(|| timed(|| peer.accepts(&proof, &witness)));
        ensure!(accepted, "arkworks' proof is invalid");
        single.keep_best(spent);
    }

    let (requests, [each, bytes]) = (gain.requests(), gain.each());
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
