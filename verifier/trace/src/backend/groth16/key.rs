//! Verifying keys that are not degenerate.

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

use ark_bn254::{Bn254, G1Affine, G2Affine};
use ark_ec::AffineRepr;
use sumac_primitives::Fr;

use super::prepared::Prepared;
use super::proof::Proof;
use crate::layout::wire::{Reader, Wire, Writer, decode, encode};
use crate::rule::{Rule, Violation};

/// The most public inputs that a circuit may have.
pub(crate) const MAX_PUBLIC_INPUTS: usize = 1 << 16;

type Points = ark_groth16::VerifyingKey<Bn254>;

/// A circuit's verifying key. Clones share it.
#[derive(Clone)]
pub struct VerifyingKey(Arc<(Points, OnceLock<Prepared>)>);

impl PartialEq for VerifyingKey {
    fn eq(&self, other: &Self) -> bool {
        self.points() == other.points()
    }
}

impl fmt::Debug for VerifyingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.points().fmt(f)
    }
}

impl Eq for VerifyingKey {}

/// Whether some point is the identity, or two are equal up to sign.
fn collide<P: AffineRepr>(points: impl IntoIterator<Item = P>) -> bool {
    let mut seen = HashSet::new();
    !points
        .into_iter()
        .all(|point| point.x().is_some_and(|x| seen.insert(x)))
}

/// Why anyone could forge proofs for `key`. No such test shows that a key is good: only its
/// ceremony's files do.
fn weakness(key: &Points) -> Option<&'static str> {
    if collide([key.beta_g2, key.gamma_g2, key.delta_g2]) {
        return Some(
            "two of β, γ and δ are equal, or one is zero, as in a key with no contribution",
        );
    }
    // snarkjs leaves γ at the generator, which does no harm while δ is not there too.
    if collide([G2Affine::generator(), key.beta_g2, key.delta_g2]) {
        return Some("β or δ is the generator, so its secret is known");
    }
    let fixed = [G1Affine::generator(), key.alpha_g1];
    collide(fixed.into_iter().chain(key.gamma_abc_g1.iter().copied()))
        .then_some("α or a public input's point is zero, the generator or equal to another")
}

impl VerifyingKey {
    /// Refuses a degenerate key, and points outside their groups.
    pub fn new(points: Points) -> Result<Self, Violation> {
        let key = Self::from_bytes(&encode(&Self::unchecked(points.clone())))?;
        if *key.points() != points {
            return Err(Violation::malformed(
                "the verifying key has a point off the curve",
            ));
        }
        Ok(key)
    }

    fn unchecked(points: Points) -> Self {
        Self(Arc::new((points, OnceLock::new())))
    }

    /// The key as arkworks has it.
    pub fn points(&self) -> &Points {
        &self.0.0
    }

    /// How many public inputs it takes, without the constant.
    pub fn public_inputs(&self) -> usize {
        self.points().gamma_abc_g1.len().saturating_sub(1)
    }

    /// Whether `proof` holds for `inputs`. Unlike arkworks, this checks their number. The first
    /// call builds tables, so a verifier, whose keys come from strangers, checks in batches instead.
    pub fn verify(&self, proof: &Proof, inputs: &[Fr]) -> bool {
        let prepared = self.0.1.get().unwrap_or_else(|| {
            // Outside the lock: this needs rayon's threads, which must not be waiting for it.
            let prepared = Prepared::new(self.points());
            self.0.1.get_or_init(|| prepared)
        });
        proof
            .points()
            .is_ok_and(|proof| prepared.verify(&proof, inputs))
    }

    /// The key's layout in a release.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        decode(bytes, "verifying key")
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Wire for VerifyingKey {
    fn write(&self, out: Writer) -> Writer {
        let key = self.points();
        let out = out
            .put(&key.alpha_g1)
            .put(&key.beta_g2)
            .put(&key.gamma_g2)
            .put(&key.delta_g2);
        out.list(&key.gamma_abc_g1)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let key = Points {
            alpha_g1: input.get()?,
            beta_g2: input.get()?,
            gamma_g2: input.get()?,
            delta_g2: input.get()?,
            gamma_abc_g1: input.list(MAX_PUBLIC_INPUTS + 1)?,
        };
        let weakness = weakness(&key);
        Rule::SoundKey.require(weakness.is_none(), || {
            format!(
                "a verifying key is degenerate: {}",
                weakness.unwrap_or_default()
            )
        })?;
        Ok(Self::unchecked(key))
    }
}
