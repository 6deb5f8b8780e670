//! What the prover and the verifier both compute from the challenges.
//!
//! The first coordinate of a point stands for the lowest bit of an index.

use std::iter::{Sum, successors, zip};
use std::ops::{Mul, Sub};

use ark_ff::{AdditiveGroup, Field};
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Form, R1cs};

/// `Σ aᵢ·bᵢ`, as far as the shorter goes.
pub fn dot(a: &[Fr], b: &[Fr]) -> Fr {
    zip(a, b).map(|(a, b)| *a * b).sum()
}

/// `Σ weightsᵢ·termsᵢ`, for committed scalars.
pub fn combine<T: Mul<Fr, Output = T> + Sum>(
    terms: impl IntoIterator<Item = T>,
    weights: impl IntoIterator<Item = Fr>,
) -> T {
    zip(terms, weights).map(|(term, by)| term * by).sum()
}

/// `1, x, x², …`
pub fn powers(x: Fr) -> impl Iterator<Item = Fr> {
    successors(Some(Fr::ONE), move |power| Some(*power * x))
}

/// The multilinear polynomial that says whether two strings of bits are equal.
pub fn eq(x: &[Fr], y: &[Fr]) -> Fr {
    let same = |(x, y): (&Fr, &Fr)| (*x * y).double() + Fr::ONE - x - y;
    zip(x, y).map(same).product()
}

/// `eq(point, i)` for each index `i`.
pub fn eq_table(point: &[Fr]) -> Vec<Fr> {
    let mut table = vec![Fr::ONE];
    for coordinate in point {
        for index in 0..table.len() {
            let set = table[index] * coordinate;
            table[index] -= set;
            table.push(set);
        }
    }
    table
}

/// A sumcheck's next claim: the round's polynomial at `r`. `sent` are its values at 0, 2, 3…, and
/// its value at 1 is what makes those at 0 and 1 sum to `claim`.
pub fn next_claim<T>(claim: T, mut sent: Vec<T>, r: Fr) -> T
where
    T: Clone + Sub<Output = T> + Mul<Fr, Output = T> + Sum,
{
    sent.insert(1, claim - sent[0].clone());
    let nodes = 0..sent.len() as i64;
    let lagrange = |node: i64| {
        let others = nodes.clone().filter(move |other| *other != node);
        let above: Fr = others.clone().map(|other| r - Fr::from(other)).product();
        above / Fr::from(others.map(|other| node - other).product::<i64>())
    };
    combine(sent, nodes.clone().map(lagrange))
}

/// `M_f` for the public vector and then for each committed one: the rows of `A + η·B + η²·C + η³·O`,
/// summed with the weights `by_row`. The output is row 0 of `O` (clause A5).
pub fn columns(r1cs: &R1cs, by_row: &[Fr], eta: Fr) -> Vec<Vec<Fr>> {
    let mut columns = vec![vec![Fr::ZERO; 1 + r1cs.public]];
    columns.resize(1 + r1cs.early + r1cs.late, vec![Fr::ZERO; r1cs.length]);
    let mut add = |form: &Form, weight: Fr| {
        for (place, coefficient) in form {
            columns[place.vector as usize][place.position as usize] += weight * coefficient;
        }
    };
    for ([a, b, c], &weight) in zip(&r1cs.rows, by_row) {
        let scaled = weight * eta;
        add(a, weight);
        add(b, scaled);
        add(c, scaled * eta);
    }
    add(&r1cs.output, by_row[0] * eta.pow([3]));
    columns
}

/// The weights of `count` vectors in the mix. They start at `λ¹`, because the last check of the
/// second sumcheck has the weight 1 (clause A6).
pub fn mix_weights(lambda: Fr, count: usize) -> Vec<Fr> {
    #[cfg(test)]
    if super::sabotage::skips("first power") {
        return powers(lambda).take(count).collect();
    }
    powers(lambda).skip(1).take(count).collect()
}

/// The generators after some folds. Each is a sum of neighbouring original ones, and all have the
/// same weights, so no point is ever computed (clause A6).
pub struct Folded(Vec<Fr>);

impl Default for Folded {
    fn default() -> Self {
        Self(vec![Fr::ONE])
    }
}

impl Folded {
    /// Replaces each pair of generators by the first plus `e` times the second.
    pub fn fold(&mut self, e: Fr) {
        let second: Vec<Fr> = self.0.iter().map(|weight| *weight * e).collect();
        self.0.extend(second);
    }

    /// The vector that has, under the original generators, the commitment of `vector` under these.
    pub fn unfold(&self, vector: &[Fr]) -> Vec<Fr> {
        let spread = |entry| self.0.iter().map(move |weight| *weight * entry);
        vector.iter().flat_map(spread).collect()
    }
}
