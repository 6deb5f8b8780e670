//! Runs one cycle of a memory on three processes, and checks every answer.

use std::fs;

use anyhow::Result;
use sumac_vault::Cipher;

use super::goals::Costs;
use super::meter::{self, ByPart, Traffic};
use super::protocol::{Ask, Cycle, Cycled, Usage};
use super::trio::Trio;
use crate::harness::Bench;

/// It also gives the CPU time that the meters have noted, over the number of accesses.
pub(super) fn run(bench: &Bench, cipher: Cipher, plan: Cycle) -> Result<(Costs, ByPart)> {
    let trio = Trio::new(bench, cipher)?;
    let parties: [Cycled; 3] = trio.ask(&Ask::Cycle(plan))?;
    let (parties, measured) = (parties.each_ref(), parties[0].measured);

    let mut answers = fs::read(&parties[0].answers)?;
    for party in &parties[1..] {
        let share = fs::read(&party.answers)?;
        (answers.iter_mut().zip(share)).for_each(|(byte, other)| *byte ^= other);
    }
    plan.workload.check(&answers, parties[0].accesses)?;

    let costs = Costs {
        traffic: Traffic::of(parties.map(|it| &it.notes), measured)?,
        usage: Usage::of_each(parties.map(|it| it.usage), measured),
        pause: parties.iter().map(|it| it.pause).fold(0.0, f64::max),
        megabytes: trio.ask(&Ask::PeakMemory)?,
    };
    let noted = meter::sum(parties.map(|it| it.notes.cpu));
    Ok((costs, noted.map(|cpu| cpu / measured as f64)))
}
