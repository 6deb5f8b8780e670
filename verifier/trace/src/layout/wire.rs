//! The few shapes that every layout is made of. Integers are big-endian and of fixed width, so a
//! value has one encoding.

use sumac_primitives::{Fr, field_from_bytes, field_to_bytes};

use crate::rule::{Rule, Violation};

/// A value with one fixed layout.
#[doc(hidden)]
pub trait Wire: Sized {
    /// Appends the value.
    fn write(&self, out: Writer) -> Writer;
    /// Reads one value.
    fn read(input: &mut Reader<'_>) -> Result<Self, Violation>;
}

/// The value's one encoding.
pub fn encode(value: &impl Wire) -> Vec<u8> {
    value.write(Writer::new()).finish()
}

/// Decodes all of `bytes`. Errors call the value `what`.
pub fn decode<T: Wire>(bytes: &[u8], what: &'static str) -> Result<T, Violation> {
    let mut input = Reader::new(bytes, what);
    let value = T::read(&mut input)?;
    input.finish()?;
    Ok(value)
}

/// Bytes that are being encoded.
#[must_use]
pub struct Writer(Vec<u8>);

impl Writer {
    pub(crate) fn new() -> Self {
        Self(Vec::with_capacity(256))
    }

    /// Bytes as they are.
    pub fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    /// One byte.
    pub fn u8(self, value: u8) -> Self {
        self.raw(&[value])
    }

    /// A value, in its layout.
    pub fn put(self, value: &impl Wire) -> Self {
        value.write(self)
    }

    /// A four-byte length. Whatever is long enough to overflow it also breaks a far lower bound
    /// of the reader's.
    pub(crate) fn length(self, length: usize) -> Self {
        self.put(&u32::try_from(length).unwrap_or(u32::MAX))
    }

    /// Bytes after their length.
    pub fn sized(self, bytes: &[u8]) -> Self {
        self.length(bytes.len()).raw(bytes)
    }

    /// A name, of at most 255 bytes, after its length.
    pub fn name(self, name: &str) -> Self {
        self.u8(name.len() as u8).raw(name.as_bytes())
    }

    /// Items after their count.
    pub fn list<'a, T: Wire + 'a>(
        self,
        items: impl IntoIterator<Item = &'a T, IntoIter: ExactSizeIterator>,
    ) -> Self {
        let items = items.into_iter();
        let out = self.length(items.len());
        items.fold(out, Self::put)
    }

    /// What has been written.
    pub fn finish(self) -> Vec<u8> {
        self.0
    }
}

/// Bytes that are being decoded.
pub struct Reader<'a> {
    rest: &'a [u8],
    what: &'static str,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8], what: &'static str) -> Self {
        Self { rest: bytes, what }
    }

    /// The error for a value that `problem` describes, as in "the receipt {problem}".
    pub fn malformed(&self, problem: impl std::fmt::Display) -> Violation {
        Violation::malformed(format!("the {} {problem}", self.what))
    }

    /// The next bytes.
    pub fn raw(&mut self, length: usize) -> Result<&'a [u8], Violation> {
        let split = self.rest.split_at_checked(length);
        let (taken, rest) = split.ok_or_else(|| self.malformed("is cut short"))?;
        self.rest = rest;
        Ok(taken)
    }

    /// Reads `bytes` if they come next.
    pub(super) fn skip(&mut self, bytes: &[u8]) -> bool {
        let rest = self.rest.strip_prefix(bytes);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// The next value.
    pub fn get<T: Wire>(&mut self) -> Result<T, Violation> {
        T::read(self)
    }

    /// Reads the byte that a format starts with, which must be its first and only version.
    pub fn version(&mut self, known: u8) -> Result<(), Violation> {
        self.version_up_to(known).map(drop)
    }

    /// The same for a format with the versions from 1 to `latest`.
    pub(crate) fn version_up_to(&mut self, latest: u8) -> Result<u8, Violation> {
        match self.get::<u8>()? {
            found if (1..=latest).contains(&found) => Ok(found),
            other => Err(self.malformed(format_args!(
                "has format version {other}, and this build reads none past version {latest}; \
                 it is damaged, or needs a newer Sumac"
            ))),
        }
    }

    fn length(&mut self, bound: usize) -> Result<usize, Violation> {
        let length = self.get::<u32>()? as usize;
        if length > bound {
            return Err(self.malformed(format_args!("has a length of {length}, above {bound}")));
        }
        Ok(length)
    }

    /// Bytes after their length, which is at most `bound`.
    pub fn sized(&mut self, bound: usize) -> Result<&'a [u8], Violation> {
        let length = self.length(bound)?;
        self.raw(length)
    }

    /// A name, after its length.
    pub fn name(&mut self) -> Result<String, Violation> {
        let length: u8 = self.get()?;
        let name = str::from_utf8(self.raw(length.into())?).map(str::to_owned);
        name.map_err(|_| self.malformed("has a name that is not UTF-8"))
    }

    /// Memory follows the items really read, never the count claimed.
    pub fn list<T: Wire>(&mut self, bound: usize) -> Result<Vec<T>, Violation> {
        (0..self.length(bound)?).map(|_| self.get()).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub(crate) fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.rest)
    }

    pub(crate) fn finish(self) -> Result<(), Violation> {
        Rule::Encoding.require(self.rest.is_empty(), || {
            format!("the {} has {} bytes too many", self.what, self.rest.len())
        })
    }
}

impl<const N: usize> Wire for [u8; N] {
    fn write(&self, out: Writer) -> Writer {
        out.raw(self)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let mut bytes = [0; N];
        bytes.copy_from_slice(input.raw(N)?);
        Ok(bytes)
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Wire for $integer {
            fn write(&self, out: Writer) -> Writer {
                out.raw(&self.to_be_bytes())
            }

            fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
                input.get().map(Self::from_be_bytes)
            }
        }
    )*};
}
integers!(u8, u16, u32, u64);

impl Wire for bool {
    fn write(&self, out: Writer) -> Writer {
        out.u8(u8::from(*self))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        match input.get::<u8>()? {
            0 => Ok(false),
            1 => Ok(true),
            _ => Err(input.malformed("has a flag that is neither 0 nor 1")),
        }
    }
}

impl<T: Wire> Wire for Option<T> {
    fn write(&self, out: Writer) -> Writer {
        self.iter().fold(out.put(&self.is_some()), Writer::put)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.get::<bool>()?.then(|| input.get()).transpose()
    }
}

impl Wire for Fr {
    fn write(&self, out: Writer) -> Writer {
        out.raw(&field_to_bytes(*self))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        field_from_bytes(input.raw(32)?)
            .ok_or_else(|| input.malformed("holds a number outside the field"))
    }
}

/// Gives a struct the layout of its fields, in the order listed.
#[doc(hidden)]
#[macro_export]
macro_rules! wire_fields {
    ($name:ident: $($field:ident),+) => {
        impl $crate::internal::wire::Wire for $name {
            fn write(&self, out: $crate::internal::wire::Writer) -> $crate::internal::wire::Writer {
                out$(.put(&self.$field))+
            }

            fn read(
                input: &mut $crate::internal::wire::Reader<'_>,
            ) -> Result<Self, $crate::Violation> {
                Ok(Self { $($field: input.get()?),+ })
            }
        }
    };
}
pub use wire_fields as fields;

/// Gives a type the layout of its own `to_bytes`. `$problem` describes what `from_bytes` refuses.
macro_rules! canonical_32_bytes {
    ($name:ident, $problem:literal) => {
        impl $crate::layout::wire::Wire for $name {
            fn write(&self, out: $crate::layout::wire::Writer) -> $crate::layout::wire::Writer {
                out.raw(&self.to_bytes())
            }

            fn read(
                input: &mut $crate::layout::wire::Reader<'_>,
            ) -> Result<Self, $crate::rule::Violation> {
                Self::from_bytes(input.raw(32)?).ok_or_else(|| input.malformed($problem))
            }
        }
    };
}
pub(crate) use canonical_32_bytes;
