//! Running a block. The sequencer and every validator do it with this same code, and nothing of the
//! validator changes until the block is whole.

mod overlay;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rayon::prelude::*;
use sumac_trace::SigningKey;
use sumac_trace::internal::TransactionId;
use sumac_trace::internal::wire::encode;

use self::overlay::Overlay;
use crate::block::{Block, Body, Bucket, Executed, MAX_BLOCK_KEYS, MAX_BODY_BYTES, body_hash};
use crate::delta::{Commitments, Delta, Free, Included};
use crate::header::{Header, SignedHeader};
use crate::machine::{Outcome, StateMachine};
use crate::receipt::Receipts;
use crate::rule::{Breach, Rule};
use crate::slot::{Ask, Key};
use crate::snapshot::Base;
use crate::transaction::Bundle;
use crate::validator::Validator;

/// The bytes of transactions at which a block closes. The rest is for its compaction.
const FULL_BYTES: usize = MAX_BODY_BYTES / 3 * 2;

/// The next block, while its transactions run.
pub struct Draft<'a> {
    validator: &'a Validator,
    machine: &'a dyn StateMachine,
    slots: Overlay<'a>,
    outcomes: Vec<(TransactionId, Outcome)>,
    /// The same transactions, and whether each has run.
    included: HashMap<TransactionId, bool>,
    keys: usize,
    /// The body, where it is being made and not checked.
    body: Body,
    bytes: usize,
}

/// One run of a transaction's method.
pub struct Run {
    /// The value of each declared key. The run stands wherever these are the same.
    values: Vec<Option<Vec<u8>>>,
    outcome: Outcome,
    writes: BTreeMap<Key, Option<Vec<u8>>>,
}

/// A block that has run, and the state that it leads to.
#[derive(Debug)]
pub struct Step {
    /// The state after it.
    pub base: Base,
    /// What it changed.
    pub delta: Delta,
    /// Its outcomes.
    pub receipts: Receipts,
}

/// A [`Step`] but for the header's signature.
pub(crate) struct Unsigned {
    pub(crate) header: Header,
    commitments: Commitments,
    free: Free,
    delta: Delta,
    receipts: Receipts,
}

impl Unsigned {
    pub(crate) fn with(self, head: SignedHeader) -> Step {
        let base = Base {
            head,
            commitments: self.commitments,
            free: self.free,
        };
        Step {
            base,
            delta: self.delta,
            receipts: self.receipts,
        }
    }
}

impl Validator {
    /// Begins the next block.
    pub fn draft<'a>(&'a self, machine: &'a dyn StateMachine) -> Draft<'a> {
        Draft {
            validator: self,
            machine,
            slots: Overlay::new(self),
            outcomes: Vec::new(),
            included: HashMap::new(),
            keys: 0,
            body: Body::default(),
            bytes: 0,
        }
    }

    /// Moves on to the state of `step`, which must be of the next block.
    pub fn advance(&mut self, Step { base, delta, .. }: Step) {
        (self.window).push(base.head.header, delta, self.genesis.window());
        self.base = base;
    }
}

impl Draft<'_> {
    /// Runs each bundle on the state as it is now, on all cores. [`Self::push`] runs one again only if
    /// another has changed its keys meanwhile.
    pub fn foresee(&self, bundles: &[&Bundle]) -> Vec<Option<Run>> {
        let has_cores = rayon::current_num_threads() > 1;
        let run = |bundle: &&Bundle| has_cores.then(|| self.run(bundle, self.values(bundle)));
        bundles.par_iter().map(run).collect()
    }

    /// Whether `bundle` would fit.
    pub fn has_room(&self, bundle: &Bundle) -> bool {
        self.bytes < FULL_BYTES && self.keys + bundle.weight() <= MAX_BLOCK_KEYS
    }

    /// Whether the block has no transaction yet.
    pub fn is_empty(&self) -> bool {
        self.outcomes.is_empty()
    }

    /// Adds a bundle that has [passed](Validator::screen), with its own run if that was
    /// [foreseen](Self::foresee). After an error the draft is as it was.
    pub fn push(&mut self, bundle: Bundle, foreseen: Option<Run>) -> Result<(), Breach> {
        Rule::Form.require(self.has_room(&bundle), "the block is full")?;
        Rule::Form.require(
            bundle.transaction().terms.are_well_formed(),
            "it has too many arguments or keys, or keys that are zero or do not rise",
        )?;
        let outcome = self.execute(&bundle, foreseen)?.clone();
        let executed = Executed { bundle, outcome };
        self.bytes += encode(&executed).len();
        self.body.transactions.push(executed);
        Ok(())
    }

    pub(crate) fn execute(
        &mut self,
        bundle: &Bundle,
        foreseen: Option<Run>,
    ) -> Result<&Outcome, Breach> {
        let transaction = bundle.transaction();
        let id = transaction.id(self.validator.genesis.id());
        let has_run = |id| {
            let here = self.included.get(id).copied();
            here.or_else(|| self.validator.window.has_run(id))
        };
        Rule::Once.require(has_run(&id).is_none(), "it has been included before")?;
        Rule::Ordered.require(
            (transaction.terms.after.as_ref()).is_none_or(|id| has_run(id) == Some(true)),
            "the transaction that must come before it has not run",
        )?;
        let values = self.values(bundle);
        let foreseen = foreseen.filter(|run| run.values == values);
        let run = foreseen.unwrap_or_else(|| self.run(bundle, values));
        let before = transaction.terms.keys.iter().zip(&run.values);
        let inserts = before.filter(|(declared, value)| {
            value.is_none() && run.writes.get(&declared.key).is_some_and(Option::is_some)
        });
        Rule::Form.require(
            inserts.count() <= self.slots.room(),
            "the dictionary has no room for its keys",
        )?;
        for (key, value) in run.writes {
            self.slots.write(bundle, key, value);
        }
        self.keys += bundle.weight();
        self.included.insert(id, run.outcome.has_run());
        Ok(&self.outcomes.push_mut((id, run.outcome)).1)
    }

    fn values(&self, bundle: &Bundle) -> Vec<Option<Vec<u8>>> {
        let value = |key| {
            let (_, slot) = self.slots.resolve(bundle, &Ask::covering(key))?;
            slot.value_of(&key).map(Vec::from)
        };
        let keys = bundle.transaction().terms.keys.iter();
        keys.map(|declared| value(declared.key)).collect()
    }

    fn run(&self, bundle: &Bundle, values: Vec<Option<Vec<u8>>>) -> Run {
        let (call, keys) = (
            bundle.transaction().call(),
            &bundle.transaction().terms.keys,
        );
        let place = |key: &Key| keys.iter().position(|declared| declared.key == *key);
        let mut is_declared = true;
        let effects = self.machine.run(call, &mut |key| {
            is_declared &= place(key).is_some();
            values[place(key)?].clone()
        });
        let mut writes = effects.iter().flat_map(|it| &it.writes);
        is_declared &= writes.all(|(key, value)| {
            place(key).is_some_and(|at| value.is_some() || keys[at].is_deletable)
        });
        let (outcome, writes) = match effects {
            _ if !Rule::Declared.passes(is_declared) => (Outcome::Undeclared, Vec::new()),
            Ok(effects) if effects.fit() => {
                let (response, outputs) = (effects.response, effects.outputs);
                (Outcome::Ran { response, outputs }, effects.writes)
            }
            _ => (Outcome::Failed, Vec::new()),
        };
        Run {
            values,
            outcome,
            writes: writes.into_iter().collect(),
        }
    }

    /// The buckets whose contents the block must carry, as they were before it.
    pub fn removed(&self) -> Range<u32> {
        self.slots.removed()
    }

    /// Compacts with the contents of the [removed](Self::removed) buckets, and signs the block.
    pub fn seal(mut self, buckets: Vec<Bucket>, key: &SigningKey) -> Result<(Block, Step), Breach> {
        self.body.buckets = buckets;
        let (dictionary, body) = (self.validator.genesis.id(), std::mem::take(&mut self.body));
        let bytes = encode(&body);
        let unsigned = self.finish(&body.buckets, body_hash(&bytes))?;
        let head = unsigned.header.sign(dictionary, key);
        Ok((Block { head, body: bytes }, unsigned.with(head)))
    }

    pub(crate) fn finish(
        mut self,
        buckets: &[Bucket],
        body: sumac_trace::Hash,
    ) -> Result<Unsigned, Breach> {
        self.slots.compact(buckets)?;
        let (commitments, free, mut delta) = self.slots.commit()?;
        let included = self.outcomes.iter().map(|(id, outcome)| Included {
            id: *id,
            has_run: outcome.has_run(),
        });
        delta.included.extend(included);
        let previous = &self.validator.head().header;
        let receipts = Receipts::new(previous.transactions, self.outcomes);
        let header = Header {
            number: previous.number + 1,
            transactions: previous.transactions + delta.included.len() as u64,
            previous: previous.digest(),
            body,
            receipts: receipts.root(),
            commitments: commitments.tree().root(),
            free: free.hash(),
            delta: delta.hash(),
        };
        Ok(Unsigned {
            header,
            commitments,
            free,
            delta,
            receipts,
        })
    }
}
