//! Contexts for someone who has no commitments, and trusts only a signed digest.

use sumac_trace::Violation;
use sumac_trace::internal::wire::{Reader, Wire, Writer};

use crate::delta::Commitments;
use crate::genesis::Genesis;
use crate::header::SignedHeader;
use crate::kzg::Point;
use crate::rule::{Breach, Rule, encoded};
use crate::slot::{Ask, Context};
use crate::tree::{Path, Tree};

/// A context, with its bucket's commitment and the path from that to a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof {
    /// What it answers.
    pub ask: Ask,
    /// The answer.
    pub context: Context,
    pub(crate) commitment: Point,
    pub(crate) path: Path,
}

impl Proof {
    /// The proof of a context of `bucket`, in a state with these commitments and their tree.
    pub fn new(
        ask: Ask,
        context: Context,
        bucket: u32,
        (commitments, tree): (&Commitments, &Tree),
    ) -> Self {
        Self {
            ask,
            context,
            commitment: commitments.of(bucket),
            path: tree.path(bucket as usize),
        }
    }
}

impl Wire for Proof {
    fn write(&self, out: Writer) -> Writer {
        let out = self.context.write_for(out.put(&self.ask), &self.ask);
        out.put(&self.commitment).put(&self.path)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let ask = input.get()?;
        Ok(Self {
            context: Context::read_for(input, &ask)?,
            ask,
            commitment: input.get()?,
            path: input.get()?,
        })
    }
}

/// An archive's answer: proofs in the state after one block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proofs {
    /// That block.
    pub head: SignedHeader,
    /// A proof for each question whose slot the archive has.
    pub list: Vec<Proof>,
}
encoded!(Proofs, "proof");

impl Proofs {
    /// The most questions in one call, and so the most proofs in an answer.
    pub const MOST: usize = 256;

    /// Checks the signature and every proof.
    pub fn check(&self, genesis: &Genesis) -> Result<(), Breach> {
        self.head.check(genesis)?;
        let (header, mut openings) = (&self.head.header, Vec::new());
        for proof in &self.list {
            let Context {
                version, position, ..
            } = proof.context;
            proof.context.check_relevant(&proof.ask)?;
            Rule::Recent.require(
                version == header.number,
                format_args!("a context is of version {version}, not {}", header.number),
            )?;
            let leaf = Commitments::leaf(position / genesis.width(), proof.commitment);
            Rule::Included.require(
                proof.path.root(leaf) == header.commitments,
                format_args!("block {version} has another commitment for position {position}"),
            )?;
            openings.push((proof.context).opening(proof.commitment, genesis.kzg().width()));
        }
        Rule::Opens.require(
            genesis.kzg().verify_all(&openings),
            "a slot is not in its bucket",
        )
    }
}

impl Wire for Proofs {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.head).list(&self.list)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            head: input.get()?,
            list: input.list(Self::MOST)?,
        })
    }
}
