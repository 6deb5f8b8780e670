//! The constraint system that this thread is building.
//!
//! Variables are small `Copy` handles onto one arkworks constraint system, which lives here for
//! the length of a [`build`]. That is what lets a program write `a + b`, and lets every row and
//! wire remember the source line that made it.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    panic::{self, AssertUnwindSafe, Location},
};

use ark_relations::gr1cs::{
    ConstraintSystem, ConstraintSystemRef, LinearCombination, R1CS_PREDICATE_LABEL, SynthesisMode,
    Variable,
};
use sumac_primitives::Fr;

use crate::{
    check::{Check, WireKind},
    mistake::{Line, Mistake},
    system::{Origin, Shape, System},
};

/// The values that a lying prover puts on private wires, by their position. Whatever comes after
/// such a wire is computed from the lie.
pub(crate) type Lies = BTreeMap<usize, Fr>;

/// What a build records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Only the wires' values, which is many times faster.
    Values,
    /// The rows too, and where each row and wire came from.
    Rows,
}

/// A circuit that is being built, or that was.
pub(crate) struct CircuitBuilder {
    cs: ConstraintSystemRef<Fr>,
    mode: Mode,
    lies: Lies,
    origin: Origin,
    rows: Vec<Origin>,
    wires: Vec<(WireKind, Origin)>,
    public_inputs: usize,
    used_gadgets: bool,
    mistake: Option<Mistake>,
}

thread_local! {
    static BUILDER: RefCell<Option<CircuitBuilder>> = const { RefCell::new(None) };
}

fn with<T>(f: impl FnOnce(&mut CircuitBuilder) -> T) -> T {
    BUILDER.with_borrow_mut(|builder| {
        f(builder
            .as_mut()
            .expect("variables exist only inside a method"))
    })
}

/// Runs `circuit` on a new builder with `public_inputs` inputs, starting at the source line `line`.
/// The first mistake that it reports, or a panic, is the error.
pub(crate) fn build<T>(
    mode: Mode,
    lies: &Lies,
    line: Line,
    public_inputs: usize,
    circuit: impl FnOnce() -> T,
) -> Result<(T, CircuitBuilder), Mistake> {
    let cs = ConstraintSystem::new_ref();
    let construct_matrices = mode == Mode::Rows;
    cs.set_mode(SynthesisMode::Prove {
        construct_matrices,
        generate_lc_assignments: false,
    });
    for _ in 0..public_inputs {
        let _ = cs
            .new_input_variable(|| Ok(Fr::default()))
            .expect(HAS_VALUES);
    }
    let outer = BUILDER.replace(Some(CircuitBuilder {
        cs,
        mode,
        lies: lies.clone(),
        origin: Origin { line, check: None },
        rows: Vec::new(),
        wires: Vec::new(),
        public_inputs,
        used_gadgets: false,
        mistake: None,
    }));
    let result = panic::catch_unwind(AssertUnwindSafe(circuit));
    let mut builder = BUILDER.replace(outer).expect("builds nest");
    builder.adopt_foreign();
    let fault = |message| Mistake::new(builder.origin.line, message);
    if let Some(mistake) = builder.mistake.take() {
        return Err(mistake);
    }
    if builder.cs.num_instance_variables() != 1 + public_inputs || builder.cs.num_predicates() != 1
    {
        return Err(fault(
            "a gadget may add only R1CS rows and private wires; use `publish`",
        ));
    }
    match result {
        Ok(value) => Ok((value, builder)),
        Err(_) => Err(fault("the method panicked at or after this line")),
    }
}

const HAS_VALUES: &str = "a builder is never in setup mode";

impl CircuitBuilder {
    /// The constant one, the public inputs, then the private wires.
    pub(crate) fn assignment(&self) -> Vec<Fr> {
        let cs = self.cs.borrow().expect(HAS_VALUES);
        [
            &cs.assignments.instance_assignment[..],
            &cs.assignments.witness_assignment,
        ]
        .concat()
    }

    /// Whether arkworks gadgets were given the constraint system. With it, a program can read the
    /// values of wires, and put its own values on new ones.
    pub(crate) fn used_gadgets(&self) -> bool {
        self.used_gadgets
    }

    /// How many rows a build in [`Mode::Rows`] made.
    pub(crate) fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// The rows that a build in [`Mode::Rows`] made.
    pub(crate) fn into_system(self) -> System {
        self.cs.finalize();
        let matrices = self
            .cs
            .to_matrices()
            .ok()
            .and_then(|mut all| all.remove(R1CS_PREDICATE_LABEL));
        let shape = Shape {
            public_inputs: self.public_inputs,
            wires: self.cs.num_variables(),
            matrices: matrices
                .and_then(|m| m.try_into().ok())
                .expect("R1CS has three matrices"),
        };
        System::new(shape, self.rows, self.wires)
    }

    /// Gives the current line to whatever arkworks gadgets have added behind our back.
    fn adopt_foreign(&mut self) {
        if self.mode == Mode::Rows {
            self.rows.resize(self.cs.num_constraints(), self.origin);
            self.wires.resize(
                self.cs.num_witness_variables(),
                (WireKind::Foreign, self.origin),
            );
        }
    }
}

/// Notes that the program has reached its caller's line, and returns that line.
#[track_caller]
pub(crate) fn mark() -> Line {
    let line = Location::caller();
    move_to(line);
    line
}

/// The line that the program has reached.
pub(crate) fn line() -> Line {
    with(|builder| builder.origin.line)
}

/// Notes that the program has reached `line`.
pub(crate) fn move_to(line: Line) {
    with(|builder| {
        builder.adopt_foreign();
        builder.origin.line = line;
    });
}

/// Files the rows and wires that `gadget` makes under `check`.
pub(crate) fn under<T>(check: Check, gadget: impl FnOnce() -> T) -> T {
    let outer = with(|builder| {
        builder.adopt_foreign();
        builder.origin.check.replace(check)
    });
    let value = gadget();
    with(|builder| builder.origin.check = outer);
    value
}

/// Reports a mistake at the current line. The build goes on, and fails at its end.
pub(crate) fn report(message: impl ToString) {
    fail(Mistake::new(line(), message));
}

/// Reports a mistake that has a line of its own.
pub(crate) fn fail(mistake: Mistake) {
    with(|builder| builder.mistake = builder.mistake.take().or(Some(mistake)));
}

/// The arkworks constraint system, for a program's gadgets.
pub(crate) fn cs() -> ConstraintSystemRef<Fr> {
    with(|builder| {
        builder.used_gadgets = true;
        builder.cs.clone()
    })
}

/// Gives the public input at `index`, from 0, its value.
pub(crate) fn input(index: usize, value: Fr) -> Variable {
    with(|builder| {
        let mut cs = builder.cs.borrow_mut().expect(HAS_VALUES);
        cs.assignments.instance_assignment[1 + index] = value;
    });
    Variable::instance(1 + index)
}

/// Adds a private wire. Its value is `honest`, unless the prover lies about it.
pub(crate) fn witness(kind: WireKind, honest: Fr) -> (Variable, Fr) {
    with(|builder| {
        if builder.mode == Mode::Rows {
            builder.adopt_foreign();
            builder.wires.push((kind, builder.origin));
        }
        let mut cs = builder.cs.borrow_mut().expect(HAS_VALUES);
        let value = builder
            .lies
            .get(&cs.num_witness_variables())
            .copied()
            .unwrap_or(honest);
        (
            cs.new_witness_variable(|| Ok(value)).expect(HAS_VALUES),
            value,
        )
    })
}

/// The position that the next private wire will have.
pub(crate) fn next_wire() -> usize {
    with(|builder| builder.cs.num_witness_variables())
}

/// Names a linear combination.
pub(crate) fn combination(terms: impl FnOnce() -> LinearCombination<Fr>) -> Variable {
    with(|builder| builder.cs.new_lc(terms).expect(HAS_VALUES))
}

/// Adds the row `a·b = c`.
pub(crate) fn row(sides: impl FnOnce() -> [LinearCombination<Fr>; 3]) {
    with(|builder| {
        if builder.mode == Mode::Rows {
            builder.adopt_foreign();
            builder.rows.push(builder.origin);
            let [a, b, c] = sides();
            builder
                .cs
                .enforce_r1cs_constraint(|| a, || b, || c)
                .expect(HAS_VALUES);
        }
    });
}
