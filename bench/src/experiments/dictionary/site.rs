//! A dictionary's folder, with its archive, and a sequencer that makes real blocks for it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use sumac_dictionary::{
    Block, Bundle, Declared, Genesis, Outcome, Program, Snapshot, StateMachine, Terms, Transaction,
    Validator,
};
use sumac_dictionary_server::{Archive, InitOptions};
use sumac_kvstore::Disk;
use sumac_primitives::{Fr, Response};
use sumac_trace::SigningKey;
use sumac_trace::internal::wire::encode;

use super::mirror::Mirror;
use super::trapdoor::Trapdoor;
use crate::experiments::workloads;
use crate::harness::Bench;
use crate::measure;

/// A transaction, before it is signed.
pub(super) struct Request<'a> {
    pub(super) caller: &'a SigningKey,
    pub(super) method: u8,
    pub(super) args: Vec<Fr>,
    pub(super) keys: Vec<Declared>,
}

/// Blocks that follow each other, and what making them has shown.
pub(super) struct Chain {
    pub(super) genesis: Arc<Genesis>,
    /// A validator's state before the first.
    pub(super) start: Snapshot,
    pub(super) blocks: Vec<Vec<u8>>,
    /// Their transactions, each with the values that its keys had at the start.
    pub(super) transactions: Vec<(Transaction, Vec<Option<Vec<u8>>>)>,
    /// The bytes of all contexts.
    pub(super) context_bytes: usize,
    /// The bytes of a validator's window after the last.
    pub(super) window_bytes: usize,
    /// How many buckets compaction has removed.
    pub(super) removed: usize,
    /// The seconds that the archive took to append them.
    pub(super) appending: f64,
}

pub(super) struct Site<'a> {
    pub(super) rng: ChaCha8Rng,
    pub(super) root: PathBuf,
    pub(super) archive: Archive,
    pub(super) validator: Validator,
    pub(super) mirror: Mirror<'a>,
    machine: &'a dyn StateMachine,
    key: SigningKey,
}

impl<'a> Site<'a> {
    /// An empty dictionary, whose genesis names `program` and whose blocks `machine` runs.
    pub(super) fn new(
        bench: &Bench,
        trapdoor: &'a Trapdoor,
        program: &Program,
        machine: &'a dyn StateMachine,
    ) -> Result<Self> {
        let root = bench.scratch("dictionary");
        let options = InitOptions {
            setup: trapdoor.setup().clone(),
            window: Genesis::WINDOW,
            binding: None,
        };
        let folder = sumac_dictionary_server::init(&Disk::real(), &root, program.clone(), options)?;
        let (archive, validator) = folder.archive()?;
        Ok(Self {
            rng: workloads::seeded(),
            mirror: Mirror::new(trapdoor, &validator),
            key: folder.key()?,
            root,
            archive,
            validator,
            machine,
        })
    }

    /// Signs requests for the block that comes `later` blocks after the next.
    pub(super) fn sign(&self, requests: Vec<Request<'_>>, later: usize) -> Vec<Transaction> {
        let id = self.validator.genesis().id();
        let expiry = self.validator.head().number() + 1 + later as u64;
        let sign = |(place, request): (usize, Request<'_>)| {
            let terms = Terms {
                method: request.method,
                args: request.args,
                keys: request.keys,
                nonce: (place as u128).to_le_bytes(),
                expiry,
                after: None,
            };
            Transaction::sign(terms, id, request.caller)
        };
        requests.into_par_iter().enumerate().map(sign).collect()
    }

    /// Makes the next block, and gives it with the seconds that the archive took to append it.
    pub(super) fn add(&mut self, bundles: Vec<Bundle>) -> Result<(Block, f64)> {
        let mut draft = self.validator.draft(self.machine);
        let runs = draft.foresee(&Vec::from_iter(&bundles));
        for (bundle, run) in bundles.into_iter().zip(runs) {
            draft.push(bundle, run)?;
        }
        let removed = self.archive.contents(draft.removed())?;
        let (block, step) = draft.seal(removed, &self.key)?;
        let (added, spent) =
            measure::timed(|| self.archive.append(&block, &step.base, &step.delta));
        added?;
        self.validator.advance(step);
        self.mirror.follow(&self.validator);
        Ok((block, spent.wall))
    }

    /// Makes a block of each list, of which there are no more than the window has. A transaction's
    /// contexts are of any version from now until its block, each as likely as another.
    pub(super) fn extend(&mut self, lists: Vec<Vec<Request<'_>>>) -> Result<Chain> {
        let mut chain = Chain {
            genesis: self.validator.genesis().clone(),
            start: self.validator.snapshot(),
            blocks: Vec::new(),
            transactions: Vec::new(),
            context_bytes: 0,
            window_bytes: 0,
            removed: 0,
            appending: 0.0,
        };
        // For each version the transactions that get contexts of it, and for each block its bundles.
        let (mut proven, mut bundles) =
            (vec![Vec::new(); lists.len()], vec![Vec::new(); lists.len()]);
        for (block, requests) in lists.into_iter().enumerate() {
            for transaction in self.sign(requests, block) {
                proven[self.rng.gen_range(0..=block)].push((block, transaction));
            }
        }
        let start = |(_, transaction): &(usize, Transaction)| {
            let values = transaction
                .terms
                .keys
                .iter()
                .map(|it| self.mirror.value(&it.key));
            (transaction.clone(), values.collect())
        };
        chain.transactions = proven.iter().flatten().map(start).collect();

        for (next, transactions) in proven.into_iter().enumerate() {
            let mirror = &self.mirror;
            let made = transactions.into_par_iter().map(|(block, transaction)| {
                Ok((block, Bundle::new(transaction, |ask| mirror.context(ask))?))
            });
            for (block, bundle) in made.collect::<Result<Vec<_>>>()? {
                bundles[block].push(bundle);
            }
            let (block, appending) = self.add(std::mem::take(&mut bundles[next]))?;
            chain.push(&block, appending)?;
        }
        let Snapshot { window, .. } = self.validator.snapshot();
        let sizes = window
            .iter()
            .map(|(header, delta)| encode(header).len() + encode(delta).len());
        chain.window_bytes = sizes.sum();
        self.archive.prune()?;
        Ok(chain)
    }
}

impl Chain {
    fn push(&mut self, block: &Block, appending: f64) -> Result<()> {
        let body = block.body()?;
        for executed in &body.transactions {
            let (bundle, outcome) = (&executed.bundle, &executed.outcome);
            ensure!(
                matches!(
                    outcome,
                    Outcome::Ran {
                        response: Response::Accepted(_),
                        ..
                    }
                ),
                "a transaction has come to {outcome:?}"
            );
            self.context_bytes += bundle.to_bytes().len() - bundle.transaction().to_bytes().len();
        }
        self.removed += body.buckets.len();
        self.appending += appending;
        self.blocks.push(block.to_bytes());
        Ok(())
    }

    /// A total over its transactions, for each.
    pub(super) fn each(&self, total: f64) -> f64 {
        total / self.transactions.len() as f64
    }
}
