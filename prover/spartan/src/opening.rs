//! The mix of all vectors, and the inner-product argument that opens it (clause A6).

use std::iter::zip;

use ark_ff::AdditiveGroup;
use sumac_primitives::Fr;

use crate::channel::{Channel, Hidden};
use crate::columns::Evaluated;
use crate::commit::{commit, commit_scalar};
use crate::rows::Reduced;
use crate::verifier::algebra::{Folded, combine, dot, mix_weights};
use crate::verifier::transcript::label;
use crate::witness::{mix, pairs, times};

/// A committed vector, and its committed inner product with public weights.
pub(crate) struct Opening<'a> {
    vector: Vec<Fr>,
    blinding: Fr,
    weights: &'a [Fr],
    value: Hidden,
}

impl<'a> Opening<'a> {
    /// Sends each `[z_f(s)]`, and mixes the vectors. `blindings` has a list for each instance.
    pub(crate) fn mix(
        channel: &mut Channel,
        rows: &Reduced,
        end: &'a Evaluated,
        blindings: &[Vec<Fr>],
    ) -> Self {
        let values = channel.hide(label::VALUES, &end.values);
        let must_be_zero = end.claim - combine(values.clone(), end.columns.iter().copied());
        let by_vector = mix_weights(channel.transcript.challenge(label::LAMBDA), values.len());
        Self {
            vector: mix(zip(&rows.vectors[1..], &by_vector)),
            blinding: dot(&mix(zip(blindings, &rows.by_instance)), &by_vector),
            weights: &end.at_s,
            value: must_be_zero + combine(values, by_vector),
        }
    }

    /// Halves the vector `folds` times, and then sends it masked.
    ///
    /// Every point has a fresh blinding, and every scalar a fresh nonce, so all are uniform but for
    /// the one equation that the verifier checks. Entries that are zero are masked like the others.
    pub(crate) fn prove(self, channel: &mut Channel, folds: usize) {
        let xi = channel.transcript.challenge(label::XI);
        let (mut vector, mut blinding) = (self.vector, self.blinding + xi * self.value.blinding);
        let mut generators = Folded::default();
        let point = |generators: &Folded, vector: &[Fr], blinding: Fr| {
            let vector = generators.unfold(vector);
            commit(&vector, Fr::ZERO) + commit_scalar(xi * dot(&vector, self.weights), blinding)
        };

        for _ in 0..folds {
            // Each cross term has one entry of every pair, under the other's generator.
            let low: Vec<Fr> = pairs(&vector).flat_map(|(_, y)| [y, Fr::ZERO]).collect();
            let high: Vec<Fr> = pairs(&vector).flat_map(|(x, _)| [Fr::ZERO, x]).collect();
            let (low_blinding, high_blinding) = (channel.random(), channel.random());
            let (low, high) = rayon::join(
                || point(&generators, &low, low_blinding),
                || point(&generators, &high, high_blinding),
            );
            channel.send(label::FOLD, &[low, high]);
            let e = channel.transcript.challenge(label::FOLD);
            vector = pairs(&vector).map(|(x, y)| times(x, e) + y).collect();
            blinding = low_blinding + e * (blinding + e * high_blinding);
            generators.fold(e);
        }

        vector.resize(self.weights.len() >> folds, Fr::ZERO);
        let secrets = [&[blinding], &vector[..]].concat();
        let nonces: Vec<Fr> = secrets.iter().map(|_| channel.random()).collect();
        channel.send(label::MASK, &[point(&generators, &nonces[1..], nonces[0])]);
        let e = channel.transcript.challenge(label::MASK);
        let answers = zip(nonces, secrets).map(|(nonce, secret)| nonce + e * secret);
        channel.proof.scalars.extend(answers);
    }
}
