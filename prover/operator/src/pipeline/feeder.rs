//! Follows the durable journal, from the last closed epoch on.

use std::collections::HashSet;
use std::sync::Arc;

use sumac_kvstore::{self as store, Commit, JournalReader};
use sumac_primitives::groth16::DigestBlinding;
use sumac_trace::internal::{Cut, Entry, Executed};
use tokio::sync::mpsc;

use super::batcher::{Batcher, Unproven};
use crate::journal::Journalled;
use crate::metrics::Stage;
use crate::shared::Shared;
use crate::task::DISK_RETRY;
use crate::{Error, Result};

/// The most entries that are read between two looks at the stop signal.
const MAX_STEP: usize = 1024;

/// An epoch whose cut is in the trace.
pub(super) struct Ended {
    pub(super) cut: Cut,
    /// The sum of the blindings of its batches.
    pub(super) batches: DigestBlinding,
}

struct Feeder {
    shared: Arc<Shared>,
    batcher: Arc<Batcher>,
    cuts: mpsc::UnboundedSender<Ended>,
    journal: JournalReader,
    epoch: u64,
    /// The last `seq` read.
    seq: u64,
    /// The sum of the blindings of the epoch's requests so far.
    blindings: DigestBlinding,
    /// What the trace held when the service started.
    traced: Traced,
}

struct Traced {
    requests: u64,
    cuts: u64,
    unproven: HashSet<u64>,
}

pub(super) async fn run(
    shared: Arc<Shared>,
    batcher: Arc<Batcher>,
    cuts: mpsc::UnboundedSender<Ended>,
    epoch: u64,
) -> Result<()> {
    const WHAT: &str = "follow the journal and save replies";
    let (store, stop) = (&shared.store, &shared.stop);
    let traced = shared.trace.chain(|chain| Traced {
        requests: chain.executed(),
        cuts: chain.next_cut().epoch - 1,
        unproven: (0..=u8::MAX)
            .flat_map(|method| chain.unproven_of(method))
            .collect(),
    });
    let open = |shared: &mut Arc<Shared>| Ok(shared.store.journal_after(0)?);
    let (_, journal) = stop.persist(WHAT, shared.clone(), open).await?;
    let blindings = DigestBlinding::default();
    let mut feeder = Feeder {
        shared: shared.clone(),
        batcher,
        cuts,
        journal,
        epoch,
        seq: 0,
        blindings,
        traced,
    };
    loop {
        match stop
            .unless(store.durable(feeder.journal.position().next()))
            .await?
        {
            Ok(()) => (feeder, ()) = stop.persist(WHAT, feeder, Feeder::step).await?,
            Err(error) if error.is_transient() => {
                stop.unless(tokio::time::sleep(DISK_RETRY)).await?
            }
            Err(error) => return Err(error.into()),
        }
    }
}

impl Feeder {
    /// It can be run again after a failure of the disk.
    fn step(&mut self) -> Result<()> {
        let shared = self.shared.clone();
        shared.metrics.time(Stage::Feed, || {
            for _ in 0..MAX_STEP {
                match self.journal.next_entry()? {
                    Some(store::Entry::Commit(commit)) => self.request(&commit)?,
                    Some(store::Entry::Cut(cut)) => self.cut(&cut)?,
                    None => break,
                }
            }
            shared.replies.spill(self.seq)
        })
    }

    fn request(&mut self, commit: &Commit) -> Result<()> {
        let Journalled {
            signed,
            response,
            executed,
        } = Journalled::of(commit)?;
        let blinding = self.shared.prf.request(self.epoch, &executed);
        self.blindings += blinding;
        self.seq = commit.seq;
        let is_new = commit.seq > self.traced.requests;
        if !is_new && !self.traced.unproven.remove(&commit.seq) {
            return Ok(());
        }
        let (method, _) = (self.shared.machine.schema().method_named(signed.method()))
            .ok_or_else(|| Error::bug(format!("request {} calls no method", commit.seq)))?;
        let (seq, outputs) = (executed.seq, executed.outputs.clone());
        let entry = Executed {
            seq,
            request: signed,
            response,
            outputs,
        };
        let unproven = Unproven {
            executed,
            public: entry.slot(),
            blinding,
        };
        if is_new {
            self.shared.trace.append(Entry::Request(entry))?;
        }
        self.batcher.push(method, self.epoch, unproven);
        Ok(())
    }

    fn cut(&mut self, cut: &store::Cut) -> Result<()> {
        let cut = Cut {
            epoch: cut.number,
            last_seq: cut.seq,
        };
        if cut.epoch > self.traced.cuts {
            self.shared.trace.append(Entry::Cut(cut))?;
        }
        self.batcher.cut(cut.epoch);
        self.epoch = cut.epoch + 1;
        let batches = std::mem::take(&mut self.blindings);
        self.cuts
            .send(Ended { cut, batches })
            .map_err(|_| Error::Stopped)
    }
}
