//! A request's moves vector under Spartan. Its commitment is the one part of a request's entry that
//! the journal does not hold, so a check of the trace makes it again too.

use sumac_primitives::spartan::{Point, request_moves};
use sumac_primitives::{Fr, Layout};

use crate::journal::Journalled;
use crate::prf::{Prf, Role};

pub(crate) struct Moves {
    pub(crate) vector: Vec<Fr>,
    pub(crate) blinding: Fr,
}

impl Moves {
    pub(crate) fn of(request: &Journalled, layout: &Layout, prf: &Prf) -> Self {
        let executed = &request.executed;
        let vector = request_moves(layout, executed, &request.cells);
        // No two epochs share a `seq`, so the epoch is left at 0.
        let prf = prf.start(0, Role::Moves, executed.seq.get());
        let blinding = prf.absorb(&executed.blinding.to_bytes()).hide(&vector);
        Self { vector, blinding }
    }

    pub(crate) fn point(&self) -> Point {
        sumac_spartan::commit(&self.vector, self.blinding).into()
    }
}
