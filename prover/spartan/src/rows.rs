//! The first sumcheck: `Σ eq(τ, ·)·(Az·Bz − Cz) + μ·Oz = μ·S` (clause A3).
//!
//! The instances are bound first, so each row is a table of its own until they are. The rows' values
//! at that point then come from the mixed vectors, which the later steps need anyway.

use std::iter::zip;

use ark_ff::{AdditiveGroup, Field, Zero};
use rayon::iter::Either;
use rayon::prelude::*;
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Form, Place, R1cs};

use crate::bits::{self, BitRow};
use crate::channel::{Channel, Hidden};
use crate::table::{self, Table};
use crate::verifier::Statement;
use crate::verifier::algebra::{eq, eq_table};
use crate::verifier::transcript::label;
use crate::witness::{
    Vectors, Witness, between, bind, evaluate, last, mix_instances, pairs, value_at,
};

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
    let (tables, bit_rows) = match tau_instance {
        [] => Default::default(),
        _ => row_tables(r1cs, &instances, &eq_table(tau_row)),
    };
    let by_instance = eq_table(&sumcheck.bind_instances(channel, tau_instance, tables, &bit_rows));

    let vectors = mix_instances(&instances, &by_instance);
    let z: Vectors = vectors.iter().map(Vec::as_slice).collect();
    let row = |row: &[Form; 3]| row.each_ref().map(|form| evaluate(form, &z));
    let entries: Vec<_> = r1cs.rows.par_iter().map(row).collect();
    let mut table = [Table::new(Fr::ONE, entries.into_iter())];
    // The one output that is left is that of row 0.
    let by_row = eq_table(&sumcheck.bind(channel, tau_row, &mut table));
    let [a, b, c] = table[0].last();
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

/// Each row's values on all instances. A row whose `a` is zero on all gets no table: its `c` is then
/// zero too, if the witness is true, so it adds nothing to the sum. Most rows of a scan are such.
fn row_tables(r1cs: &R1cs, instances: &[Vectors], weights: &[Fr]) -> (Vec<Table>, Vec<BitRow>) {
    let longest = |vector: usize| instances.iter().map(|z| z[vector].len()).max();
    let lengths: Vec<usize> = (0..instances[0].len()).filter_map(longest).collect();
    let is_used = |(at, _): &(Place, Fr)| (at.position as usize) < lengths[at.vector as usize];
    let table = |(row, &weight): (&[Form; 3], &Fr)| {
        if let Some(bits) = BitRow::new(row, weight, instances) {
            return Some(Either::Right(bits));
        }
        let row = row.each_ref();
        let row = row.map(|form| -> Form { form.iter().copied().filter(is_used).collect() });
        let is_set = |(at, _): &(Place, Fr)| instances.iter().any(|z| !value_at(z, *at).is_zero());
        row[0].iter().any(is_set).then(|| {
            let entry = |z| row.each_ref().map(|form| evaluate(form, z));
            Either::Left(Table::new(weight, instances.iter().map(entry)))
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
    /// As [`Self::bind`], with the rows of bits beside the `tables`.
    fn bind_instances(
        &mut self,
        channel: &mut Channel,
        tau: &[Fr],
        mut tables: Vec<Table>,
        bit_rows: &[BitRow],
    ) -> Vec<Fr> {
        if bit_rows.is_empty() {
            return self.bind(channel, tau, &mut tables);
        }
        let (first, rest) = tau.split_at(bits::ROUNDS);
        let mut patterns = bits::pattern_tables(bit_rows, rest);
        let round = |round: usize| {
            let of_bits = table::sums(&patterns, &first[round + 1..]);
            let sums = table::add(of_bits, table::sums(&tables, &tau[round + 1..]));
            let r = self.round(channel, tau[round], sums);
            table::bind(&mut patterns, r);
            table::bind(&mut tables, r);
            r
        };
        let mut point: Vec<Fr> = (0..bits::ROUNDS).map(round).collect();
        let bound: Vec<Fr> = patterns.iter().map(|table| table.last()[0]).collect();
        tables.par_extend(bit_rows.par_iter().map(|row| row.table(&bound)));
        point.extend(self.bind(channel, rest, &mut tables));
        point
    }

    /// Runs a round for each coordinate of `tau`, and returns the challenges.
    fn bind(&mut self, channel: &mut Channel, tau: &[Fr], tables: &mut [Table]) -> Vec<Fr> {
        let round = |round: usize| {
            let r = self.round(channel, tau[round], table::sums(tables, &tau[round + 1..]));
            table::bind(tables, r);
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
