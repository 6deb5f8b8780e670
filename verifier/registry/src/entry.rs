//! What names an entry, and who may change it.

use sumac_trace::internal::wire::{Label, Reader, Wire, Writer, fields};
use sumac_trace::internal::{EntryId, Invalid, ensure};
use sumac_trace::{PublicKey, RegistryId, Violation};

const MAX_KEYS: usize = 16;

/// Keys, of which some number must approve a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    threshold: u8,
    keys: Box<[PublicKey]>,
}

impl Group {
    /// Any `threshold` of these keys, of which there are at most 16. Their order does not matter.
    pub fn new(threshold: u8, keys: impl IntoIterator<Item = PublicKey>) -> Result<Self, Invalid> {
        let mut keys: Box<[_]> = keys.into_iter().collect();
        keys.sort_unstable();
        Self::of_sorted(threshold, keys)
    }

    fn of_sorted(threshold: u8, keys: Box<[PublicKey]>) -> Result<Self, Invalid> {
        ensure(
            keys.len() <= MAX_KEYS && keys.is_sorted_by(|a, b| a < b),
            format_args!("a group has at most {MAX_KEYS} keys, each once"),
        )?;
        ensure(
            (1..=keys.len()).contains(&threshold.into()),
            "a group's threshold is from 1 to the number of its keys",
        )?;
        Ok(Self { threshold, keys })
    }

    /// How many of the keys must approve.
    pub fn threshold(&self) -> u8 {
        self.threshold
    }

    /// The keys, in rising order.
    pub fn keys(&self) -> &[PublicKey] {
        &self.keys
    }
}

impl From<PublicKey> for Group {
    fn from(key: PublicKey) -> Self {
        Self {
            threshold: 1,
            keys: [key].into(),
        }
    }
}

impl Wire for Group {
    fn write(&self, out: Writer) -> Writer {
        out.u8(self.threshold).list(&self.keys)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Self::of_sorted(input.get()?, input.list(MAX_KEYS)?.into())
            .map_err(|why| input.malformed(format_args!("has a bad group: {why}")))
    }
}

/// Who may change an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Groups {
    /// They approve values.
    pub writers: Group,
    /// They replace both groups.
    pub keepers: Group,
}
fields!(Groups: writers, keepers);

impl Groups {
    /// A group for each role.
    pub fn new(writers: Group, keepers: Group) -> Self {
        Self { writers, keepers }
    }
}

impl<G: Into<Group>> From<G> for Groups {
    /// One group for both.
    fn from(group: G) -> Self {
        let writers = group.into();
        Self {
            keepers: writers.clone(),
            writers,
        }
    }
}

/// All that an entry starts from. Its hash is the entry's id.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Descriptor {
    /// The entry is made after this commit, and its readers start there. Take the newest one.
    pub floor: u64,
    /// Tells the entry from others with the same groups.
    pub name: [u8; 32],
    /// The first groups.
    pub groups: Groups,
}
fields!(Descriptor: floor, name, groups);

impl Descriptor {
    /// The descriptor with these fields.
    pub fn new(floor: u64, name: [u8; 32], groups: Groups) -> Self {
        Self {
            floor,
            name,
            groups,
        }
    }

    /// The descriptor whose name is a hash of `text`, as `sumac registry put` makes it.
    pub fn named(floor: u64, text: &str, groups: Groups) -> Self {
        let name = Label::EntryName.start().raw(text.as_bytes()).hash();
        Self::new(floor, name.to_bytes(), groups)
    }

    /// The entry's id in a registry.
    pub fn id(&self, registry: RegistryId) -> EntryId {
        let hash = Label::Entry.start().put(&registry).put(self).hash();
        EntryId::from_bytes(hash.to_bytes())
    }
}
