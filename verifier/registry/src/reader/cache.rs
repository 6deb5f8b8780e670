//! A reader as a file.

use sumac_trace::internal::wire::{Label, Reader as Input, Wire, Writer, decode, encode, fields};
use sumac_trace::internal::{Invalid, ensure};
use sumac_trace::{Hash, Violation};

use super::{Proven, Reader, Seen};
use crate::policy::Policy;
use crate::update::MAX_VALUE_BYTES;

fields!(Seen: edge, path, checkpoint);

impl Reader {
    /// The reader as a file, with a checksum. Whoever can change that file can make the reader
    /// believe anything, so keep it as safe as the policy.
    pub fn to_bytes(&self) -> Vec<u8> {
        let contents = encode(self);
        let sum = checksum(&contents);
        [contents, sum.to_bytes().into()].concat()
    }

    /// Goes on from what [`Self::to_bytes`] wrote, if that has proven all that this new reader
    /// would under `policy`.
    pub fn resume(self, policy: &Policy, bytes: &[u8]) -> Result<Self, Invalid> {
        let (contents, sum) = bytes.split_last_chunk().unwrap_or((bytes, &[0; 32]));
        let found: Self = decode(contents, "cache")?;
        ensure(
            checksum(contents).to_bytes() == *sum,
            "the cache is damaged",
        )?;
        ensure(
            (found.registry, found.entry) == (self.registry, self.entry),
            format_args!("the cache is of another entry, {}", found.entry),
        )?;
        ensure(
            found.keeps_values || !self.keeps_values,
            "the cache holds only the entry's last value",
        )?;
        ensure(
            policy.is_replayed || !found.has_leapt,
            "the cache rests on the word of replaying witnesses",
        )?;
        Ok(found)
    }
}

fn checksum(contents: &[u8]) -> Hash {
    Label::RegistryCache.start().raw(contents).hash()
}

impl Wire for Reader {
    fn write(&self, out: Writer) -> Writer {
        let out = out.label(Label::RegistryCache);
        let out = out.put(&self.registry).put(&self.entry).put(&self.floor);
        let out = out.put(&self.seen).put(&self.proven.0);
        let out = out.put(&self.has_leapt).put(&self.keeps_values);
        let out = out.put(&(self.values.len() as u64));
        self.values.iter().fold(out, |out, value| out.sized(value))
    }

    fn read(input: &mut Input<'_>) -> Result<Self, Violation> {
        input.label(Label::RegistryCache)?;
        Ok(Self {
            registry: input.get()?,
            entry: input.get()?,
            floor: input.get()?,
            seen: input.get()?,
            proven: Proven(input.get()?),
            has_leapt: input.get()?,
            keeps_values: input.get()?,
            values: (0..input.get::<u64>()?)
                .map(|_| input.sized(MAX_VALUE_BYTES).map(Vec::from))
                .collect::<Result<_, _>>()?,
        })
    }
}
