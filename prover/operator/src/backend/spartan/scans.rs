//! Proves runs of pages. They stay with the operator: sending a page costs more than proving it.

use std::borrow::Cow;
use std::ops::Range;

use rand::rngs::OsRng;
use rayon::prelude::*;
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Bag, Part, Seed, scan_wires};
use sumac_spartan::Witness;
use sumac_spartan_verifier::Statement;
use sumac_trace::internal::spartan::{Argument, MAX_INSTANCES};

use super::epoch::Epoch;
use crate::{Error, Result};

/// The most pages of one proof that may have changed. Each takes a copy, and a vector of wires.
const MAX_CHANGED: usize = 128;

/// The most pages of one proof. How many changed is secret, so this goes by how many keys the
/// epoch's methods name: each changes at most two pages of a bag.
pub(super) fn most(accesses: usize) -> usize {
    match 2 * accesses <= MAX_CHANGED {
        true => MAX_INSTANCES,
        false => MAX_CHANGED,
    }
}

/// Proves the scans of a `run` of pages, and checks the proof.
pub(super) fn prove(epoch: &Epoch, seed: Seed, bag: Bag, run: Range<usize>) -> Result<Argument> {
    let (part, schema) = (Part::Scan(bag), epoch.service.schema());
    let (opened, pages) = (epoch.opened(part), epoch.pages.read());
    let state = &pages.state;
    let witness = |page: usize| {
        let old = state.old_page(&epoch.changes, bag, page);
        let new = state.page(bag, page);
        let (wires, output) = scan_wires(&schema.layout, bag, seed, &old, new);
        let witness = Witness {
            vectors: vec![old, Cow::Borrowed(new), Cow::Owned(wires)],
            blindings: opened[page].blindings.clone(),
        };
        (witness, output)
    };
    let (witnesses, outputs): (Vec<_>, Vec<Fr>) = run.clone().into_par_iter().map(witness).unzip();
    let blinding = epoch.total_blinding(seed, part, run.clone());
    let instances = opened[run].iter().map(|one| one.instance.clone()).collect();
    let stated = epoch.statement(seed, part, instances, outputs.iter().sum(), blinding);

    let circuits = epoch.service.charter.release().spartan_circuits();
    let r1cs = circuits.and_then(|circuits| circuits.r1cs(schema, part, seed));
    let statement = Statement {
        context: &stated.context(),
        r1cs: &r1cs.ok_or_else(|| Error::bug("the release has no scan"))?,
        instances: &stated.instances,
        total: stated.total,
    };
    let proof = sumac_spartan::prove(statement, &witnesses, blinding, &mut OsRng);
    if !sumac_spartan::check(statement, &proof) && !pages.is_sham(epoch.number) {
        return Err(Error::Unbalanced {
            epoch: epoch.number,
            cause: format!(
                "the pages of {} do not open their commitments",
                part.name(schema)
            ),
        });
    }
    Ok(Argument {
        part,
        count: witnesses.len() as u16,
        total: stated.total,
        proof,
    })
}
