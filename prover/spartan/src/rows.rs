//! The first sumcheck: `Σ eq(τ, ·)·(Az·Bz − Cz) + μ·Oz = μ·S` (clause A3).
//!
//! The instances are bound first, so each row is a table of its own until they are. The rows' values
//! at that point then come from the mixed vectors, which the later steps need anyway.

use std::array::from_fn;
use std::iter::zip;

use ark_ff::{AdditiveGroup, Field, Zero};
use rayon::prelude::*;
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Form, Place, R1cs};

use crate::channel::{Channel, Hidden};
use crate::verifier::Statement;
use crate::verifier::algebra::{eq, eq_table};
use crate::verifier::transcript::label;
use crate::witness::{Witness, between, bind, last, mix, pairs, times};

/// Where the first sumcheck ends.
pub(crate) struct Reduced {
    /// `eq·(a·b − c) + μ·o`, if the statement is true.
    pub(crate) claim: Hidden,
    pub(crate) eq: Fr,
    pub(crate) mu: Fr,
    /// `a`, `b`, `c` and `o`.
    pub(crate) ends: [Fr; 4],
    pub(crate) by_instance: Vec<Fr>,
    pub(crate) by_row: Vec<Fr>,
    /// The public vector and then the committed ones, each mixed over the instances.
    pub(crate) vectors: Vec<Vec<Fr>>,
}

/// One instance's vectors, the public one first.
type Vectors<'a> = Vec<&'a Vec<Fr>>;

/// `[a, b, c]` at each value of the variables that are being bound, and their weight in the sum.
struct Table {
    weight: Fr,
    entries: Vec<[Fr; 3]>,
}

pub(crate) fn reduce(
    channel: &mut Channel,
    statement: Statement,
    witnesses: &[Witness],
    total_blinding: Fr,
) -> Reduced {
    let (r1cs, rounds) = (statement.r1cs, statement.rounds());
    let tau = (channel.transcript).challenges(label::TAU, rounds.instances + rounds.rows);
    let (tau_instance, tau_row) = tau.split_at(rounds.instances);
    let mu = channel.transcript.challenge(label::MU);

    let publics = statement.instances.iter();
    let publics: Vec<Vec<Fr>> =
        (publics.map(|one| [&[Fr::ONE], &one.public[..]].concat())).collect();
    let instances: Vec<Vectors> = zip(&publics, witnesses)
        .map(|(public, witness)| [public].into_iter().chain(&witness.vectors).collect())
        .collect();
    let outputs = instances.par_iter().map(|z| evaluate(&r1cs.output, z));
    let outputs: Vec<Fr> = outputs.collect();
    let total = Hidden {
        value: outputs.iter().sum(),
        blinding: total_blinding,
    };
    let mut sumcheck = Sumcheck {
        claim: total * mu,
        eq: Fr::ONE,
        mu,
        outputs,
    };
    let mut tables = match tau_instance {
        [] => Vec::new(),
        _ => row_tables(r1cs, &instances, &eq_table(tau_row)),
    };
    let by_instance = eq_table(&sumcheck.bind(channel, tau_instance, &mut tables));

    let vectors: Vec<Vec<Fr>> = (0..1 + r1cs.early + r1cs.late)
        .into_par_iter()
        .map(|vector| mix(zip(instances.iter().map(|z| z[vector]), &by_instance)))
        .collect();
    let z: Vectors = vectors.iter().collect();
    let row = |row: &[Form; 3]| row.each_ref().map(|form| evaluate(form, &z));
    let mut table = [Table {
        weight: Fr::ONE,
        entries: r1cs.rows.iter().map(row).collect(),
    }];
    // The one output that is left is that of row 0.
    let by_row = eq_table(&sumcheck.bind(channel, tau_row, &mut table));
    let [a, b, c] = table[0].entries.first().copied().unwrap_or_default();
    Reduced {
        claim: sumcheck.claim,
        eq: sumcheck.eq,
        mu,
        ends: [a, b, c, last(&sumcheck.outputs)],
        by_instance,
        by_row,
        vectors,
    }
}

fn evaluate(form: &Form, z: &Vectors) -> Fr {
    let term = |(place, weight): &(Place, Fr)| {
        let value = z[place.vector as usize].get(place.position as usize)?;
        Some(if *weight == Fr::ONE {
            *value
        } else {
            times(*value, *weight)
        })
    };
    form.iter().filter_map(term).sum()
}

/// Each row's values on all instances. A row whose `a` and `c` are zero on all adds nothing to the
/// sum, and gets no table: most rows of a scan are such.
fn row_tables(r1cs: &R1cs, instances: &[Vectors], weights: &[Fr]) -> Vec<Table> {
    let longest = |vector: usize| instances.iter().map(|z| z[vector].len()).max();
    let lengths: Vec<usize> = (0..instances[0].len()).filter_map(longest).collect();
    let values = |form: &Form| -> Vec<Fr> {
        let is_used = |(at, _): &(Place, Fr)| (at.position as usize) < lengths[at.vector as usize];
        let form = form.iter().copied().filter(is_used).collect();
        instances.iter().map(|z| evaluate(&form, z)).collect()
    };
    let table = |([a, b, c], &weight): (&[Form; 3], &Fr)| {
        let (a, c) = (values(a), values(c));
        let matters = a.iter().chain(&c).any(|value| !value.is_zero());
        matters.then(|| {
            let entries = zip(a, zip(values(b), c)).map(|(a, (b, c))| [a, b, c]);
            let entries = entries.collect();
            Table { weight, entries }
        })
    };
    let rows = r1cs.rows.par_iter().zip(weights);
    rows.filter_map(table).collect()
}

struct Sumcheck {
    claim: Hidden,
    /// `eq(τ, r)`, over the variables that are bound.
    eq: Fr,
    mu: Fr,
    outputs: Vec<Fr>,
}

impl Sumcheck {
    /// Runs a round for each coordinate of `tau`, and returns the challenges.
    fn bind(&mut self, channel: &mut Channel, tau: &[Fr], tables: &mut [Table]) -> Vec<Fr> {
        let round = |round: usize| {
            let later = eq_table(&tau[round + 1..]);
            let sums = tables.par_iter().map(|table| table.sums(&later));
            let [zero, one, leading] =
                sums.reduce(Default::default, |x, y| from_fn(|at| x[at] + y[at]));
            let add = |(low, high), (x, y)| (low + x, high + y);
            let (low, high) = pairs(&self.outputs).fold((Fr::ZERO, Fr::ZERO), add);
            let at = |t: Fr| {
                let rows = between(zero, one, t) + leading * t * (t - Fr::ONE);
                self.eq * eq(&[tau[round]], &[t]) * rows + self.mu * between(low, high, t)
            };
            let values = [0, 2, 3].map(Fr::from).map(at);

            let r = channel.round(&mut self.claim, &values);
            self.eq *= eq(&[tau[round]], &[r]);
            bind(&mut self.outputs, r);
            tables.par_iter_mut().for_each(|table| table.bind(r));
            r
        };
        (0..tau.len()).map(round).collect()
    }
}

impl Table {
    /// `Σ later·(a·b − c)` is quadratic in the lowest variable. These are its values at 0 and 1, and
    /// its leading coefficient.
    fn sums(&self, later: &[Fr]) -> [Fr; 3] {
        let mut sums = [Fr::ZERO; 3];
        for (([a0, b0, c0], [a1, b1, c1]), weight) in zip(pairs(&self.entries), later) {
            sums[0] += times(times(a0, b0) - c0, *weight);
            sums[1] += times(times(a1, b1) - c1, *weight);
            sums[2] += times(times(a1 - a0, b1 - b0), *weight);
        }
        sums.map(|sum| sum * self.weight)
    }

    fn bind(&mut self, r: Fr) {
        let entry = |(low, high): ([Fr; 3], [Fr; 3])| from_fn(|at| between(low[at], high[at], r));
        self.entries = pairs(&self.entries).map(entry).collect();
    }
}
