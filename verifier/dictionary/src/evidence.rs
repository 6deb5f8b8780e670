//! What shows anyone that a sequencer has broken a rule.

use std::sync::Arc;

use sumac_trace::Violation;
use sumac_trace::internal::wire::{Label, Reader, Wire, Writer};
use sumac_trace::internal::{DictionaryId, Invalid, ensure};

use crate::block::Block;
use crate::genesis::Genesis;
use crate::header::SignedDigest;
use crate::machine::StateMachine;
use crate::rule::{Breach, Rule, encoded};
use crate::snapshot::Snapshot;
use crate::validator::Validator;

const INVALID_BLOCK: u8 = 1;
const FORK: u8 = 2;

/// Signed statements of a sequencer that cannot all be true. It needs nothing else but the program.
#[derive(Debug)]
pub struct Evidence {
    genesis: Arc<Genesis>,
    fraud: Fraud,
}
encoded!(Evidence, "evidence");

#[derive(Debug)]
enum Fraud {
    /// A signed state, and a signed block that cannot follow it.
    InvalidBlock(Box<(Snapshot, Block)>),
    Fork([SignedDigest; 2]),
}

impl Evidence {
    /// For a `block` that `validator` has refused.
    pub fn invalid_block(validator: &Validator, block: Block) -> Self {
        Self {
            genesis: validator.genesis.clone(),
            fraud: Fraud::InvalidBlock((validator.snapshot(), block).into()),
        }
    }

    /// For two digests of one block.
    pub fn fork(genesis: Arc<Genesis>, digests: [SignedDigest; 2]) -> Self {
        let fraud = Fraud::Fork(digests);
        Self { genesis, fraud }
    }

    /// The dictionary that it is about, by its own word.
    pub fn genesis(&self) -> &Genesis {
        &self.genesis
    }

    /// The block at fault, and what the sequencer of `dictionary` has done there. An error says why this
    /// convicts nobody. `machine` must be the program of [`Self::genesis`].
    pub fn check(
        &self,
        dictionary: DictionaryId,
        machine: &dyn StateMachine,
    ) -> Result<(u64, Breach), Invalid> {
        let (id, unfounded) = (self.genesis.id(), |it: Breach| Invalid::new(it));
        ensure(
            id == dictionary,
            format_args!("it is about the dictionary {id}"),
        )?;
        match &self.fraud {
            Fraud::InvalidBlock(both) => {
                let (snapshot, block) = &**both;
                let validator = Validator::join(self.genesis.clone(), snapshot.clone());
                match validator.map_err(unfounded)?.validate(block, machine) {
                    Ok(_) => Err(Invalid::new("the block is valid")),
                    Err(breach) if breach.convicts() => Ok((block.head.number(), breach)),
                    Err(breach) => Err(unfounded(breach)),
                }
            }
            Fraud::Fork([first, second]) => {
                let signed = first.check(&self.genesis).and(second.check(&self.genesis));
                signed.map_err(unfounded)?;
                let breach = first.check_same(second).err();
                let breach = breach.ok_or_else(|| Invalid::new("its digests do not conflict"));
                Ok((first.number, breach?))
            }
        }
    }
}

impl SignedDigest {
    /// Checks that `other` is of another block, or the same digest.
    pub fn check_same(&self, other: &Self) -> Result<(), Breach> {
        Rule::Single.require(
            self.number != other.number || self.digest == other.digest,
            format_args!(
                "the sequencer has signed two digests for block {}",
                self.number
            ),
        )
    }
}

impl Wire for Evidence {
    fn write(&self, out: Writer) -> Writer {
        let out = out.label(Label::DictionaryEvidence).put(&*self.genesis);
        match &self.fraud {
            Fraud::InvalidBlock(both) => out.u8(INVALID_BLOCK).put(&both.0).put(&both.1),
            Fraud::Fork([first, second]) => out.u8(FORK).put(first).put(second),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.label(Label::DictionaryEvidence)?;
        let genesis = Arc::new(input.get()?);
        let fraud = match input.get()? {
            INVALID_BLOCK => Fraud::InvalidBlock((input.get()?, input.get()?).into()),
            FORK => Fraud::Fork([input.get()?, input.get()?]),
            other => return Err(input.malformed(format_args!("is of the unknown kind {other}"))),
        };
        Ok(Self { genesis, fraud })
    }
}
