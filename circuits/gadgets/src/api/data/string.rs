//! Bytes and text of a fixed size (clause P8).

use std::{fmt, marker::PhantomData, str::FromStr};

use sumac_primitives::{Fr, Type, string};

use super::{Data, Variable, next};
use crate::gadgets::{Bit, BoundedWire};

/// Exactly `N` bytes, from 1 to 240, such as another chain's transaction id. Its text is
/// hexadecimal. Every 30 bytes fill one block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes<const N: usize>(pub [u8; N]);

/// At most `N` characters of printable ASCII, such as `BTC-USD` or an IBAN. `N` is from 1 to 240.
/// Letter case and spaces matter, and the text may be empty.
///
/// As an argument or a hint it costs twenty constraints for each of the `N`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text<const N: usize>([u8; N]);

/// Text that is no [`Bytes`] or [`Text`] of the size asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the text {0}")]
pub struct ParseError(String);

/// The variable for [`Bytes`], [`Text`] or a [`LongKey`](crate::LongKey). See [`Variable`] for what
/// it can do.
#[derive(Clone, Copy)]
#[must_use]
pub struct ByteString<T>([BoundedWire; string::MAX_LEAVES], PhantomData<T>);

impl<const N: usize> Text<N> {
    /// The text for a literal. Parse text that comes from outside.
    ///
    /// # Panics
    /// If `text` is too long, or not printable ASCII; in a constant, that is a compile error.
    #[track_caller]
    pub const fn new(text: &str) -> Self {
        let (text, mut bytes, mut at) = (text.as_bytes(), [0; N], 0);
        assert!(text.len() <= N, "the text is too long for its type");
        while at < text.len() {
            assert!(string::is_printable(text[at]), "a text is printable ASCII");
            bytes[at] = text[at];
            at += 1;
        }
        Self(bytes)
    }

    /// Its characters.
    pub fn as_str(&self) -> &str {
        string::text(&self.0).unwrap_or_default()
    }
}

impl<const N: usize> FromStr for Text<N> {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let bytes = string::parse_text(text, N).map_err(ParseError)?;
        Ok(Self(std::array::from_fn(|at| bytes[at])))
    }
}

impl<const N: usize> FromStr for Bytes<N> {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let bytes = string::parse_hex(text, N).map_err(ParseError)?;
        Ok(Self(std::array::from_fn(|at| bytes[at])))
    }
}

impl<const N: usize> fmt::Display for Text<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl<const N: usize> fmt::Display for Bytes<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&string::to_hex(&self.0))
    }
}

macro_rules! strings {
    ($($name:ident),*) => {$(
        impl<const N: usize> Data for $name<N> {
            type Var = ByteString<Self>;

            fn describe() -> Type {
                const { assert!(0 < N && N <= string::MAX_BYTES, "the size must be from 1 to 240") }
                Type::$name(N)
            }

            fn write(&self, leaves: &mut Vec<Fr>) {
                leaves.extend(string::to_leaves(&self.0));
            }

            fn read(leaves: &mut dyn Iterator<Item = Fr>) -> Self {
                let bytes = string::from_leaves(N, leaves);
                Self(std::array::from_fn(|at| bytes[at]))
            }
        }

        impl<const N: usize> Default for $name<N> {
            fn default() -> Self {
                Self([0; N])
            }
        }

        impl<const N: usize> fmt::Debug for $name<N> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_string(), f)
            }
        }
    )*};
}

strings!(Bytes, Text);

impl<T: Data<Var = Self> + Copy> Variable for ByteString<T> {
    type Data = T;

    fn write_leaves(&self, leaves: &mut Vec<BoundedWire>) {
        leaves.extend(&self.0[..T::describe().widths().len()]);
    }

    fn read_leaves(leaves: &mut dyn Iterator<Item = BoundedWire>) -> Self {
        let mut own = [Bit::FALSE.into(); string::MAX_LEAVES];
        own[..T::describe().widths().len()].fill_with(|| next(leaves));
        Self(own, PhantomData)
    }
}

impl<T: Data<Var = Self> + Copy> From<T> for ByteString<T> {
    fn from(value: T) -> Self {
        Self::constant(value)
    }
}
