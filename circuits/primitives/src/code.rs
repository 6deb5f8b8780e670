//! Short names, such as an asset's or a bank's.

use std::{fmt, str::FromStr};

use ark_ff::PrimeField;

use crate::{Error, Fr, fits};

const LENGTH: usize = 6;

/// A name of up to six characters, such as `USD`, held in 48 bits. Letter case matters.
///
/// A circuit takes any 48 bits for a code. Those that spell no name are written as `0x` and twelve
/// hexadecimal digits, so a code's text is always safe to print.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Code(u64);

impl Code {
    /// The width of a code.
    pub const BITS: u32 = 8 * LENGTH as u32;

    /// The code for a literal. Parse text that comes from outside.
    ///
    /// # Panics
    /// If `text` is not a code; in a constant, that is a compile error.
    #[track_caller]
    pub const fn new(text: &str) -> Self {
        Self::spell(text.as_bytes()).expect("a code is 1 to 6 letters, digits, `.`, `-` or `_`")
    }

    /// The code that a field element stands for, if it has at most 48 bits.
    pub fn from_field(value: Fr) -> Option<Self> {
        fits(value, Self::BITS).then(|| Self(value.into_bigint().0[0]))
    }

    /// Characters fill the code from its top byte, so that codes sort as their text does.
    const fn spell(text: &[u8]) -> Option<Self> {
        if text.is_empty() || text.len() > LENGTH || !text[0].is_ascii_alphanumeric() {
            return None;
        }
        let (mut bits, mut i) = (0, 0);
        while i < text.len() {
            if !text[i].is_ascii_alphanumeric() && !matches!(text[i], b'.' | b'-' | b'_') {
                return None;
            }
            bits |= (text[i] as u64) << (8 * (LENGTH - 1 - i));
            i += 1;
        }
        Some(Self(bits))
    }
}

impl From<Code> for Fr {
    fn from(code: Code) -> Self {
        code.0.into()
    }
}

impl FromStr for Code {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.strip_prefix("0x") {
            Some(hex) if hex.len() == 2 * LENGTH && hex.bytes().all(|c| c.is_ascii_hexdigit()) => {
                u64::from_str_radix(hex, 16)
                    .map(Self)
                    .map_err(|_| Error::Code)
            }
            _ => Self::spell(text.as_bytes()).ok_or(Error::Code),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = self.0.to_be_bytes();
        let text: String = bytes[8 - LENGTH..]
            .iter()
            .take_while(|c| **c != 0)
            .map(|c| char::from(*c))
            .collect();
        if Self::spell(text.as_bytes()) == Some(*self) {
            f.pad(&text)
        } else {
            f.pad(&format!("0x{:012x}", self.0))
        }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
