//! Slots, which chain the keys in order, and the contexts that prove them.

use ark_ff::PrimeField;
use sumac_primitives::Fr;
use sumac_trace::Violation;
use sumac_trace::internal::wire::{Label, Reader, Wire, Writer};

use crate::kzg::{Opening, Point};
use crate::rule::{Breach, Rule, encoded};

/// A key. Keys are ordered as byte strings, and none is zero.
pub type Key = [u8; 32];

/// The first slot's key, and the last slot's `next`.
pub(crate) const ZERO: Key = [0; 32];
/// The most bytes in a value.
pub const MAX_VALUE_BYTES: usize = 256;

/// Beside a value's length, these say which field is the key that was asked for, and is left out.
const KEY_IS_ASKED: u16 = 1 << 15;
const NEXT_IS_ASKED: u16 = 1 << 14;

/// A key with its value, and the key that follows it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    /// The key. Position 0 has the key zero for good.
    pub key: Key,
    /// Its value.
    pub value: Vec<u8>,
    /// The next higher key, or zero if there is none.
    pub next: Key,
}
encoded!(Slot, "slot");

impl Slot {
    /// What a bucket's vector has for a position with these contents.
    pub fn scalar(slot: Option<&Self>) -> Fr {
        let hash = |slot| Label::Slot.start().put(slot).hash().to_bytes();
        slot.map_or_else(Fr::default, |it| Fr::from_le_bytes_mod_order(&hash(it)))
    }

    /// Whether this is the one slot of its state that `ask` means.
    pub fn answers(&self, Ask { key, relation }: &Ask) -> bool {
        let is_last = self.next == ZERO;
        match relation {
            Relation::Covers => self.key <= *key && (*key < self.next || is_last),
            Relation::Precedes => self.key < *key && (*key <= self.next || is_last),
        }
    }

    /// The value of a `key` that it covers, unless that is absent.
    pub fn value_of(&self, key: &Key) -> Option<&[u8]> {
        (self.key == *key).then_some(&self.value)
    }

    fn write_for(&self, out: Writer, asked: Option<&Key>) -> Writer {
        let [key, next] = [&self.key, &self.next].map(|it| Some(it).filter(|_| asked != Some(it)));
        let flags = key.map_or(KEY_IS_ASKED, |_| 0) | next.map_or(NEXT_IS_ASKED, |_| 0);
        let out = out.put(&(flags | self.value.len() as u16));
        let out = key.into_iter().fold(out, Writer::put).raw(&self.value);
        next.into_iter().fold(out, Writer::put)
    }

    fn read_for(input: &mut Reader<'_>, asked: Option<&Key>) -> Result<Self, Violation> {
        let head: u16 = input.get()?;
        let length = usize::from(head & !(KEY_IS_ASKED | NEXT_IS_ASKED));
        if length > MAX_VALUE_BYTES {
            return Err(input.malformed(format_args!("has a value of {length} bytes")));
        }
        let field = |input: &mut Reader<'_>, flag| {
            let found = match head & flag {
                0 => Some(input.get()?).filter(|key| asked != Some(key)),
                _ => asked.copied(),
            };
            found.ok_or_else(|| input.malformed("has a slot with the wrong flags"))
        };
        Ok(Self {
            key: field(input, KEY_IS_ASKED)?,
            value: input.raw(length)?.into(),
            next: field(input, NEXT_IS_ASKED)?,
        })
    }
}

impl Wire for Slot {
    fn write(&self, out: Writer) -> Writer {
        self.write_for(out, None)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Self::read_for(input, None)
    }
}

/// How a slot stands to a key `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relation {
    /// `key ≤ k < next`. It has the value of `k`, or shows that there is none.
    Covers,
    /// `key < k ≤ next`. It changes when `k` is deleted.
    Precedes,
}

/// Names one slot of any state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ask {
    /// A key, present or not.
    pub key: Key,
    /// How the slot stands to it.
    pub relation: Relation,
}
encoded!(Ask, "question");

impl Ask {
    /// Asks for the slot that covers `key`.
    pub fn covering(key: Key) -> Self {
        let relation = Relation::Covers;
        Self { key, relation }
    }

    /// Asks for the slot that precedes `key`.
    pub fn preceding(key: Key) -> Self {
        let relation = Relation::Precedes;
        Self { key, relation }
    }

    /// The keys among which its slot has the highest.
    pub fn range(&self) -> (std::ops::Bound<Key>, std::ops::Bound<Key>) {
        use std::ops::Bound::{Excluded, Included, Unbounded};
        match self.relation {
            Relation::Covers => (Unbounded, Included(self.key)),
            Relation::Precedes => (Unbounded, Excluded(self.key)),
        }
    }
}

impl Wire for Ask {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.key)
            .put(&(self.relation == Relation::Precedes))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        match (input.get()?, input.get()?) {
            (ZERO, _) => Err(input.malformed("has the key zero")),
            (key, false) => Ok(Self::covering(key)),
            (key, true) => Ok(Self::preceding(key)),
        }
    }
}

/// A slot as one version had it, with its proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Context {
    /// The state after this block.
    pub version: u64,
    /// Where the slot lay.
    pub position: u32,
    /// The slot.
    pub slot: Slot,
    /// The opening of its bucket's commitment.
    pub proof: Point,
}

impl Context {
    pub(crate) fn check_relevant(&self, ask: &Ask) -> Result<(), Breach> {
        let verb = match ask.relation {
            Relation::Covers => "cover",
            Relation::Precedes => "precede",
        };
        Rule::Relevant.require(
            self.slot.answers(ask),
            format_args!("the slot at {} does not {verb} its key", self.position),
        )
    }

    /// What it claims of `commitment`, which must be that of its bucket of `width` slots.
    pub(crate) fn opening(&self, commitment: Point, width: usize) -> Opening {
        Opening {
            commitment,
            index: self.position as usize % width,
            value: Slot::scalar(Some(&self.slot)),
            proof: self.proof,
        }
    }

    pub(crate) fn write_for(&self, out: Writer, ask: &Ask) -> Writer {
        let out = out.put(&self.version).put(&self.position);
        self.slot.write_for(out, Some(&ask.key)).put(&self.proof)
    }

    pub(crate) fn read_for(input: &mut Reader<'_>, ask: &Ask) -> Result<Self, Violation> {
        Ok(Self {
            version: input.get()?,
            position: input.get()?,
            slot: Slot::read_for(input, Some(&ask.key))?,
            proof: input.get()?,
        })
    }
}
