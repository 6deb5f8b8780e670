//! Changes to entries, and the approvals of those who may make them.

use sumac_trace::internal::wire::{Label, Reader, Wire, Writer, decode, encode, fields};
use sumac_trace::internal::{EntryId, Invalid, Signature, UpdateId, ensure};
use sumac_trace::{PublicKey, RegistryId, SigningKey, Violation};

use crate::entry::{Descriptor, Group, Groups};

const VERSION: u8 = 1;
/// The most bytes in a value.
pub(crate) const MAX_VALUE_BYTES: usize = 256;
/// The most entries that one update changes.
pub const MAX_CHANGES: usize = 64;
/// The most bytes in an update, with its descriptors and approvals.
pub const MAX_UPDATE_BYTES: usize = 64 << 10;
const MAX_APPROVALS: usize = MAX_UPDATE_BYTES / size_of::<Approval>();

/// What a first change names as its predecessor.
const NOTHING: UpdateId = UpdateId::from_bytes([0; 32]);

const VALUE: u8 = 1;
const REGROUP: u8 = 2;
const RECALL: u8 = 3;

/// What a change does to its entry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// The writers set the value, of at most 256 bytes.
    Value(Vec<u8>),
    /// The keepers replace both groups.
    Regroup(Groups),
    /// The same, whatever the entry's last change turns out to be. So keepers can sign it without
    /// the registry, and a writer cannot outrun it.
    Recall {
        /// It must be above that of the entry's last recall, and above 0.
        term: u64,
        /// The new groups.
        groups: Groups,
    },
}

impl Wire for Action {
    fn write(&self, out: Writer) -> Writer {
        match self {
            Self::Value(value) => out.u8(VALUE).sized(value),
            Self::Regroup(groups) => out.u8(REGROUP).put(groups),
            Self::Recall { term, groups } => out.u8(RECALL).put(term).put(groups),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(match input.get()? {
            VALUE => Self::Value(input.sized(MAX_VALUE_BYTES)?.into()),
            REGROUP => Self::Regroup(input.get()?),
            RECALL => Self::Recall {
                term: input.get()?,
                groups: input.get()?,
            },
            other => return Err(input.malformed(format_args!("has the unknown action {other}"))),
        })
    }
}

/// One entry's part in an update.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    entry: EntryId,
    previous: UpdateId,
    action: Action,
    /// It is not hashed, since the entry's id is its hash.
    descriptor: Option<Descriptor>,
}
fields!(Change: entry, previous, action, descriptor);

impl Change {
    /// A change to the entry of `descriptor`, whose last update is `previous`, or which is new.
    pub fn new(
        registry: RegistryId,
        descriptor: &Descriptor,
        previous: Option<UpdateId>,
        action: Action,
    ) -> Self {
        Self {
            entry: descriptor.id(registry),
            previous: previous.unwrap_or(NOTHING),
            action,
            descriptor: previous.is_none().then(|| descriptor.clone()),
        }
    }

    /// A change to an entry that exists, whose last update is `previous`.
    pub fn after(entry: EntryId, previous: UpdateId, action: Action) -> Self {
        Self {
            entry,
            previous,
            action,
            descriptor: None,
        }
    }

    /// The entry.
    pub fn entry(&self) -> EntryId {
        self.entry
    }

    /// The entry's update before this one, unless this makes the entry.
    pub fn previous(&self) -> Option<UpdateId> {
        Some(self.previous).filter(|id| *id != NOTHING)
    }

    /// What it does.
    pub fn action(&self) -> &Action {
        &self.action
    }

    /// The descriptor that it brings, if that is its entry's.
    #[doc(hidden)]
    pub fn descriptor(&self, registry: RegistryId) -> Option<&Descriptor> {
        (self.descriptor.as_ref()).filter(|descriptor| descriptor.id(registry) == self.entry)
    }

    /// Whether it is a recall.
    #[doc(hidden)]
    pub fn is_recall(&self) -> bool {
        matches!(self.action, Action::Recall { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Approval {
    key: PublicKey,
    signature: Signature,
}
fields!(Approval: key, signature);

/// Changes to up to 64 entries, of which a registry makes all or none, and their approvals so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Update {
    expiry: u64,
    changes: Vec<Change>,
    approvals: Vec<Approval>,
}

impl Update {
    /// An update that can land in no commit after `expiry`. Nobody has approved it yet.
    pub fn new(expiry: u64, changes: impl IntoIterator<Item = Change>) -> Result<Self, Invalid> {
        let mut changes = Vec::from_iter(changes);
        changes.sort_by_key(Change::entry);
        Self::of_sorted(expiry, changes, Vec::new())
    }

    fn of_sorted(
        expiry: u64,
        changes: Vec<Change>,
        approvals: Vec<Approval>,
    ) -> Result<Self, Invalid> {
        ensure(
            (1..=MAX_CHANGES).contains(&changes.len())
                && changes.is_sorted_by(|a, b| a.entry < b.entry),
            format_args!("an update changes from 1 to {MAX_CHANGES} entries, each once"),
        )?;
        let fits = |change: &Change| match &change.action {
            Action::Value(value) => value.len() <= MAX_VALUE_BYTES,
            Action::Regroup(_) | Action::Recall { .. } => true,
        };
        ensure(
            changes.iter().all(fits),
            format_args!("a value has at most {MAX_VALUE_BYTES} bytes; put its hash"),
        )?;
        ensure(
            approvals.is_sorted_by(|a, b| a.key < b.key),
            "an update's approvals are by rising key",
        )?;
        Ok(Self {
            expiry,
            changes,
            approvals,
        })
    }

    /// The last commit in which it can land.
    pub fn expiry(&self) -> u64 {
        self.expiry
    }

    /// Its changes, by rising entry id.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Its change to one entry, if it has one.
    pub fn change(&self, entry: EntryId) -> Option<&Change> {
        self.changes.iter().find(|change| change.entry == entry)
    }

    /// Its id in a registry. Approvals are no part of it.
    pub fn id(&self, registry: RegistryId) -> UpdateId {
        self.hash(registry, |change| change.previous)
    }

    fn hash(&self, registry: RegistryId, previous: impl Fn(&Change) -> UpdateId) -> UpdateId {
        let start = Label::Update.start().put(&registry).put(&self.expiry);
        let start = start.put(&(self.changes.len() as u32));
        let all = self.changes.iter().fold(start, |out, change| {
            let out = out.put(&change.entry).put(&previous(change));
            out.put(&change.action)
        });
        UpdateId::from_bytes(all.hash().to_bytes())
    }

    /// What a group's keys sign: the id, as if each recall made its entry.
    fn message(&self, registry: RegistryId) -> Vec<u8> {
        let id = self.hash(registry, |change| match change.is_recall() {
            true => NOTHING,
            false => change.previous,
        });
        Label::Approval.start().put(&id).finish()
    }

    /// Adds the approval of `key`. Others can add theirs to the [bytes](Self::to_bytes).
    #[must_use]
    pub fn approved_by(mut self, registry: RegistryId, key: &SigningKey) -> Self {
        let signature = key.sign(&self.message(registry));
        let key = key.public_key();
        self.approvals.retain(|approval| approval.key != key);
        let place = self.approvals.partition_point(|other| other.key < key);
        self.approvals.insert(place, Approval { key, signature });
        self
    }

    /// The same update, in which a recall of `entry` follows `previous`. Its approvals still hold.
    #[must_use]
    pub fn following(mut self, entry: EntryId, previous: Option<UpdateId>) -> Self {
        let recalls = self.changes.iter_mut().filter(|change| change.is_recall());
        for change in recalls.filter(|change| change.entry == entry) {
            change.previous = previous.unwrap_or(NOTHING);
        }
        self
    }

    /// The keys that it claims the approval of, in rising order.
    pub fn signers(&self) -> impl Iterator<Item = PublicKey> {
        self.approvals.iter().map(|approval| approval.key)
    }

    /// Whether enough of `group` are among its signers. No signature is checked here.
    pub(crate) fn is_claimed_by(&self, group: &Group) -> bool {
        let members = self.signers().filter(|key| group.keys().contains(key));
        members.count() >= group.threshold().into()
    }

    /// Whether every approval of every update is its key's signature.
    #[doc(hidden)]
    pub fn are_signed<'a>(registry: RegistryId, all: impl IntoIterator<Item = &'a Self>) -> bool {
        sumac_trace::internal::all_signed(all.into_iter().flat_map(|update| {
            let message = update.message(registry);
            let approvals = update.approvals.iter();
            approvals.map(move |one| (one.key, message.clone(), one.signature))
        }))
    }

    /// The update's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads an update, without checking its approvals.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Invalid> {
        ensure(
            bytes.len() <= MAX_UPDATE_BYTES,
            format_args!("an update has at most {MAX_UPDATE_BYTES} bytes"),
        )?;
        Ok(decode(bytes, "update")?)
    }
}

impl Wire for Update {
    fn write(&self, out: Writer) -> Writer {
        let out = out.u8(VERSION).put(&self.expiry);
        out.list(&self.changes).list(&self.approvals)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.version(VERSION)?;
        let (expiry, changes) = (input.get()?, input.list(MAX_CHANGES)?);
        Self::of_sorted(expiry, changes, input.list(MAX_APPROVALS)?)
            .map_err(|why| input.malformed(format_args!("is malformed: {why}")))
    }
}
