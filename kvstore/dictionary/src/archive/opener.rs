//! Making openings, with the provers' tabled multiplication.

use ark_bn254::G1Projective;
use ark_ff::PrimeField;
use sumac_dictionary::Kzg;
use sumac_msm::{Base, Bases, Cpu, Pace, Table};
use sumac_primitives::Fr;

/// Commits as [`Kzg::commit`] does, faster.
pub struct Opener {
    bases: Bases<Base>,
    table: Option<Table<Base>>,
    cpu: Cpu,
}

impl Opener {
    /// Builds the table for a scheme's basis.
    pub fn new(kzg: &Kzg) -> Self {
        let bases = Bases::new(kzg.setup().basis().iter().enumerate(), |_| false);
        let cpu = Cpu::detect();
        let table = bases.table(cpu, Pace::Parallel);
        Self { bases, table, cpu }
    }

    /// The commitment to `values`. That to a [quotient](Kzg::quotient) is a proof.
    pub fn commit(&self, values: &[Fr]) -> G1Projective {
        let scalars = Vec::from_iter(values.iter().map(|value| value.into_bigint().0));
        self.bases.multiply(&scalars, self.table.as_ref(), self.cpu)
    }
}
