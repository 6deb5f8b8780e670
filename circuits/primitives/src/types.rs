//! The types of arguments, results, keys and records.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Address, Code, Error, FIELD_BITS, Fr, fits};

/// The type of a value. A value travels as its *leaves*: one field element for each scalar in it,
/// in the order of declaration.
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
            Self::Uint(bits) => vec![*bits],
            Self::Address => vec![Address::BITS],
            Self::Code => vec![Code::BITS],
            Self::Field | Self::Blinding => vec![FIELD_BITS],
            Self::Struct(members) => widths(members.iter().map(|member| &member.ty)),
            Self::Array(element, length) => element.widths().repeat(*length),
        }
    }

    /// Checks that `leaves` are a value of this type.
    pub fn check(&self, leaves: &[Fr]) -> Result<(), Error> {
        check(&self.widths(), leaves)
    }
}

/// The widths of the leaves of several values, one after the other.
pub(crate) fn widths<'a>(types: impl Iterator<Item = &'a Type>) -> Vec<u32> {
    types.flat_map(Type::widths).collect()
}

/// Checks that there is a leaf for each width, and that it fits.
pub(crate) fn check(widths: &[u32], leaves: &[Fr]) -> Result<(), Error> {
    if widths.len() != leaves.len() {
        return Err(Error::LeafCount {
            expected: widths.len(),
            found: leaves.len(),
        });
    }
    match leaves
        .iter()
        .zip(widths)
        .position(|(leaf, bits)| !fits(*leaf, *bits))
    {
        Some(index) => Err(Error::LeafRange {
            index,
            bits: widths[index],
        }),
        None => Ok(()),
    }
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
        }
    }
}
