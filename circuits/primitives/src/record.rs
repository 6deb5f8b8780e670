//! Records, and the one layout in which a program packs them (clause S1).

use std::fmt;

use ark_ff::AdditiveGroup;
use serde::{Deserialize, Serialize};

use crate::{
    BLOCK_BITS, Error, Fr, Packing, Seq, Type, bit_range, error::ensure, field_from_bytes,
    field_to_bytes, fields_from_bytes, fields_to_bytes, fits, power_of_two,
};

/// A record's key: its table's tag above the leaves of the typed key, the first leaf highest.
/// Keys sort as their bytes do, and so as the typed keys of one table do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key([u8; 32]);

impl Key {
    /// The most bits of a key, with its tag.
    const MAX_BITS: u32 = 216;
    /// The width of a table's tag.
    pub const TAG_BITS: u32 = 8;
    /// Below every record's key, since tags start at 1. An audit starts here.
    pub const ZERO: Self = Self([0; 32]);

    /// The key that a field element stands for, if it is small enough.
    pub fn from_field(value: Fr) -> Option<Self> {
        fits(value, Self::MAX_BITS).then(|| Self(field_to_bytes(value)))
    }

    /// Reads what [`Self::to_bytes`] wrote, and nothing else.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Self::from_field(field_from_bytes(bytes)?)
    }

    /// 32 bytes, big-endian.
    pub const fn to_bytes(self) -> [u8; 32] {
        self.0
    }
}

impl From<Key> for Fr {
    fn from(key: Key) -> Self {
        field_from_bytes(&key.0).expect("a key is a field element")
    }
}

/// The value of a present record, packed into [`Layout::value_blocks`] field elements.
#[derive(Clone, PartialEq, Eq)]
pub struct Value(Vec<Fr>);

impl Value {
    /// The most blocks of a value.
    const MAX_BLOCKS: usize = 6;

    /// The value with these blocks.
    pub fn from_blocks(blocks: Vec<Fr>) -> Self {
        Self(blocks)
    }

    /// The value's blocks.
    pub fn blocks(&self) -> &[Fr] {
        &self.0
    }

    /// 32 bytes for each block.
    pub fn to_bytes(&self) -> Vec<u8> {
        fields_to_bytes(&self.0)
    }

    /// Reads what [`Self::to_bytes`] wrote, and nothing else.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        if bytes.is_empty() || bytes.len() > 32 * Self::MAX_BLOCKS {
            return None;
        }
        fields_from_bytes(bytes).map(Self)
    }
}

/// A key, its value, and the position of the last request that touched it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The key.
    pub key: Key,
    /// The value, or `None` if the record is absent.
    pub value: Option<Value>,
    /// The last request that touched it.
    pub seq: Seq,
}

/// One table of a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TableSchema {
    /// The top byte of each of its keys, from 1.
    pub tag: u8,
    /// The type of its keys.
    pub key: Type,
    /// The type of its values.
    pub value: Type,
}

impl TableSchema {
    #[doc(hidden)]
    pub fn new(tag: u8, key: Type, value: Type) -> Self {
        Self { tag, key, value }
    }
}

/// How a program's records become blocks.
///
/// The *head* block holds, from its lowest bit: `seq`, `present`, the value's first block and, in
/// an inline layout, the key. Otherwise the key has a block to itself before the head. The rest of
/// the value follows the head.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    /// The width of every key, with its tag.
    pub key_bits: u32,
    /// Whether the key is in the head.
    pub inline: bool,
    /// The room for the value in the head.
    pub head_bits: u32,
    /// The blocks of every value, the one in the head included.
    pub value_blocks: usize,
}

impl Layout {
    /// Where the value starts in the head.
    pub const VALUE_SHIFT: u32 = Seq::BITS + 1;

    /// The layout with the fewest blocks for these tables. On a tie the key gets its own block,
    /// which a record's old and new form then share.
    pub fn of(tables: &[TableSchema]) -> Result<Self, Error> {
        let room = BLOCK_BITS - Self::VALUE_SHIFT;
        let mut key_bits = Key::TAG_BITS;
        for table in tables {
            let bits = Key::TAG_BITS + table.key.widths().iter().sum::<u32>();
            ensure(table.tag != 0, || "table tags start at 1".into())?;
            ensure(bits <= Key::MAX_BITS, || {
                format!(
                    "the key of table {} takes {bits} bits with its 8-bit tag, and at most {} fit: \
                     use narrower types, or number the entries",
                    table.tag,
                    Key::MAX_BITS
                )
            })?;
            let blocks = Packing::new(&table.value.widths(), room).blocks();
            ensure(blocks <= Value::MAX_BLOCKS, || {
                format!(
                    "the value of table {} takes {blocks} blocks, and at most {} fit: the first \
                     holds {room} bits, each other {BLOCK_BITS} bits or one field element, and no \
                     scalar spans two. Split the table",
                    table.tag,
                    Value::MAX_BLOCKS
                )
            })?;
            key_bits = key_bits.max(bits);
        }
        let packings = |room| {
            tables
                .iter()
                .map(move |t| Packing::new(&t.value.widths(), room))
        };
        let blocks = |room| {
            packings(room)
                .map(|packing| packing.blocks())
                .max()
                .unwrap_or(1)
        };
        Ok(match room.checked_sub(key_bits) {
            Some(beside_key) if blocks(beside_key) == blocks(room) => Self {
                key_bits,
                inline: true,
                // Mappers range-check what lies beside a key, so leave no more room than is used.
                head_bits: packings(beside_key)
                    .map(|p| p.first_bits())
                    .max()
                    .unwrap_or(0),
                value_blocks: blocks(beside_key),
            },
            _ => Self {
                key_bits,
                inline: false,
                head_bits: room,
                value_blocks: blocks(room),
            },
        })
    }

    /// This layout, grown to take any table whose typed key has up to `key_bits` bits and whose
    /// value has up to `value_blocks` blocks. No such table changes it, as the key has its own block.
    pub fn with_room(self, key_bits: u32, value_blocks: usize) -> Result<Self, Error> {
        let (most_bits, most_blocks) = (Key::MAX_BITS - Key::TAG_BITS, Value::MAX_BLOCKS);
        ensure(key_bits <= most_bits && value_blocks <= most_blocks, || {
            format!("there is room for keys of {most_bits} bits and values of {most_blocks} blocks")
        })?;
        Ok(Self {
            key_bits: self.key_bits.max(Key::TAG_BITS + key_bits),
            inline: false,
            head_bits: BLOCK_BITS - Self::VALUE_SHIFT,
            value_blocks: self.value_blocks.max(value_blocks),
        })
    }

    /// What a table's tag adds to each of its keys.
    pub fn key_prefix(&self, tag: u8) -> Fr {
        Fr::from(tag) * power_of_two(self.key_bits - Key::TAG_BITS)
    }

    /// The key of a table whose typed key has these widths and leaves, which must fit.
    pub fn key(&self, tag: u8, widths: &[u32], leaves: &[Fr]) -> Key {
        let join = |high, (width, leaf): (&u32, &Fr)| high * power_of_two(*width) + leaf;
        let typed = widths.iter().zip(leaves).fold(Fr::ZERO, join);
        Key(field_to_bytes(self.key_prefix(tag) + typed))
    }

    /// The tag of a key's table.
    pub fn tag(&self, key: Key) -> u8 {
        field_to_bytes(bit_range(
            key.into(),
            self.key_bits - Key::TAG_BITS,
            Key::TAG_BITS,
        ))[31]
    }

    /// The leaves that [`Self::key`] made a key from.
    pub fn key_leaves(&self, widths: &[u32], key: Key) -> Vec<Fr> {
        let mut shift: u32 = widths.iter().sum();
        let leaf = |width: &u32| {
            shift -= width;
            bit_range(key.into(), shift, *width)
        };
        widths.iter().map(leaf).collect()
    }

    /// How the leaves of a value with these widths are packed.
    pub fn packing(&self, widths: &[u32]) -> Packing {
        Packing::new(widths, self.head_bits)
    }

    /// The value with these widths and leaves, which must fit.
    pub fn value(&self, widths: &[u32], leaves: &[Fr]) -> Value {
        let mut blocks = self.packing(widths).pack(leaves);
        blocks.resize(self.value_blocks, Fr::ZERO);
        Value(blocks)
    }

    /// A record's blocks, the key's own among them if it has one.
    pub fn blocks(&self, key: Fr, value: Option<&Value>, seq: Fr) -> Vec<Fr> {
        let mut blocks = value.map_or_else(Vec::new, |value| value.blocks().to_vec());
        blocks.resize(self.value_blocks, Fr::ZERO);
        blocks[0] *= power_of_two(Self::VALUE_SHIFT);
        blocks[0] += Fr::from(value.is_some()) * power_of_two(Seq::BITS) + seq;
        if self.inline {
            blocks[0] += key * power_of_two(Self::VALUE_SHIFT + self.head_bits);
        } else {
            blocks.insert(0, key);
        }
        blocks
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, blocks) = (self.key_bits - Key::TAG_BITS, self.value_blocks);
        let plural = if blocks == 1 { "" } else { "s" };
        write!(f, "keys of {key} bits and values of {blocks} block{plural}")?;
        match self.inline {
            true => write!(f, ", with {} bits beside the key", self.head_bits),
            false => Ok(()),
        }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(private)")
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Value(private)")
    }
}
