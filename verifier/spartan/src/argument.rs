//! The verifier's side of the argument (clauses A3 to A6).
//!
//! The prover sends a scalar only as a commitment `[x] = x·U + ρ·H`, and the verifier does its linear
//! algebra on those points. What is left to check is four equations: three of the product proof, and
//! one of the opening.

use ark_bn254::G1Affine;
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Instance, Point, blinding_base, scalar_base};

use super::algebra::{
    Folded, columns, combine, dot, eq, eq_table, mix_weights, next_claim, powers,
};
use super::checks::{Checks, Terms};
use super::statement::{Proof, Refusal, Statement};
use super::transcript::{Transcript, label};

impl Checks {
    /// The equations that hold if `proof` shows `statement`.
    pub fn of(statement: Statement, proof: &Proof) -> Result<Self, Refusal> {
        Self::decompressing(statement, proof, |points| {
            points.into_iter().map(Point::decompress).collect()
        })
    }

    /// The same, with `all` to call [`Point::decompress`] on each of the instances' commitments, in
    /// order. That is most of the work, and it may use many threads.
    pub fn decompressing(
        statement: Statement,
        proof: &Proof,
        all: impl FnOnce(Vec<Point>) -> Option<Vec<G1Affine>>,
    ) -> Result<Self, Refusal> {
        if !statement.fits(proof) {
            return Err(Refusal::Shape);
        }
        let (r1cs, instances, rounds) = (statement.r1cs, statement.instances, statement.rounds());
        let mut verifier = Verifier {
            transcript: Transcript::new(statement, &proof.late),
            points: &proof.points,
            scalars: &proof.scalars,
            checks: Self::default(),
        };

        // A3: `Σ eq(τ, ·)·(Az·Bz − Cz) + μ·Oz = μ·S`, over the instances and then the rows.
        let tau = (verifier.transcript).challenges(label::TAU, rounds.instances + rounds.rows);
        let mu = verifier.transcript.challenge(label::MU);
        let (claim, r) = verifier.sumcheck(decompress(&statement.total)? * mu, tau.len(), 3)?;
        let (r_instance, r_row) = r.split_at(rounds.instances);
        let (by_instance, by_row) = (eq_table(r_instance), eq_table(r_row));

        // A4: at `r` that is `eq(τ, r)·(a·b − c) + μ·o`.
        let ends = verifier.receive_array(label::ENDS)?;
        let ([a, b, c, o], eq) = (ends.clone(), eq(&tau, &r));
        verifier.product(a * eq, b, claim - o * mu + c * eq)?;

        // A5: `a + η·b + η²·c + η³·o`, less its public part, is `Σ ⟨M_f, z_f⟩`.
        let eta = verifier.transcript.challenge(label::ETA);
        let columns = columns(r1cs, &by_row, eta);
        let (public, committed) = (&columns[0], &columns[1..]);
        let known = |instance: &Instance| public[0] + dot(&public[1..], &instance.public);
        let known = combine(instances.iter().map(known), by_instance.iter().copied());
        let claim = combine(ends, powers(eta)) - Terms::from(scalar_base()) * known;
        let (claim, s) = verifier.sumcheck(claim, rounds.positions, 2)?;
        let values = verifier.receive(label::VALUES, committed.len())?;
        let at_s = eq_table(&s);
        let columns_at_s = committed.iter().map(|column| dot(column, &at_s));
        let must_be_zero = claim - combine(values.clone(), columns_at_s);

        // A6: one opening shows that, and that each value is its vector's at `s`.
        let by_vector = mix_weights(verifier.transcript.challenge(label::LAMBDA), values.len());
        let mut late = proof.late.iter();
        let mut commitments = Vec::new();
        for instance in instances {
            commitments.extend(instance.early.iter().chain(late.by_ref().take(r1cs.late)));
        }
        let commitments = all(commitments).ok_or(Refusal::Point)?;
        let commitments = commitments.into_iter().map(Terms::from);
        let of_instance = |weight| by_vector.iter().map(move |power| *power * weight);
        let mix = combine(commitments, by_instance.iter().flat_map(of_instance));
        let value = must_be_zero + combine(values, by_vector);
        verifier.opening(mix, &at_s, value, rounds.folds)
    }
}

struct Verifier<'a> {
    transcript: Transcript,
    /// Those of the proof that are not yet read.
    points: &'a [Point],
    scalars: &'a [Fr],
    checks: Checks,
}

impl Verifier<'_> {
    /// Reduces a claim about a sum to one about its term at a random point.
    fn sumcheck(
        &mut self,
        mut claim: Terms,
        rounds: usize,
        degree: usize,
    ) -> Result<(Terms, Vec<Fr>), Refusal> {
        let mut point = Vec::new();
        for _ in 0..rounds {
            let sent = self.receive(label::ROUND, degree)?;
            let r = self.transcript.challenge(label::ROUND);
            claim = next_claim(claim, sent, r);
            point.push(r);
        }
        Ok((claim, point))
    }

    /// The prover can open `x` and `y`, and `z` holds the product of their values.
    fn product(&mut self, x: Terms, y: Terms, z: Terms) -> Result<(), Refusal> {
        let [x_nonce, y_nonce, z_nonce] = self.receive_array(label::PRODUCT)?;
        let e = self.transcript.challenge(label::PRODUCT);
        let (answers, rest) = self.scalars.split_first_chunk().ok_or(Refusal::Shape)?;
        self.transcript.scalars(label::ANSWERS, answers);
        self.scalars = rest;

        let [x_value, x_blinding, y_value, y_blinding, z_blinding] = *answers;
        let u = Terms::from(scalar_base());
        for (nonce, commitment, opened) in [
            (x_nonce, x.clone(), blind(u.clone() * x_value, x_blinding)),
            (y_nonce, y, blind(u * y_value, y_blinding)),
            (z_nonce, z, blind(x * y_value, z_blinding)),
        ] {
            self.checks.require(&[], opened - nonce - commitment * e);
        }
        Ok(())
    }

    /// `commitment` opens to a vector whose inner product with `weights` is what `value` holds.
    fn opening(
        mut self,
        commitment: Terms,
        weights: &[Fr],
        value: Terms,
        folds: usize,
    ) -> Result<Checks, Refusal> {
        // Without `ξ`, a multiple of `U` inside a commitment would shift the value.
        let xi = self.transcript.challenge(label::XI);
        let (mut claim, mut generators) = (commitment + value * xi, Folded::default());
        for _ in 0..folds {
            let [low, high] = self.receive_array(label::FOLD)?;
            let e = self.transcript.challenge(label::FOLD);
            claim = combine([low, claim, high], powers(e));
            generators.fold(e);
        }

        // The prover shows what is left, and its blinding, each under a nonce of its own.
        let [nonces] = self.receive_array(label::MASK)?;
        let e = self.transcript.challenge(label::MASK);
        let (blinding, masked) = self.scalars.split_first().ok_or(Refusal::Shape)?;
        let vector = generators.unfold(masked);
        let product = Terms::from(scalar_base()) * (xi * dot(&vector, weights));
        (self.checks).require(&vector, blind(product, *blinding) - nonces - claim * e);
        Ok(self.checks)
    }

    /// Reads a message of `count` points, and absorbs it.
    fn receive(&mut self, label: &'static str, count: usize) -> Result<Vec<Terms>, Refusal> {
        let points = self.points.split_off(..count).ok_or(Refusal::Shape)?;
        self.transcript.points(label, points);
        points.iter().map(decompress).collect()
    }

    fn receive_array<const N: usize>(
        &mut self,
        label: &'static str,
    ) -> Result<[Terms; N], Refusal> {
        (self.receive(label, N)?.try_into()).map_err(|_| Refusal::Shape)
    }
}

fn decompress(point: &Point) -> Result<Terms, Refusal> {
    point.decompress().map(Terms::from).ok_or(Refusal::Point)
}

fn blind(terms: Terms, blinding: Fr) -> Terms {
    terms + Terms::from(blinding_base()) * blinding
}
