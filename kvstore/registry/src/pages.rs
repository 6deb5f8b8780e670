//! The pages that answer a reader's questions.

use std::io;

use sumac_registry::internal::{Ask, Landed, MAX_PAGE_ITEMS, Page, Path, Start, Step};
use sumac_registry::{Descriptor, EntryId, RegistryId, Update};
use sumac_trace::internal::wire::encode;

use crate::archive::{Archive, Stored, Trail};

/// One question, about the log as far as a checkpoint has it.
pub(crate) struct Question<'a> {
    pub(crate) archive: &'a Archive,
    pub(crate) registry: RegistryId,
    /// The checkpoint's last commit.
    pub(crate) newest: u64,
    pub(crate) entry: EntryId,
    /// The page ends with the step or the update that takes it past this.
    pub(crate) bytes: usize,
}

impl Question<'_> {
    /// There is no page about a commit beyond the checkpoint.
    pub(crate) fn answer(&self, ask: Ask) -> io::Result<Option<Page>> {
        let page = match ask {
            Ask::After(commit) | Ask::Leap(commit) | Ask::Spot(Some(commit))
                if commit > self.newest =>
            {
                return Ok(None);
            }
            Ask::First(floor) => self.first(floor),
            Ask::After(commit) => self.go_on(None, commit, self.trail(commit)?),
            Ask::Leap(commit) => self.leap(commit),
            Ask::Spot(commit) => self.spot(commit.unwrap_or(self.newest)),
        };
        page.map(Some)
    }

    fn trail(&self, commit: u64) -> io::Result<Trail> {
        self.archive.trail(self.entry, commit, &Trail::default())
    }

    fn last_leaf(&self, trail: &Trail) -> io::Result<Option<Stored>> {
        self.leaf(trail.own_leaf(self.entry))
    }

    fn leaf(&self, at: u64) -> io::Result<Option<Stored>> {
        (at != 0).then(|| self.archive.leaf(at)).transpose()
    }

    fn first(&self, floor: Option<u64>) -> io::Result<Page> {
        let descriptor = match floor {
            Some(_) => None,
            None => self.descriptor()?,
        };
        let floor = floor.or(descriptor.as_ref().map(|it| it.floor));
        let commit = floor.unwrap_or(0).min(self.newest);
        let start = self.start(commit, descriptor, Vec::new());
        self.go_on(Some(start), commit, self.trail(commit)?)
    }

    /// It came with the update of the first commit that has the entry.
    fn descriptor(&self) -> io::Result<Option<Descriptor>> {
        let (mut absent, mut first) = (0, self.last_leaf(&self.trail(self.newest)?)?);
        while let Some(leaf) = first
            .as_ref()
            .filter(|it| it.earlier != 0 && it.commit > absent + 1)
        {
            let middle = leaf.commit.min(self.newest).midpoint(absent);
            match self.last_leaf(&self.trail(middle)?)? {
                None => absent = middle,
                earlier => first = earlier,
            }
        }
        let update = first.map(|leaf| self.archive.update(&leaf)).transpose()?;
        Ok(update.and_then(|it| it.change(self.entry)?.descriptor(self.registry).cloned()))
    }

    /// The steps after `commit`, in which the entry has `trail`.
    fn go_on(&self, start: Option<Start>, mut commit: u64, mut trail: Trail) -> io::Result<Page> {
        let mut steps = Vec::from_iter(start.is_some().then(|| whole(&trail)));
        let mut bytes = 0;
        while commit < self.newest && steps.len() < MAX_PAGE_ITEMS && bytes <= self.bytes {
            commit += 1;
            let next = self.archive.trail(self.entry, commit, &trail)?;
            let step = self.step(commit, &trail, &next)?;
            if commit < self.newest {
                bytes += encode(&step).len();
            }
            steps.push(step);
            trail = next;
        }
        Ok(self.page(start, steps, commit))
    }

    fn step(&self, commit: u64, before: &Trail, after: &Trail) -> io::Result<Step> {
        let (mut diff, entry) = (after.path.since(&before.path), self.entry);
        if before.path.head(entry) == after.path.head(entry) {
            return Ok(Step { diff, landed: None });
        }
        let update = (self.archive).update(&self.archive.leaf(after.own_leaf(entry))?)?;
        let others = update.changes().iter().filter(|it| it.entry() != entry);
        let others = others.map(|change| {
            let before = self
                .archive
                .trail(change.entry(), commit - 1, &Trail::default())?;
            let after = self.archive.trail(change.entry(), commit, &before)?;
            Ok([whole(&before).diff, after.path.since(&before.path)])
        });
        let others = others.collect::<io::Result<_>>()?;
        diff.end = None;
        Ok(Step {
            diff,
            landed: Some(Landed { update, others }),
        })
    }

    fn spot(&self, commit: u64) -> io::Result<Page> {
        let trail = self.trail(commit)?;
        let last = self.last_leaf(&trail)?;
        let last = last.map(|leaf| self.archive.update(&leaf)).transpose()?;
        Ok(self.at(commit, &trail, Vec::from_iter(last)))
    }

    /// Leaves lead backwards, so it looks for a commit from which few lead to `after`.
    fn leap(&self, after: u64) -> io::Result<Page> {
        let mut commit = self.newest;
        let mut leaves = loop {
            match self.leaves_since(after, commit)? {
                Some(leaves) => break leaves,
                None => commit = after + (commit - after).div_ceil(8),
            }
        };
        let (mut updates, mut bytes) = (Vec::new(), 0);
        while let Some(leaf) = leaves.pop() {
            updates.push(self.archive.update(&leaf)?);
            bytes += leaf.update.end - leaf.update.start;
            if bytes > self.bytes as u64 && !leaves.is_empty() {
                commit = leaf.commit.min(commit);
                break;
            }
        }
        Ok(self.at(commit, &self.trail(commit)?, updates))
    }

    /// The entry's leaves up to `commit`, newest first, unless they are too many for a page.
    fn leaves_since(&self, after: u64, commit: u64) -> io::Result<Option<Vec<Stored>>> {
        let (mut leaves, mut next) = (Vec::new(), self.last_leaf(&self.trail(commit)?)?);
        let mut before = commit + 1;
        while let Some(leaf) = next.filter(|leaf| (after + 1..before).contains(&leaf.commit)) {
            if leaves.len() == MAX_PAGE_ITEMS {
                return Ok(None);
            }
            (next, before) = (self.leaf(leaf.earlier)?, leaf.commit);
            leaves.push(leaf);
        }
        Ok(Some(leaves))
    }

    /// A page of one commit.
    fn at(&self, commit: u64, trail: &Trail, updates: Vec<Update>) -> Page {
        let start = self.start(commit, None, updates);
        self.page(Some(start), vec![whole(trail)], commit)
    }

    fn start(&self, commit: u64, descriptor: Option<Descriptor>, updates: Vec<Update>) -> Start {
        Start {
            edge: self.archive.index(|index| index.log.edge(commit)),
            descriptor,
            updates,
        }
    }

    fn page(&self, start: Option<Start>, steps: Vec<Step>, last: u64) -> Page {
        let rest = (self.archive).index(|index| index.log.rest(last + 1..self.newest + 1));
        Page { start, steps, rest }
    }
}

fn whole(trail: &Trail) -> Step {
    Step {
        diff: trail.path.since(&Path::default()),
        landed: None,
    }
}
