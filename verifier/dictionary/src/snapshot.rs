//! All that a validator holds, for storing it and for a new one to start from.

use ark_bn254::G1Projective;
use sumac_trace::internal::wire::{Label, Reader, Wire, Writer, encode, fields};
use sumac_trace::{Hash, SigningKey, Violation};

use crate::block::{Block, Body, body_hash};
use crate::delta::{Commitments, Delta, Free, Replaced, Written};
use crate::genesis::Genesis;
use crate::header::{Header, SignedHeader};
use crate::kzg::Point;
use crate::receipt::Receipts;
use crate::rule::{Breach, Rule, encoded};
use crate::slot::Slot;

/// A validator's state, its window apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Base {
    /// The last block.
    pub head: SignedHeader,
    /// The commitments after it.
    pub commitments: Commitments,
    /// The empty positions after it.
    pub free: Free,
}
fields!(Base: head, commitments, free);
encoded!(Base, "state");

/// A validator's state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// The state after the last block.
    pub base: Base,
    /// The header and the delta of each block in [the window](Self::window_of), oldest first.
    pub window: Vec<(Header, Delta)>,
}
encoded!(Snapshot, "state");

impl Snapshot {
    /// The blocks that are in the window after block `number`.
    pub fn window_of(genesis: &Genesis, number: u64) -> std::ops::RangeInclusive<u64> {
        (number + 1).saturating_sub(genesis.window())..=number
    }

    /// Block 0, and the state that it leaves: one bucket, with the slot of the key zero.
    pub fn first(genesis: &Genesis, key: &SigningKey) -> (Block, Self) {
        let (header, commitments, free, delta) = first(genesis);
        let head = header.sign(genesis.id(), key);
        let base = Base {
            head,
            commitments,
            free,
        };
        let (body, window) = (encode(&Body::default()), vec![(header, delta)]);
        (Block { head, body }, Self { base, window })
    }

    /// The digest of block 0, which follows from the genesis.
    pub fn first_digest(genesis: &Genesis) -> Hash {
        first(genesis).0.digest()
    }

    /// Checks that all of it is what the sequencer's signed digest stands for.
    pub(crate) fn check(&self, genesis: &Genesis) -> Result<(), Breach> {
        let (Base { head, .. }, window) = (&self.base, &self.window);
        head.check(genesis)?;
        let numbers = window.iter().map(|(header, _)| header.number);
        Rule::Whole.require(
            self.base.commitments.tree().root() == head.header.commitments
                && self.base.free.hash() == head.header.free
                && numbers.eq(Self::window_of(genesis, head.number()))
                && window.last().map(|(last, _)| last) == Some(&head.header)
                && window.is_sorted_by(|(older, _), (newer, _)| newer.previous == older.digest())
                && window.iter().all(|(header, it)| it.hash() == header.delta),
            format_args!("the state is not that of block {}", head.number()),
        )?;
        // Block 0 takes no trust, whatever the sequencer signs.
        let zero = window.first().filter(|(header, _)| header.number == 0);
        Rule::Whole.require(
            zero.is_none_or(|(header, _)| header.digest() == Self::first_digest(genesis)),
            "block 0 is not the empty dictionary",
        )?;
        let (width, free) = (genesis.kzg().width(), &self.base.free.0);
        let positions = self.base.commitments.0.len() * width;
        Rule::Form.require(
            positions > 0
                && free.len() < width
                && free
                    .iter()
                    .all(|at| (1..positions).contains(&(*at as usize))),
            format_args!("block {} leaves an impossible state", head.number()),
        )
    }
}

fn first(genesis: &Genesis) -> (Header, Commitments, Free, Delta) {
    let (slot, mut commitment) = (Some(Slot::default()), G1Projective::default());
    (genesis.kzg()).update(&mut commitment, 0, Slot::scalar(slot.as_ref()));
    let commitments = Commitments(vec![commitment.into()]);
    let free = Free((1..genesis.width()).collect());
    let delta = Delta {
        written: vec![Written { position: 0, slot }],
        replaced: vec![Replaced {
            bucket: 0,
            commitment: Point::identity(),
        }],
        included: Vec::new(),
    };
    let header = Header {
        number: 0,
        transactions: 0,
        previous: Hash::from_bytes(genesis.id().to_bytes()),
        body: body_hash(&encode(&Body::default())),
        receipts: Receipts::new(0, Vec::new()).root(),
        commitments: commitments.tree().root(),
        free: free.hash(),
        delta: delta.hash(),
    };
    (header, commitments, free, delta)
}

impl Wire for Snapshot {
    fn write(&self, out: Writer) -> Writer {
        let out = out.label(Label::ValidatorState).put(&self.base);
        let out = out.u8(self.window.len() as u8);
        (self.window.iter()).fold(out, |out, (header, delta)| out.put(header).put(delta))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.label(Label::ValidatorState)?;
        let base = input.get()?;
        let blocks: u8 = input.get()?;
        if !Genesis::WINDOWS.contains(&blocks) {
            return Err(input.malformed(format_args!("has a window of {blocks} blocks")));
        }
        let window = (0..blocks).map(|_| Ok((input.get()?, input.get()?)));
        Ok(Self {
            base,
            window: window.collect::<Result<_, Violation>>()?,
        })
    }
}
