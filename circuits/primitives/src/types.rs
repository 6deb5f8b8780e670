//! The types of arguments, results, keys and records.

use std::fmt;

use ark_ff::Zero;
use serde::{Deserialize, Serialize};

use crate::{Address, Code, Error, FIELD_BITS, Fr, fits, string};

/// The type of a value. A value travels as its *leaves*: one field element for each scalar in it,
/// in the order of declaration, or for every ten bytes of a string.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Type {
    /// 0 or 1.
    Bool,
    /// An unsigned integer of this many bits, from 1 to 128.
    Uint(u32),
    /// An [`Address`].
    Address,
    /// A [`Code`].
    Code,
    /// Any field element, such as a commitment.
    Field,
    /// A field element that must be uniformly random, and that a client draws if it is left out.
    Blinding,
    /// Named members. A tuple's names are `0`, `1` and so on; `()` has no members.
    Struct(Vec<Member>),
    /// A fixed number of elements.
    Array(Box<Type>, usize),
    /// A signed integer of this many bits, from 2 to 128, in two's complement.
    Int(u32),
    /// Exactly this many bytes, from 1 to 240.
    Bytes(usize),
    /// At most this many characters of printable ASCII, from 1 to 240.
    Text(usize),
    /// One of 1 to 256 names, as its position from 0.
    Enum(Vec<String>),
    /// A flag and a value, which is zero unless the flag is set.
    Option(Box<Type>),
}

/// A named part of a struct, an argument, or a parameter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Member {
    /// Its name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
}

impl Member {
    /// A member with this name and type.
    pub fn new(name: &str, ty: Type) -> Self {
        Self {
            name: name.to_owned(),
            ty,
        }
    }
}

impl Type {
    /// The width of each leaf, in order.
    pub fn widths(&self) -> Vec<u32> {
        match self {
            Self::Bool => vec![1],
            Self::Uint(bits) | Self::Int(bits) => vec![*bits],
            Self::Address => vec![Address::BITS],
            Self::Code => vec![Code::BITS],
            Self::Field | Self::Blinding => vec![FIELD_BITS],
            Self::Struct(members) => widths(members.iter().map(|member| &member.ty)),
            Self::Array(element, length) => element.widths().repeat(*length),
            Self::Bytes(length) | Self::Text(length) => string::widths(*length),
            Self::Enum(names) => vec![names.len().max(2).next_power_of_two().ilog2()],
            Self::Option(inner) => [vec![1], inner.widths()].concat(),
        }
    }

    /// Checks that `leaves` are a value of this type.
    pub fn check(&self, leaves: &[Fr]) -> Result<(), Error> {
        check([self].into_iter(), leaves)
    }

    /// Each text, enum and option in this type, with its own of `leaves`. Only such types have
    /// leaves that fit their widths and are no value (clause B9). Those inside an option follow it.
    #[doc(hidden)]
    pub fn restricted<'a, L>(&self, leaves: &mut &'a [L]) -> Vec<(&Self, &'a [L])> {
        match self {
            Self::Struct(members) => (members.iter())
                .flat_map(|member| member.ty.restricted(leaves))
                .collect(),
            Self::Array(element, length) => (0..*length)
                .flat_map(|_| element.restricted(leaves))
                .collect(),
            _ => {
                let own = leaves.split_off(..self.widths().len()).unwrap_or_default();
                match (self, own) {
                    (Self::Option(inner), [_, payload @ ..]) => {
                        [vec![(self, own)], inner.restricted(&mut &*payload)].concat()
                    }
                    (Self::Text(_) | Self::Enum(_), [_, ..]) => vec![(self, own)],
                    _ => Vec::new(),
                }
            }
        }
    }

    /// Whether the first release could read this type.
    pub(crate) fn is_of_first_release(&self) -> bool {
        match self {
            Self::Bool | Self::Uint(_) | Self::Address | Self::Code => true,
            Self::Field | Self::Blinding => true,
            Self::Struct(members) => members.iter().all(|it| it.ty.is_of_first_release()),
            Self::Array(element, _) => element.is_of_first_release(),
            _ => false,
        }
    }

    /// What is wrong with the leaves of a [restricted](Self::restricted) type, which fit.
    fn flaw(&self, leaves: &[Fr]) -> Option<&'static str> {
        match self {
            Self::Text(length) => {
                let bytes = string::from_leaves(*length, &mut leaves.iter().copied());
                (string::text(&bytes).is_none())
                    .then_some("a text is printable ASCII, and then only zero bytes")
            }
            Self::Enum(names) => {
                (leaves[0] >= Fr::from(names.len() as u64)).then_some("the enum has no such tag")
            }
            _ => (leaves[0].is_zero() && !leaves.iter().all(Fr::is_zero))
                .then_some("an option that is none must be zero"),
        }
    }
}

/// The widths of the leaves of several values, one after the other.
pub(crate) fn widths<'a>(types: impl Iterator<Item = &'a Type>) -> Vec<u32> {
    types.flat_map(Type::widths).collect()
}

/// Checks that `leaves` are values of these types, one after the other.
pub(crate) fn check<'a>(
    types: impl Iterator<Item = &'a Type> + Clone,
    mut leaves: &'a [Fr],
) -> Result<(), Error> {
    let widths = widths(types.clone());
    if widths.len() != leaves.len() {
        return Err(Error::LeafCount {
            expected: widths.len(),
            found: leaves.len(),
        });
    }
    let mut pairs = leaves.iter().zip(&widths);
    if let Some(index) = pairs.position(|(leaf, bits)| !fits(*leaf, *bits)) {
        let bits = widths[index];
        return Err(Error::LeafRange { index, bits });
    }
    let mut restricted = types.flat_map(|ty| ty.restricted(&mut leaves));
    let flaw = restricted.find_map(|(ty, leaves)| ty.flaw(leaves));
    flaw.map_or(Ok(()), |flaw| Err(Error::Form(flaw)))
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Uint(bits) => write!(f, "u{bits}"),
            Self::Address => f.write_str("address"),
            Self::Code => f.write_str("code"),
            Self::Field => f.write_str("field"),
            Self::Blinding => f.write_str("blinding"),
            Self::Struct(members) => {
                let members: Vec<_> = members
                    .iter()
                    .map(|member| format!("{}: {}", member.name, member.ty))
                    .collect();
                write!(f, "{{{}}}", members.join(", "))
            }
            Self::Array(element, length) => write!(f, "[{element}; {length}]"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Bytes(length) => write!(f, "bytes{length}"),
            Self::Text(length) => write!(f, "text{length}"),
            Self::Enum(names) => f.write_str(&names.join("|")),
            Self::Option(inner) => write!(f, "option<{inner}>"),
        }
    }
}
