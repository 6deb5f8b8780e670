//! What blocks cost a validator that holds no slots, by its cores.

use std::hint::black_box;

use anyhow::{Result, anyhow, ensure};
use sumac_dictionary::{Block, Call, StateMachine, Validator};
use sumac_trace::internal::all_signed;

use super::site::Chain;
use crate::measure::{self, Spent};

/// As many as a validator checks together.
const SIGNATURES_IN_A_BATCH: usize = 256;

/// The best rounds, for each transaction.
pub(super) struct Costs {
    /// Everything, for each of [`measure::core_counts`].
    pub(super) whole: Vec<Spent>,
    /// Two parts of that, alone on one core.
    pub(super) signatures: Spent,
    pub(super) program: Spent,
}

impl Costs {
    pub(super) fn measure(
        chain: &Chain,
        machine: &dyn StateMachine,
        rounds: usize,
    ) -> Result<Self> {
        let pools = measure::core_counts().into_iter().map(measure::pinned_pool);
        let pools = pools.collect::<Result<Vec<_>>>()?;
        let mut best = Self {
            whole: vec![Spent::NEVER; pools.len()],
            signatures: Spent::NEVER,
            program: Spent::NEVER,
        };
        let (one_core, count) = (&pools[0], chain.transactions.len());
        for _ in 0..rounds {
            for (pool, best) in pools.iter().zip(&mut best.whole) {
                best.keep_best(pool.install(|| follow(chain, machine))?.per(count));
            }
            best.signatures
                .keep_best(one_core.install(|| signatures(chain))?.per(count));
            best.program
                .keep_best(one_core.install(|| program(chain, machine))?.per(count));
        }
        Ok(best)
    }

    /// One core's CPU time, signatures and the program's own run apart.
    pub(super) fn rest(&self) -> f64 {
        self.whole[0].cpu - self.signatures.cpu - self.program.cpu
    }
}

/// From each block's bytes to the state after it.
fn follow(chain: &Chain, machine: &dyn StateMachine) -> Result<Spent> {
    let mut validator = Validator::join(chain.genesis.clone(), chain.start.clone())?;
    let (followed, spent) = measure::timed(|| {
        chain.blocks.iter().try_for_each(|bytes| {
            let step = validator.validate(&Block::from_bytes(bytes)?, machine)?;
            validator.advance(step);
            Ok(())
        })
    });
    followed.map(|()| spent)
}

fn signatures(chain: &Chain) -> Result<Spent> {
    let id = chain.genesis.id();
    let (all_hold, spent) = measure::timed(|| {
        let mut batches = chain.transactions.chunks(SIGNATURES_IN_A_BATCH);
        batches.all(|some| all_signed(some.iter().map(|(it, _)| it.signature_parts(id))))
    });
    ensure!(all_hold, "a signature is wrong");
    Ok(spent)
}

fn program(chain: &Chain, machine: &dyn StateMachine) -> Result<Spent> {
    let calls = Vec::from_iter(chain.transactions.iter().map(|(it, _)| Call {
        caller: it.caller.address(),
        method: it.terms.method,
        args: &it.terms.args,
    }));
    let (ran, spent) = measure::timed(|| {
        let mut runs = calls.iter().zip(&chain.transactions);
        runs.try_for_each(|(call, (transaction, values))| {
            let keys = &transaction.terms.keys;
            let mut read = |key: &_| values[keys.iter().position(|it| it.key == *key)?].clone();
            black_box(machine.run(*call, &mut read)).map(drop)
        })
    });
    ran.map(|()| spent)
        .map_err(|why| anyhow!("the program cannot run a call: {why}"))
}
