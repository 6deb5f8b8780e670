//! The layouts of the types of `sumac-primitives`.

use sumac_primitives::{Address, Blinding, Commitment, Fr, Response, Seq, Slot, Suite};

use super::receipt::MAX_OUTPUTS;
use super::wire::{Reader, Wire, Writer, canonical_32_bytes};
use crate::rule::Violation;

/// The most leaves of a method's arguments, or of its result. No schema has more.
pub const MAX_LEAVES: usize = 512;

canonical_32_bytes!(Commitment, "holds a commitment outside the field");
canonical_32_bytes!(Blinding, "holds a blinding outside the field");

/// The status, and after an acceptance the result.
impl Wire for Response {
    fn write(&self, out: Writer) -> Writer {
        match self {
            Self::Accepted(result) => out.u8(0).list(result),
            // No method has a reason at position 255.
            Self::Rejected(reason) => out.u8(reason.saturating_add(1)),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(match input.get::<u8>()?.checked_sub(1) {
            None => Self::Accepted(input.list(MAX_LEAVES)?),
            Some(reason) => Self::Rejected(reason),
        })
    }
}

impl Wire for Seq {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.get())
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Self::new(input.get()?).ok_or_else(|| input.malformed("has a seq outside 1 to 2^40 - 1"))
    }
}

#[deny(clippy::wildcard_enum_match_arm)]
impl Wire for Suite {
    fn write(&self, out: Writer) -> Writer {
        out.u8(match self {
            Self::Mimc => 1,
            Self::Poseidon => 2,
            _ => unreachable!("every suite has a number"),
        })
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        match input.get::<u8>()? {
            1 => Ok(Self::Mimc),
            2 => Ok(Self::Poseidon),
            other => Err(input.malformed(format_args!("names the unknown hash suite {other}"))),
        }
    }
}

impl Wire for Slot {
    fn write(&self, out: Writer) -> Writer {
        let out = out.put(&self.seq).put(&Fr::from(self.caller));
        out.put(&self.request)
            .put(&self.response)
            .list(&self.outputs)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            seq: input.get()?,
            caller: Address::from_field(input.get()?)
                .ok_or_else(|| input.malformed("holds an address that is too wide"))?,
            request: input.get()?,
            response: input.get()?,
            outputs: input.list(MAX_OUTPUTS)?,
        })
    }
}
