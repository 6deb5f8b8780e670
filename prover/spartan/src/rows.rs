//! The first sumcheck: `Σ eq(τ, ·)·(Az·Bz − Cz) + μ·Oz = μ·S` (clause A3).
//!
//! The instances are bound first, by mixing them in `groups`. The rows' values at that point then
//! come from the one instance that is left, which the later steps need anyway.

use std::iter::zip;

use ark_ff::{AdditiveGroup, Field};
use rayon::prelude::*;
use sumac_primitives::Fr;
use sumac_primitives::spartan::Form;

use crate::channel::{Channel, Hidden};
use crate::groups::{self, Row};
use crate::table::{self, Table};
use crate::verifier::Statement;
use crate::verifier::algebra::{eq, eq_table};
use crate::verifier::transcript::label;
use crate::witness::{Vectors, Witness, between, bind, evaluate, last, pairs};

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

pub(crate) fn reduce<V: AsRef<[Fr]>>(
    channel: &mut Channel,
    statement: Statement,
    witnesses: &[Witness<V>],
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
        .map(|(public, witness)| [&public[..]].into_iter().chain(witness.slices()).collect())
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
    let rows = groups::rows(r1cs, &instances, &eq_table(tau_row));
    let (point, vectors) = sumcheck.bind_instances(channel, tau_instance, &rows, &instances);

    let z: Vectors = vectors.iter().map(Vec::as_slice).collect();
    let row = |row: &[Form; 3]| row.each_ref().map(|form| evaluate(form, &z));
    let mut table = [Table(r1cs.rows.par_iter().map(row).collect())];
    // The one output that is left is that of row 0.
    let by_row = eq_table(&sumcheck.bind(channel, tau_row, &mut table));
    let [a, b, c] = table[0].0.first().copied().unwrap_or_default();
    Reduced {
        claim: sumcheck.claim,
        eq: sumcheck.eq,
        mu,
        ends: [a, b, c, last(&sumcheck.outputs)],
        by_instance: eq_table(&point),
        by_row,
        vectors,
    }
}

struct Sumcheck {
    claim: Hidden,
    /// `eq(τ, r)`, over the variables that are bound.
    eq: Fr,
    mu: Fr,
    outputs: Vec<Fr>,
}

impl Sumcheck {
    /// Runs a round for each coordinate of `tau`. Returns the challenges, and the vectors of the
    /// instances mixed by them.
    fn bind_instances(
        &mut self,
        channel: &mut Channel,
        tau: &[Fr],
        rows: &[Row],
        instances: &[Vectors],
    ) -> (Vec<Fr>, Vec<Vec<Fr>>) {
        if tau.is_empty() {
            return (
                Vec::new(),
                instances[0].iter().map(|one| one.to_vec()).collect(),
            );
        }
        let (first, rest) = tau.split_at(groups::ROUNDS.min(tau.len()));
        let mut tables = groups::tables(rows, instances, &eq_table(rest));
        let point = self.bind(channel, first, &mut tables);
        let mixed = groups::mixed(instances, &eq_table(&point));
        let instances = mixed
            .iter()
            .map(|one| one.iter().map(|vector| &vector[..]).collect());
        let (later, vectors) = self.bind_instances(channel, rest, rows, &Vec::from_iter(instances));
        ([point, later].concat(), vectors)
    }

    /// Runs a round on the `tables` for each coordinate of `tau`, and returns the challenges.
    fn bind(&mut self, channel: &mut Channel, tau: &[Fr], tables: &mut [Table]) -> Vec<Fr> {
        let round = |round: usize| {
            let sums = table::sums(tables, &eq_table(&tau[round + 1..]));
            let r = self.round(channel, tau[round], sums);
            tables.iter_mut().for_each(|table| table.bind(r));
            r
        };
        (0..tau.len()).map(round).collect()
    }

    /// Sends the polynomial whose rows have these [sums](table::sums), and returns the challenge.
    fn round(&mut self, channel: &mut Channel, tau: Fr, [zero, one, leading]: [Fr; 3]) -> Fr {
        let add = |(low, high), (x, y)| (low + x, high + y);
        let (low, high) = pairs(&self.outputs).fold((Fr::ZERO, Fr::ZERO), add);
        let at = |t: Fr| {
            let rows = between(zero, one, t) + leading * t * (t - Fr::ONE);
            self.eq * eq(&[tau], &[t]) * rows + self.mu * between(low, high, t)
        };
        let values = [0, 2, 3].map(Fr::from).map(at);

        let r = channel.round(&mut self.claim, &values);
        self.eq *= eq(&[tau], &[r]);
        bind(&mut self.outputs, r);
        r
    }
}
