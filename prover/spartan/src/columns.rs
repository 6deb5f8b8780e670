//! The second sumcheck: `Σ ⟨M_f, z_f⟩`, over the positions (clause A5).

use std::iter::zip;

use ark_ff::AdditiveGroup;
use sumac_primitives::Fr;

use crate::channel::{Channel, Hidden};
use crate::rows::Reduced;
use crate::verifier::Statement;
use crate::verifier::algebra::{columns, combine, dot, eq_table, powers};
use crate::verifier::transcript::label;
use crate::witness::{bind, last, pairs, times};

/// Where the second sumcheck ends.
pub(crate) struct Evaluated {
    /// `Σ M_f(s)·z_f(s)`, if the statement is true.
    pub(crate) claim: Hidden,
    /// Each `M_f(s)`.
    pub(crate) columns: Vec<Fr>,
    /// Each `z_f(s)`.
    pub(crate) values: Vec<Fr>,
    /// `eq(s, j)` for each position `j`.
    pub(crate) at_s: Vec<Fr>,
}

pub(crate) fn reduce(
    channel: &mut Channel,
    statement: Statement,
    rows: &Reduced,
    ends: Vec<Hidden>,
) -> Evaluated {
    let eta = channel.transcript.challenge(label::ETA);
    let mut columns = columns(statement.r1cs, &rows.by_row, eta);
    let mut claim = combine(ends, powers(eta));
    claim.value -= dot(&columns.remove(0), &rows.vectors[0]);

    let mut vectors = rows.vectors[1..].to_vec();
    let round = |_| {
        let mut values = [Fr::ZERO; 2];
        for (vector, column) in zip(&vectors, &columns) {
            for ((z0, z1), (m0, m1)) in zip(pairs(vector), pairs(column)) {
                values[0] += times(z0, m0);
                values[1] += times(z1.double() - z0, m1.double() - m0);
            }
        }
        let r = channel.round(&mut claim, &values);
        (vectors.iter_mut().chain(&mut columns)).for_each(|table| bind(table, r));
        r
    };
    let s: Vec<Fr> = (0..statement.rounds().positions).map(round).collect();
    Evaluated {
        claim,
        columns: columns.iter().map(|column| last(column)).collect(),
        values: vectors.iter().map(|vector| last(vector)).collect(),
        at_s: eq_table(&s),
    }
}
