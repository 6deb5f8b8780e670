//! Evidence: things that a registry's key has signed, and that no honest registry could.
//!
//! An update's approvals are under no root, so a forged one is refused and leaves no evidence.

use sumac_trace::Violation;
use sumac_trace::internal::wire::{Label, Reader, Wire, Writer, decode, encode, fields};
use sumac_trace::internal::{EntryId, Invalid, ensure};

use crate::entry::Descriptor;
use crate::log::Span;
use crate::note::Checkpoint;
use crate::path::Path;
use crate::policy::Policy;
use crate::promise::Promise;
use crate::rule::Rule;
use crate::update::Update;

/// A small proof that a registry has broken a rule, which anyone can check with its key alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    pub(crate) checkpoint: Checkpoint,
    /// Proves the roots that the charge is about into the checkpoint.
    pub(crate) span: Span,
    pub(crate) commit: u64,
    pub(crate) charge: Charge,
}

/// What evidence shows of a registry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conviction {
    /// The rule that it has broken.
    pub rule: Rule,
    /// How, in words.
    pub detail: String,
}

/// An entry's paths in the commit before, and in the commit itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Move {
    pub(crate) entry: EntryId,
    pub(crate) before: Path,
    pub(crate) after: Path,
}
fields!(Move: entry, before, after);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Charge {
    /// This checkpoint ends where the other or the span does, with another root.
    Fork(Checkpoint),
    /// The entry is present at its floor or before. Without a descriptor, at commit 0.
    Early(EntryId, Option<Descriptor>, Path),
    /// The entry was present, and is absent.
    Removed(Move),
    /// The update has landed in the first entry: past its expiry, or not as it should in the second.
    Misapplied(Update, Box<[Move; 2]>),
    /// One of the promised update's entries is not at that update.
    Dropped(Promise, Update, EntryId, Path),
}

impl Evidence {
    /// Of two checkpoints of one size.
    pub(crate) fn of_rivals(checkpoint: Checkpoint, other: Checkpoint) -> Self {
        Self {
            checkpoint,
            span: Span::default(),
            commit: other.commit(),
            charge: Charge::Fork(other),
        }
    }

    /// Itself, if it holds.
    pub(crate) fn if_sound(self, policy: &Policy) -> Option<Self> {
        self.check(policy).is_ok().then_some(self)
    }

    /// Checks the evidence against the policy's log, and says which rule was broken and how.
    pub fn check(&self, policy: &Policy) -> Result<Conviction, Invalid> {
        let (registry, commit) = (policy.registry(), self.commit);
        ensure(
            self.checkpoint.is_signed(policy.log()),
            "the registry did not sign the checkpoint",
        )?;
        let is_rival =
            matches!(self.charge, Charge::Fork(other) if other.size == self.checkpoint.size);
        ensure(
            is_rival || self.span.rebuilds(&self.checkpoint),
            "the commits are not under the checkpoint",
        )?;
        match &self.charge {
            Charge::Fork(other) => self.forked(policy, other, is_rival),
            Charge::Early(entry, descriptor, path) => {
                let floor = descriptor.as_ref().filter(|it| it.id(registry) == *entry);
                self.require_path(Some(commit), *entry, path)?;
                ensure(
                    path.head(*entry).is_some() && commit <= floor.map_or(0, |it| it.floor),
                    "the entry is absent up to its floor",
                )?;
                let detail =
                    format!("entry {entry} is in commit {commit}, which is not after its floor");
                Ok(Conviction {
                    rule: Rule::Chained,
                    detail,
                })
            }
            Charge::Removed(Move {
                entry,
                before,
                after,
            }) => {
                self.require_path(commit.checked_sub(1), *entry, before)?;
                self.require_path(Some(commit), *entry, after)?;
                let is_removed = before.head(*entry).is_some() && after.head(*entry).is_none();
                ensure(is_removed, "the entry is not removed")?;
                let detail = format!("commit {commit} removes entry {entry}");
                Ok(Conviction {
                    rule: Rule::Chained,
                    detail,
                })
            }
            Charge::Misapplied(update, moves) => self.misapplied(policy, update, moves),
            Charge::Dropped(promise, update, entry, path) => {
                let id = update.id(registry);
                ensure(
                    promise.is_signed(policy)
                        && (promise.update(), promise.commit()) == (id, commit),
                    "the registry did not promise that update for that commit",
                )?;
                self.require_path(Some(commit), *entry, path)?;
                let is_dropped = update.change(*entry).is_some() && path.head(*entry) != Some(id);
                ensure(is_dropped, "the promise is kept")?;
                let detail = format!("it promised update {id} for commit {commit}, which lacks it");
                Ok(Conviction {
                    rule: Rule::Promised,
                    detail,
                })
            }
        }
    }

    /// `is_rival` says that `other` has the size of its own checkpoint.
    fn forked(
        &self,
        policy: &Policy,
        other: &Checkpoint,
        is_rival: bool,
    ) -> Result<Conviction, Invalid> {
        let commit = self.commit;
        ensure(
            other.is_signed(policy.log()),
            "the registry did not sign both",
        )?;
        ensure(
            (is_rival || self.span.end() == Some(other.size)) && commit == other.commit(),
            "the checkpoints are not compared at one size",
        )?;
        let root = match is_rival {
            true => self.checkpoint.root,
            false => self.span.edge_after(usize::MAX).root(),
        };
        ensure(root != other.root, "the checkpoints agree")?;
        let detail = format!("it signed two logs that differ by commit {commit}");
        Ok(Conviction {
            rule: Rule::Signed,
            detail,
        })
    }

    fn misapplied(
        &self,
        policy: &Policy,
        update: &Update,
        moves: &[Move; 2],
    ) -> Result<Conviction, Invalid> {
        let (id, commit) = (update.id(policy.registry()), self.commit);
        let mut heads = Vec::new();
        for Move {
            entry,
            before,
            after,
        } in moves
        {
            self.require_path(commit.checked_sub(1), *entry, before)?;
            self.require_path(Some(commit), *entry, after)?;
            heads.push((before.head(*entry), after.head(*entry)));
        }
        ensure(
            heads[0].0 != Some(id) && heads[0].1 == Some(id),
            "the update does not land in that commit",
        )?;
        let (entry, is_same) = (moves[1].entry, moves[0].entry == moves[1].entry);
        let change = update.change(entry);
        ensure(is_same || change.is_some(), "the entry is not the update's")?;
        let (rule, how) = if change.is_some_and(|it| (it.previous(), Some(id)) == heads[1]) {
            ensure(
                commit > update.expiry(),
                "the update has landed as it should",
            )?;
            (Rule::Approved, "after its expiry".to_owned())
        } else if is_same {
            (
                Rule::Chained,
                format!("in entry {entry}, whose last update it does not follow"),
            )
        } else {
            (Rule::Atomic, format!("without its change to entry {entry}"))
        };
        let detail = format!("update {id} lands in commit {commit} {how}");
        Ok(Conviction { rule, detail })
    }

    fn require_path(
        &self,
        commit: Option<u64>,
        entry: EntryId,
        path: &Path,
    ) -> Result<(), Invalid> {
        let root = commit.and_then(|commit| self.span.root(commit));
        ensure(
            root == Some(path.root(entry)),
            "a path is not under its commit",
        )
    }

    /// The evidence as a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads evidence, without checking it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Invalid> {
        Ok(decode(bytes, "evidence")?)
    }
}

const FORK: u8 = 1;
const EARLY: u8 = 2;
const REMOVED: u8 = 3;
const MISAPPLIED: u8 = 4;
const DROPPED: u8 = 5;

impl Wire for Evidence {
    fn write(&self, out: Writer) -> Writer {
        let out = out.label(Label::RegistryEvidence).put(&self.checkpoint);
        let out = out.put(&self.span).put(&self.commit);
        match &self.charge {
            Charge::Fork(other) => out.u8(FORK).put(other),
            Charge::Early(entry, descriptor, path) => {
                out.u8(EARLY).put(entry).put(descriptor).put(path)
            }
            Charge::Removed(removal) => out.u8(REMOVED).put(removal),
            Charge::Misapplied(update, moves) => {
                out.u8(MISAPPLIED).put(update).put(&moves[0]).put(&moves[1])
            }
            Charge::Dropped(promise, update, entry, path) => out
                .u8(DROPPED)
                .put(promise)
                .put(update)
                .put(entry)
                .put(path),
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.label(Label::RegistryEvidence)?;
        let (checkpoint, span, commit) = (input.get()?, input.get()?, input.get()?);
        let charge = match input.get()? {
            FORK => Charge::Fork(input.get()?),
            EARLY => Charge::Early(input.get()?, input.get()?, input.get()?),
            REMOVED => Charge::Removed(input.get()?),
            MISAPPLIED => Charge::Misapplied(input.get()?, [input.get()?, input.get()?].into()),
            DROPPED => Charge::Dropped(input.get()?, input.get()?, input.get()?, input.get()?),
            other => return Err(input.malformed(format_args!("is of the unknown kind {other}"))),
        };
        Ok(Self {
            checkpoint,
            span,
            commit,
            charge,
        })
    }
}
