//! Positions in the trace.

use std::fmt;

use crate::Fr;

/// The position of a request in the trace: from 1, below 2⁴⁰.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seq(u64);

impl Seq {
    /// The width of a position in a record.
    pub const BITS: u32 = 40;
    /// The position of a service's first request.
    pub const FIRST: Self = Self(1);

    /// The position `value`, unless that is zero or too large.
    pub const fn new(value: u64) -> Option<Self> {
        if value == 0 || value >> Self::BITS != 0 {
            None
        } else {
            Some(Self(value))
        }
    }

    /// The position as a number.
    pub const fn get(self) -> u64 {
        self.0
    }

    /// The position after this one, unless the trace is full.
    pub const fn next(self) -> Option<Self> {
        Self::new(self.0 + 1)
    }
}

impl From<Seq> for Fr {
    fn from(seq: Seq) -> Self {
        seq.0.into()
    }
}

impl fmt::Display for Seq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
