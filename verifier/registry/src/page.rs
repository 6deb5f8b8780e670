//! What a reader asks for, and the pages that answer it.

use sumac_trace::internal::wire::{Reader, Wire, Writer, decode, encode};
use sumac_trace::internal::{Closes, Tree};
use sumac_trace::{Hash, Violation};

use crate::breach::Breach;
use crate::entry::Descriptor;
use crate::log::MAX_REST;
use crate::path::Diff;
use crate::rule::Rule;
use crate::update::{MAX_CHANGES, Update};

const VERSION: u8 = 1;
/// The most steps in a page, and the most updates in its start.
pub const MAX_PAGE_ITEMS: usize = 4096;

/// What is asked about one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    /// Every commit from the entry's floor, which the reader may know.
    First(Option<u64>),
    /// Every commit after this one.
    After(u64),
    /// The entry's updates after this commit, and its path in the commit that they reach.
    Leap(u64),
    /// Its path and its last update in this commit, or in the newest.
    Spot(Option<u64>),
}

/// One answer. Each is proven into the checkpoint by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    /// There is one unless it goes on from the reader's last commit. The first step then has a
    /// whole path.
    pub start: Option<Start>,
    /// One for each commit.
    pub steps: Vec<Step>,
    /// The subtrees of the log between the last step and the checkpoint.
    pub rest: Vec<Hash>,
}

/// Where a page starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    /// The log before its first step.
    pub edge: Tree<Closes>,
    /// For a first reading, if the entry exists: it shows the floor.
    pub descriptor: Option<Descriptor>,
    /// The updates that a leap passes, oldest first, or the last one before a spot.
    pub updates: Vec<Update>,
}

/// An entry in one commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// How its path differs from that in the commit before. An update implies the end.
    pub diff: Diff,
    /// Its update in this commit, if it has one.
    pub landed: Option<Landed>,
}

/// An update, and what shows that all of it has landed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Landed {
    /// The update.
    pub update: Update,
    /// For each of its other entries: the whole path one commit earlier, and how that has changed.
    pub others: Vec<[Diff; 2]>,
}

impl Page {
    /// The page's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads a page, without checking it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Breach> {
        decode(bytes, "proof").map_err(|why| Breach::new(Rule::Complete, why.detail()))
    }
}

impl Wire for Page {
    fn write(&self, out: Writer) -> Writer {
        let out = out.u8(VERSION).put(&self.start);
        out.list(&self.steps).list(&self.rest)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.version(VERSION)?;
        Ok(Self {
            start: input.get()?,
            steps: input.list(MAX_PAGE_ITEMS)?,
            rest: input.list(MAX_REST)?,
        })
    }
}

impl Wire for Start {
    fn write(&self, out: Writer) -> Writer {
        let out = out.put(&self.edge).put(&self.descriptor);
        out.list(&self.updates)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            edge: input.get()?,
            descriptor: input.get()?,
            updates: input.list(MAX_PAGE_ITEMS)?,
        })
    }
}

impl Wire for Step {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.diff).put(&self.landed)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let (diff, landed): (Diff, Option<Landed>) = (input.get()?, input.get()?);
        if diff.end.is_some() && landed.is_some() {
            return Err(input.malformed("has a path with two ends"));
        }
        Ok(Self { diff, landed })
    }
}

impl Wire for Landed {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.update).list(self.others.as_flattened())
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let (update, diffs) = (input.get()?, input.list::<Diff>(2 * MAX_CHANGES)?);
        let (others, []) = diffs.as_chunks() else {
            return Err(input.malformed("has a path without its pair"));
        };
        let others = others.to_vec();
        Ok(Self { update, others })
    }
}
