//! A chain as bytes, so that an operator restarts without reading its whole trace.

use super::Chain;
use crate::backend::Audit;
use crate::charter::Charter;
use crate::layout::genesis::Genesis;
use crate::layout::hash::Hash;
use crate::layout::label::Label;
use crate::layout::wire::{Reader, Wire, Writer, decode, encode, fields};
use crate::rule::{Position, Violation};
use crate::time::Times;

/// The version of the layout of a saved chain.
const VERSION: u8 = 1;

/// The input's own size is the bound on what a saved chain holds.
const UNBOUNDED: usize = usize::MAX;

fields!(Position: entry, offset);

impl Chain {
    /// The state, with a checksum.
    pub fn to_bytes(&self) -> Vec<u8> {
        let state = encode(self);
        Writer::new()
            .u8(VERSION)
            .put(&checksum(&state))
            .raw(&state)
            .finish()
    }

    /// Reads what [`Self::to_bytes`] wrote. It notices damage, and otherwise trusts the state.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        let mut input = Reader::new(bytes, "saved chain");
        input.version(VERSION)?;
        let (sum, state) = (input.get::<Hash>()?, input.rest());
        if sum != checksum(state) {
            return Err(input.malformed("is damaged"));
        }
        decode(state, "saved chain")
    }
}

fn checksum(state: &[u8]) -> Hash {
    Label::ChainState.start().raw(state).hash()
}

impl Wire for Charter {
    fn write(&self, out: Writer) -> Writer {
        out.sized(&self.genesis().to_bytes())
            .list(self.amendments())
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let mut charter = Self::new(Genesis::from_bytes(input.sized(UNBOUNDED)?)?);
        input
            .list(UNBOUNDED)?
            .into_iter()
            .try_for_each(|next| charter.amend(next))?;
        Ok(charter)
    }
}

impl Wire for Chain {
    fn write(&self, out: Writer) -> Writer {
        let out = out.put(&self.charter).put(&self.head).put(&self.end);
        let out = out.put(&self.executed).put(&self.backlog).put(&self.tree);
        let out = self.audit.save(&self.epochs, out);
        // The first release's chain ends here, and so does any that has no time.
        match self.times == Times::default() {
            true => out,
            false => out.put(&self.times),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let charter: Charter = input.get()?;
        let mut audit = Audit::new(charter.genesis().release());
        Ok(Self {
            charter,
            head: input.get()?,
            end: input.get()?,
            executed: input.get()?,
            backlog: input.get()?,
            tree: input.get()?,
            epochs: audit.load(input)?,
            audit,
            times: match input.is_empty() {
                true => Times::default(),
                false => input.get()?,
            },
        })
    }
}

/// The saved form holds all of a chain's state.
impl PartialEq for Chain {
    fn eq(&self, other: &Self) -> bool {
        encode(self) == encode(other)
    }
}
