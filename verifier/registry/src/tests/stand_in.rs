//! A registry that checks nothing, and keeps a plain map for each commit. It shares no code with the
//! server's trie.

use std::collections::BTreeMap;

use sumac_trace::Hash;
use sumac_trace::internal::wire::Label;

use crate::internal::{
    Ask, Checkpoint, Landed, Leaf, Log, NoteKey, Page, Path, Replay, Spot, Start, Step,
    open_checkpoint, side,
};
use crate::{
    Action, Breach, Change, Descriptor, EntryId, Policy, Promise, Reader, RegistryId, SigningKey,
    Update, UpdateId,
};

pub(super) const NOW: u64 = 1_800_000_000;
pub(super) const LOG: u8 = 1;
/// The second and the third are replaying witnesses.
pub(super) const WITNESSES: [u8; 3] = [2, 3, 4];
pub(super) const ANN: u8 = 10;
pub(super) const BOB: u8 = 11;

pub(super) type Leaves = BTreeMap<EntryId, UpdateId>;

pub(super) fn key(holder: u8) -> SigningKey {
    SigningKey::from_seed(&[holder; 32])
}

pub(super) fn note_key(holder: u8) -> NoteKey {
    let (name, kind) = match holder {
        LOG => ("registry.example".into(), NoteKey::LOG),
        2 => ("witness.example".into(), NoteKey::WITNESS),
        _ => (format!("sumac-replay/{holder}"), NoteKey::WITNESS),
    };
    NoteKey::new(&name, kind, key(holder).public_key()).unwrap()
}

/// Two of the three witnesses.
pub(super) fn policy() -> Policy {
    let witnesses = WITNESSES.map(|it| format!("witness w{it} {}\n", note_key(it)));
    let (log, witnesses) = (note_key(LOG), witnesses.concat());
    let text = format!("log {log}\n{witnesses}group most 2 w2 w3 w4\nquorum most\n");
    text.parse().unwrap()
}

pub(super) fn id() -> RegistryId {
    note_key(LOG).registry()
}

/// An entry of Ann's, with floor 1.
pub(super) fn entry(name: &str) -> Descriptor {
    Descriptor::named(1, name, key(ANN).public_key().into())
}

pub(super) fn value(byte: u8) -> Action {
    Action::Value(vec![byte])
}

pub(super) fn signed(changes: impl IntoIterator<Item = Change>, signers: &[u8]) -> Update {
    let update = Update::new(100, changes).unwrap();
    (signers.iter()).fold(update, |it, signer| it.approved_by(id(), &key(*signer)))
}

fn hash(leaves: &[Leaf], depth: usize) -> Hash {
    match leaves {
        [] => Hash::from_bytes([0; 32]),
        [only] => Label::EntryLeaf.start().put(only).hash(),
        _ => {
            let [left, right] = halves(leaves, depth).map(|half| hash(half, depth + 1));
            Label::EntryNode.start().put(&left).put(&right).hash()
        }
    }
}

fn halves(leaves: &[Leaf], depth: usize) -> [&[Leaf]; 2] {
    let left = leaves.iter().filter(|it| side(it.entry, depth) == 0);
    leaves.split_at(left.count()).into()
}

#[derive(Clone)]
pub(super) struct Fake {
    /// Each commit's entries, and its updates.
    pub(super) commits: Vec<(Leaves, Vec<Update>)>,
    /// Who cosigns, and when.
    pub(super) cosigners: Vec<(u8, u64)>,
    /// The most commits or updates in a page.
    pub(super) page_size: usize,
    /// Changes each page before it is sent.
    pub(super) forge: fn(&mut Page),
}

impl Fake {
    /// With a few strangers' entries in commit 1.
    pub(super) fn new() -> Self {
        let mut fake = Self {
            commits: vec![Default::default()],
            cosigners: WITNESSES.map(|it| (it, NOW)).into(),
            page_size: usize::MAX,
            forge: |_| {},
        };
        fake.noise();
        fake
    }

    /// A commit of new entries that no test reads.
    pub(super) fn noise(&mut self) {
        let stranger = |number| {
            let name = format!("{} {number}", self.commits.len());
            let descriptor = Descriptor::named(0, &name, key(BOB).public_key().into());
            Change::new(id(), &descriptor, None, value(0))
        };
        self.commit([signed((0..5).map(stranger), &[BOB])]);
    }

    pub(super) fn head(&self, descriptor: &Descriptor) -> Option<UpdateId> {
        let (newest, _) = self.commits.last().unwrap();
        newest.get(&descriptor.id(id())).copied()
    }

    /// A change that follows the entry's last.
    pub(super) fn next(&self, descriptor: &Descriptor, action: Action) -> Change {
        Change::new(id(), descriptor, self.head(descriptor), action)
    }

    /// Commits Ann's next value, and returns its update.
    pub(super) fn put(&mut self, descriptor: &Descriptor, byte: u8) -> Update {
        let update = signed([self.next(descriptor, value(byte))], &[ANN]);
        self.commit([update.clone()]);
        update
    }

    pub(super) fn commit(&mut self, updates: impl IntoIterator<Item = Update>) -> &mut Leaves {
        let (mut leaves, updates) = (
            self.commits.last().unwrap().0.clone(),
            Vec::from_iter(updates),
        );
        for update in &updates {
            leaves.extend(
                update
                    .changes()
                    .iter()
                    .map(|it| (it.entry(), update.id(id()))),
            );
        }
        self.commits.push((leaves, updates));
        &mut self.commits.last_mut().unwrap().0
    }

    fn leaves(&self, commit: u64) -> Vec<Leaf> {
        let leaves = self.commits[commit as usize].0.iter();
        leaves
            .map(|(&entry, &update)| Leaf { entry, update })
            .collect()
    }

    fn path(&self, entry: EntryId, commit: u64) -> Path {
        let (all, mut siblings) = (self.leaves(commit), Vec::new());
        let mut leaves = &all[..];
        while leaves.len() > 1 {
            let (depth, halves) = (siblings.len(), halves(leaves, siblings.len()));
            siblings.push(hash(halves[1 - side(entry, depth)], depth + 1));
            leaves = halves[side(entry, depth)];
        }
        let end = leaves.first().copied();
        Path { siblings, end }
    }

    pub(super) fn log(&self) -> Log {
        let mut log = Log::default();
        (0..self.commits.len() as u64).for_each(|commit| log.append(hash(&self.leaves(commit), 0)));
        log
    }

    pub(super) fn note(&self) -> String {
        let (log, public) = (self.log(), note_key(LOG));
        let checkpoint = Checkpoint::sign(&public, &key(LOG), log.size(), log.root(0..log.size()));
        let lines = (self.cosigners.iter()).map(|(who, time)| {
            checkpoint
                .cosign(&public, &key(*who), *time)
                .line(&note_key(*who))
        });
        checkpoint.note(&public) + &lines.collect::<String>()
    }

    /// The update that moves `entry` in `commit`.
    fn landed(&self, entry: EntryId, commit: u64) -> Option<&Update> {
        let (leaves, updates) = &self.commits[commit as usize];
        updates
            .iter()
            .find(|it| leaves.get(&entry) == Some(&it.id(id())))
    }

    fn step(&self, entry: EntryId, commit: u64) -> Step {
        let pair = |entry| [commit - 1, commit].map(|commit| self.path(entry, commit));
        let landed = self.landed(entry, commit).map(|update| {
            let others = update.changes().iter().filter(|it| it.entry() != entry);
            let others = others.map(|it| pair(it.entry()));
            let others = others
                .map(|[before, after]| [before.since(&Path::default()), after.since(&before)]);
            Landed {
                update: update.clone(),
                others: others.collect(),
            }
        });
        let [before, after] = pair(entry);
        let mut diff = after.since(&before);
        diff.end = diff.end.filter(|_| landed.is_none());
        Step { diff, landed }
    }

    pub(super) fn page(&self, entry: EntryId, ask: Ask) -> Vec<u8> {
        let (log, newest) = (self.log(), self.commits.len() as u64 - 1);
        let until = |commit: u64| newest.min(commit.saturating_add(self.page_size as u64));
        let (first, last, passed) = match ask {
            Ask::First(floor) => (floor.unwrap_or(0), until(floor.unwrap_or(0)), 0..0),
            Ask::After(commit) => (commit, until(commit), 0..0),
            Ask::Leap(commit) => (until(commit), until(commit), commit + 1..until(commit) + 1),
            Ask::Spot(commit) => (commit.unwrap_or(newest), commit.unwrap_or(newest), 0..0),
        };
        let start = (!matches!(ask, Ask::After(_))).then(|| Start {
            edge: log.edge(first),
            descriptor: None,
            updates: passed
                .filter_map(|commit| self.landed(entry, commit).cloned())
                .collect(),
        });
        let whole = start.as_ref().map(|_| Step {
            diff: self.path(entry, first).since(&Path::default()),
            landed: None,
        });
        let later = (first + 1..=last).map(|commit| self.step(entry, commit));
        let mut page = Page {
            steps: whole.into_iter().chain(later).collect(),
            rest: log.rest(last + 1..newest + 1),
            start,
        };
        (self.forge)(&mut page);
        page.to_bytes()
    }

    /// Takes `reader` to the newest commit, as a client does.
    pub(super) fn serve(&self, policy: &Policy, reader: &mut Reader) -> Result<(), Breach> {
        let checkpoint = open_checkpoint(policy, &self.note(), NOW)?;
        loop {
            reader.read(
                policy,
                &checkpoint,
                &self.page(reader.entry(), reader.ask(policy)),
            )?;
            if reader.is_current() {
                return Ok(());
            }
        }
    }

    /// A new reader of every value.
    pub(super) fn read(&self, descriptor: &Descriptor) -> Result<Reader, Breach> {
        let mut reader = Reader::of(id(), descriptor).keeping_values();
        self.serve(&policy(), &mut reader).map(|()| reader)
    }

    pub(super) fn spot(&self, entry: EntryId, commit: u64) -> Result<Spot, Breach> {
        let checkpoint = open_checkpoint(&policy(), &self.note(), NOW)?;
        Spot::check(
            &checkpoint,
            entry,
            Some(commit),
            &self.page(entry, Ask::Spot(Some(commit))),
        )
    }

    /// Holds the registry to its promise of `update` for `commit`.
    pub(super) fn confirm(&self, update: &Update, commit: u64) -> Result<(), Breach> {
        let promise = Promise::sign(id(), &key(LOG), update.id(id()), commit);
        (update.changes().iter()).try_for_each(|it| {
            self.spot(it.entry(), commit)?
                .keeps(&policy(), &promise, update)
        })
    }

    /// Runs every update, in pieces that end inside one.
    pub(super) fn audit(&self) -> Result<Replay, Breach> {
        let (mut replay, log) = (Replay::new(id()), self.log());
        for (commit, (_, updates)) in (0..).zip(&self.commits) {
            let framed = updates.iter().map(Update::to_bytes);
            let framed =
                framed.flat_map(|it| [(it.len() as u32).to_be_bytes().into(), it].concat());
            Vec::from_iter(framed)
                .chunks(333)
                .try_for_each(|piece| replay.take(piece))?;
            replay.close(log.commit(commit))?;
        }
        replay.reaches(&open_checkpoint(&policy(), &self.note(), NOW)?)?;
        Ok(replay)
    }
}
