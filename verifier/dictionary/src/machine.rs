//! What a dictionary asks of its program, and what comes of a transaction.

use sumac_primitives::{Address, Fr, Response};
use sumac_trace::Violation;
use sumac_trace::internal::wire::{Reader, Wire, Writer};
use sumac_trace::internal::{MAX_LEAVES, MAX_OUTPUTS};

use crate::slot::{Key, MAX_VALUE_BYTES};

/// A request, as far as its method can see it.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// Who signed it.
    pub caller: Address,
    /// The method's number.
    pub method: u8,
    /// The leaves of its arguments.
    pub args: &'a [Fr],
}

/// What a method has done.
#[derive(Clone, Debug)]
pub struct Effects {
    /// Its answer.
    pub response: Response,
    /// The leaves that it published.
    pub outputs: Vec<Fr>,
    /// Each key that it changed, with the new value, or none if it deleted the key.
    pub writes: Vec<(Key, Option<Vec<u8>>)>,
}

impl Effects {
    /// Whether a block can hold them. A sequencer that signed others would convict itself.
    pub(crate) fn fit(&self) -> bool {
        let mut values = self.writes.iter().flat_map(|(_, value)| value);
        let is_encodable = match &self.response {
            Response::Accepted(result) => result.len() <= MAX_LEAVES,
            Response::Rejected(reason) => *reason < u8::MAX,
        };
        is_encodable
            && self.outputs.len() <= MAX_OUTPUTS
            && values.all(|value| value.len() <= MAX_VALUE_BYTES)
    }
}

/// A program. What it does may depend on nothing but the call and what it reads.
pub trait StateMachine: Sync {
    /// Runs a call, which gets each key's value from `read`. An error says why the program cannot.
    fn run(
        &self,
        call: Call<'_>,
        read: &mut dyn FnMut(&Key) -> Option<Vec<u8>>,
    ) -> Result<Effects, String>;
}

/// What has come of a transaction in a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The program accepted or rejected it.
    Ran {
        /// The answer.
        response: Response,
        /// The leaves that it published.
        outputs: Vec<Fr>,
    },
    /// It read or wrote a key that it had not declared, or deleted one that it had not marked. It had
    /// no effect.
    Undeclared,
    /// The program could not run it. It had no effect.
    Failed,
}

impl Outcome {
    /// Whether the program has answered.
    pub fn has_run(&self) -> bool {
        matches!(self, Self::Ran { .. })
    }
}

impl Wire for Outcome {
    fn write(&self, out: Writer) -> Writer {
        match self {
            Self::Ran { response, outputs } => out.u8(0).put(response).list(outputs),
            Self::Undeclared => out.u8(1),
            Self::Failed => out.u8(2),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        match input.get::<u8>()? {
            0 => Ok(Self::Ran {
                response: input.get()?,
                outputs: input.list(MAX_OUTPUTS)?,
            }),
            1 => Ok(Self::Undeclared),
            2 => Ok(Self::Failed),
            other => Err(input.malformed(format_args!("has the unknown outcome {other}"))),
        }
    }
}
