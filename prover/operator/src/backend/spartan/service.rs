//! What every step of an epoch knows of its service, and the blindings that follow from its secret
//! (clause C3).

use std::sync::Arc;

use sumac_primitives::spartan::{Bag, Circuit, Part, Point, Seed, Shape};
use sumac_primitives::{Fr, Schema};
use sumac_trace::Charter;

use crate::journal::Journalled;
use crate::prf::{Prf, Role};
use crate::{Error, Result};

/// An epoch that names no more keys has a slot for each. A secret padding is sometimes 0, and the
/// count would then tell everyone whether a lone request made a record.
const QUIET_ACCESSES: usize = 256;

pub(super) struct Service {
    pub(super) charter: Arc<Charter>,
    pub(super) prf: Prf,
}

impl Service {
    /// That of the release in force. Its layout is every release's.
    pub(super) fn schema(&self) -> &Schema {
        self.charter.release().schema()
    }

    /// A part's circuit in the release in force.
    pub(super) fn circuit(&self, part: Part) -> Result<(&Circuit, Shape)> {
        let circuits = self.charter.release().spartan_circuits();
        let circuit = circuits.and_then(|circuits| circuits.get(self.schema(), part));
        circuit.ok_or_else(|| Error::bug("the release lacks a circuit"))
    }

    /// How many keys a request's method names, in the release that it ran under.
    pub(super) fn accesses(&self, request: &Journalled) -> Result<usize> {
        let (seq, releases) = (request.executed.seq, self.charter.releases());
        let release = releases
            .take_while(|(before, _)| *before < seq.get())
            .last();
        let circuit = release.and_then(|(_, release)| {
            let (method, _) = release.schema().method_named(request.signed.method())?;
            release.spartan_circuits()?.list.get(usize::from(method))
        });
        let circuit =
            circuit.ok_or_else(|| Error::bug(format!("request {seq} calls no method")))?;
        Ok(circuit.accesses.into())
    }

    /// How many slots hide the `used` ones of an epoch's opens (0) or drops (1), if its methods name
    /// so many keys (clause D10).
    pub(super) fn slots(&self, epoch: u64, which: u8, used: usize, accesses: usize) -> usize {
        if accesses <= QUIET_ACCESSES {
            return accesses;
        }
        let padding = self.prf.start(epoch, Role::Padding, which.into()).finish()[0];
        accesses.min(used + usize::from(padding))
    }

    /// The blinding of the `moves` of the open or drop at `index`.
    pub(super) fn split_blinding(&self, epoch: u64, part: Part, index: usize, moves: &[Fr]) -> Fr {
        let prf = self.prf.start(epoch, Role::Splits, index as u64);
        prf.absorb(&part.to_bytes()).hide(moves)
    }

    /// The blinding of a page after `epoch`. The first gap's page has none.
    pub(super) fn page_blinding(&self, epoch: u64, bag: Bag, index: usize, unblinded: Point) -> Fr {
        if epoch == 0 {
            return Fr::default();
        }
        let prf = self.prf.start(epoch, Role::Page, index as u64);
        prf.absorb(&[bag as u8])
            .absorb(&unblinded.to_bytes())
            .hide(&[])
    }

    /// One instance's term of the blinding of its proof's total. An epoch's net blinding then does
    /// not depend on how its instances fell into proofs. The seed fixes the output that it hides.
    ///
    /// A request goes by its `seq` alone, with no `part`.
    pub(super) fn total_term(
        &self,
        epoch: u64,
        seed: Seed,
        part: Option<Part>,
        position: u64,
    ) -> Fr {
        let prf = self.prf.start(epoch, Role::Total, position).absorb(&seed.0);
        let part = part.map(Part::to_bytes);
        prf.absorb(part.as_slice().as_flattened()).hide(&[])
    }
}
