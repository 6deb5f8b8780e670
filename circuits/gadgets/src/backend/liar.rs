//! For tests: a prover that starts from an honest instance and changes wires.
//!
//! Each lie builds a false witness that breaks the rows of one [`Check`] and no others. So the
//! circuit refuses the lie, and would accept it if that check were taken out.

use std::collections::BTreeSet;

use ark_ff::Field;
use sumac_primitives::Fr;

use crate::{
    builder::{CircuitBuilder, Lies, Mode},
    check::{Check, WireKind},
    system::System,
};

/// Declares one test for each lie, and `CHECKS`, the checks that they show to be needed.
macro_rules! lies {
    ($($name:ident: $check:ident => $liar:expr;)*) => {
        pub(in crate::backend) const CHECKS: &[Check] = &[$(Check::$check),*];
        $(
            #[test]
            fn $name() {
                assert_eq!($liar.broken(), [Some(Check::$check)].into());
            }
        )*
    };
}
pub(super) use lies;

type Build = Box<dyn Fn(Mode, &Lies) -> CircuitBuilder>;

pub(super) struct Liar {
    build: Build,
    pub(super) system: System,
    pub(super) lies: Lies,
    /// A public input that is not what the circuit computes.
    false_input: Option<usize>,
}

impl Liar {
    /// `build` runs a circuit on honest inputs.
    pub(super) fn of(build: impl Fn(Mode, &Lies) -> CircuitBuilder + 'static) -> Self {
        let liar = Self {
            system: build(Mode::Rows, &Lies::new()).into_system(),
            build: Box::new(build),
            lies: Lies::new(),
            false_input: None,
        };
        assert_eq!(liar.broken(), [].into(), "the job must start honest");
        liar
    }

    pub(super) fn assignment(&self) -> Vec<Fr> {
        let mut assignment = (self.build)(Mode::Values, &self.lies).assignment();
        if let Some(index) = self.false_input {
            assignment[1 + index] += Fr::ONE;
        }
        assignment
    }

    pub(super) fn public_inputs(&self) -> Vec<Fr> {
        self.assignment()[1..=self.system.shape.public_inputs].to_vec()
    }

    pub(super) fn private_wires(&self) -> Vec<Fr> {
        self.assignment()
            .split_off(1 + self.system.shape.public_inputs)
    }

    /// The checks whose rows the witness breaks.
    pub(super) fn broken(&self) -> BTreeSet<Option<Check>> {
        self.system
            .broken(&self.assignment())
            .map(|origin| origin.check)
            .collect()
    }

    /// The wires made under a check, apart from the bits of its range checks.
    pub(super) fn wires(&self, check: Check) -> Vec<usize> {
        let wires = self.system.wires.iter().enumerate();
        let own = wires.filter(|(_, (kind, origin))| {
            origin.check == Some(check) && *kind != WireKind::RangeBit
        });
        own.map(|(wire, _)| wire).collect()
    }

    /// Changes the `nth` wire of a check.
    pub(super) fn change(mut self, check: Check, nth: usize, lie: impl FnOnce(Fr) -> Fr) -> Self {
        let wire = self.wires(check)[nth];
        self.lies.insert(wire, lie(self.private_wires()[wire]));
        self
    }

    pub(super) fn set(self, check: Check, nth: usize, lie: impl Into<Fr>) -> Self {
        self.change(check, nth, |_| lie.into())
    }

    /// Takes all of a check's wires from another run of the same circuit.
    pub(super) fn copy(mut self, check: Check, other: &Self) -> Self {
        let theirs = other.private_wires();
        self.lies.extend(
            other
                .wires(check)
                .into_iter()
                .map(|wire| (wire, theirs[wire])),
        );
        self
    }

    pub(super) fn claim_other(self, input: usize) -> Self {
        Self {
            false_input: Some(input),
            ..self
        }
    }
}
