//! Runs an executed request again as its prover will: from the journal, with no hint's `find`.
//!
//! Only a `find` and an arkworks gadget can see a request's values, and only a gadget can put
//! values of its own on wires. A method with neither needs no replay, since its rows leave it no
//! choice.

use std::{panic, thread};

use sumac_primitives::{Blinding, Fr, Seq};

use super::body::{Body, Invocation};
use crate::{
    builder::{Lies, Mode},
    mistake::Mistake,
    request::{Execution, Setting, Source},
};

/// An execution that satisfies its method's rows, and has yet to be repeated.
pub(super) struct Replay<'a> {
    pub(super) body: &'a Body,
    pub(super) setting: Setting,
    pub(super) call: &'a Invocation<'a>,
    pub(super) execution: &'a Execution,
    pub(super) assignment: &'a [Fr],
}

impl Replay<'_> {
    /// Checks that the journal's record of the request gives the same execution.
    pub(super) fn check(&self) -> Result<(), Mistake> {
        let (body, setting) = (self.body, self.setting);
        // A method sees no stamp or blinding, and a fresh key as it does an absent record.
        let (seq, blinding) = (Seq::FIRST, Blinding::default());
        let request = (self.execution.clone()).commit(self.call, seq, blinding, |_| Some(seq));
        let source = Source::Replay(&request);
        let (outcome, builder) = body
            .run(Mode::Values, &Lies::new(), setting, Some(self.call), source)
            .map_err(|mistake| mistake.with_context("in the proof, where no hint's `find` runs"))?;
        let again = builder.assignment();
        if again != self.assignment
            && !(body.system.accepts(&again) && outcome.execution(&setting) == *self.execution)
        {
            return Err(self.differs(self.assignment, &again));
        }
        outcome.check_form(&body.outcome, body.method().line)
    }

    /// As [`Self::check`], for a method whose gadgets may have taken values from anywhere. A new
    /// thread lacks what the execution left in a thread-local. What it left in a `static` is still
    /// there for the replay, but shows in an empty slot.
    pub(super) fn check_apart(&self) -> Result<(), Mistake> {
        let check = || self.check().and_then(|()| self.check_empty_slot());
        thread::scope(|scope| {
            let apart = thread::Builder::new().spawn_scoped(scope, check);
            let apart = apart.map_err(|error| {
                let message = format!("no thread is free to check this request ({error})");
                Mistake::new(self.body.method().line, message)
            })?;
            apart
                .join()
                .unwrap_or_else(|cause| panic::resume_unwind(cause))
        })
    }

    fn check_empty_slot(&self) -> Result<(), Mistake> {
        let body = self.body;
        let (outcome, builder) = body
            .run(
                Mode::Values,
                &Lies::new(),
                self.setting,
                None,
                Source::Empty,
            )
            .map_err(|mistake| mistake.with_context("in an empty slot after this request"))?;
        let now = builder.assignment();
        match &body.empty_slot {
            Some(at_load) if *at_load != now => Err(self.differs(at_load, &now)),
            None if !body.system.accepts(&now) => Err(self.differs(&[], &[])),
            _ => outcome.check_form(&body.outcome, body.method().line),
        }
    }

    /// Names the line of the first wire on which two runs differ, or else the method's.
    fn differs(&self, one: &[Fr], other: &[Fr]) -> Mistake {
        // The constant comes before the private wires.
        let first = one.iter().zip(other).skip(1).position(|(a, b)| a != b);
        let wire = first.and_then(|wire| self.body.system.wires.get(wire));
        Mistake::new(
            wire.map_or(self.body.method().line, |(_, origin)| origin.line),
            "a value at or after this line would be another in the proof, for which the method \
             runs again, elsewhere and without any hint's `find`. Take values only from variables, \
             and return from `find` all that it finds",
        )
    }
}
