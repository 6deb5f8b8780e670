//! Instances of an exported circuit, as `spartan2` takes them.

use std::fs;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bellpepper_core::num::AllocatedNum;
use bellpepper_core::{ConstraintSystem, LinearCombination, SynthesisError};
use ff::PrimeField;
use r1cs_file::R1csFile;
use spartan2::provider::Bn254Engine;
use spartan2::traits::Engine;
use spartan2::traits::circuit::SpartanCircuit;
use wtns_file::WtnsFile;

type Scalar = <Bn254Engine as Engine>::Scalar;
type Form = Vec<(Scalar, usize)>;
type Synthesized<T> = Result<T, SynthesisError>;

struct Exported {
    rows: Vec<[Form; 3]>,
    /// For each instance the constant, the public inputs and the private wires.
    witnesses: Vec<Vec<Scalar>>,
    public: Range<usize>,
    /// The private wires that pass 64 bits in some instance, and the others. Hyrax commits faster to
    /// a run of small values, so all instances' wide ones come first.
    private: [Vec<usize>; 2],
}

/// Some of the instances.
#[derive(Clone)]
pub struct Batch {
    all: Arc<Exported>,
    instances: Range<usize>,
}

impl Batch {
    pub fn read(circuit: &str, witnesses: &str) -> Result<Self> {
        let read = |path| fs::read(path).with_context(|| format!("cannot read {path}"));
        let circuit = R1csFile::<32>::read(&read(circuit)?[..])?;
        let values = WtnsFile::<32>::read(&read(witnesses)?[..])?.witness.0;
        let values = values.iter().map(|value| scalar(value.as_bytes()));
        let values: Vec<Scalar> = values.collect::<Result<_>>()?;
        let header = &circuit.header;
        let (wires, public) = (
            header.n_wires as usize,
            (header.n_pub_out + header.n_pub_in) as usize,
        );
        ensure!(
            wires > public && values.len().is_multiple_of(wires),
            "the witnesses do not fit the circuit"
        );

        let mut rows = Vec::new();
        for row in &circuit.constraints.0 {
            let [a, b, c] = [&row.0, &row.1, &row.2].map(|form| -> Result<Form> {
                let terms = form.iter();
                terms
                    .map(|(weight, wire)| Ok((scalar(weight.as_bytes())?, *wire as usize)))
                    .collect()
            });
            rows.push([a?, b?, c?]);
        }
        let witnesses = Vec::from_iter(values.chunks(wires).map(<[Scalar]>::to_vec));
        let is_wide = |value: Scalar| value.to_repr().as_ref()[8..] != [0; 24];
        let (wide, small) =
            (1 + public..wires).partition(|wire| witnesses.iter().any(|one| is_wide(one[*wire])));
        Ok(Self {
            instances: 0..witnesses.len(),
            all: Arc::new(Exported {
                rows,
                witnesses,
                public: 1..1 + public,
                private: [wide, small],
            }),
        })
    }

    /// Those of one instance.
    pub fn rows(&self) -> usize {
        self.all.rows.len()
    }

    /// Each instance by itself.
    pub fn instances(&self) -> Vec<Self> {
        let one = |index: usize| Self {
            all: self.all.clone(),
            instances: index..index + 1,
        };
        self.instances.clone().map(one).collect()
    }

    /// Each private wire with its instance, in the order of their commitment.
    fn private(&self) -> impl Iterator<Item = (usize, usize)> {
        self.all.private.iter().flat_map(|wires| {
            let of = move |instance| wires.iter().map(move |wire| (instance, *wire));
            (0..self.instances.len()).flat_map(of)
        })
    }

    fn witnesses(&self) -> &[Vec<Scalar>] {
        &self.all.witnesses[self.instances.clone()]
    }
}

fn scalar(bytes: &[u8]) -> Result<Scalar> {
    let mut repr = <Scalar as PrimeField>::Repr::default();
    repr.as_mut().copy_from_slice(bytes);
    Option::from(Scalar::from_repr(repr)).context("a value is not in the field")
}

impl SpartanCircuit<Bn254Engine> for Batch {
    fn public_values(&self) -> Synthesized<Vec<Scalar>> {
        let publics = self
            .witnesses()
            .iter()
            .map(|one| &one[self.all.public.clone()]);
        Ok(publics.flatten().copied().collect())
    }

    fn shared<CS: ConstraintSystem<Scalar>>(
        &self,
        _: &mut CS,
    ) -> Synthesized<Vec<AllocatedNum<Scalar>>> {
        Ok(Vec::new())
    }

    fn precommitted<CS: ConstraintSystem<Scalar>>(
        &self,
        cs: &mut CS,
        _: &[AllocatedNum<Scalar>],
    ) -> Synthesized<Vec<AllocatedNum<Scalar>>> {
        let witnesses = self.witnesses();
        let alloc = |(instance, wire): (usize, usize)| {
            AllocatedNum::alloc(&mut *cs, || Ok(witnesses[instance][wire]))
        };
        self.private().map(alloc).collect()
    }

    fn num_challenges(&self) -> usize {
        0
    }

    fn synthesize<CS: ConstraintSystem<Scalar>>(
        &self,
        cs: &mut CS,
        _: &[AllocatedNum<Scalar>],
        private: &[AllocatedNum<Scalar>],
        _: Option<&[Scalar]>,
    ) -> Synthesized<()> {
        let (all, witnesses) = (&self.all, self.witnesses());
        let mut variables = Vec::from_iter(witnesses.iter().map(|one| vec![CS::one(); one.len()]));
        for (witness, variables) in witnesses.iter().zip(&mut variables) {
            for wire in all.public.clone() {
                variables[wire] = cs.alloc_input(|| "", || Ok(witness[wire]))?;
            }
        }
        for ((instance, wire), number) in self.private().zip(private) {
            variables[instance][wire] = number.get_variable();
        }
        for variables in &variables {
            let sum = |start: LinearCombination<Scalar>, form: &Form| {
                form.iter().fold(start, |sum, (weight, wire)| {
                    sum + (*weight, variables[*wire])
                })
            };
            for [a, b, c] in &all.rows {
                cs.enforce(
                    || "",
                    |start| sum(start, a),
                    |start| sum(start, b),
                    |start| sum(start, c),
                );
            }
        }
        Ok(())
    }
}
