//! Seeded transactions, held against a plain map and a plain array.

use std::collections::{BTreeMap, BTreeSet};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::on_threads;
use super::stand_in::{Chain, Op, Script, State, WIDTH, commitments, follow, key, number, value};
use crate::rule::{PLANTED, Planted};
use crate::{Block, Breach, Bundle, Outcome, Slot, Snapshot, StateMachine, Transaction, Validator};

const KEYS: u64 = 24;
/// For how many blocks the dictionary grows, and then shrinks.
const PHASE: u64 = 5;

/// The dictionary with no versions, no contexts and no links.
struct Plain {
    map: BTreeMap<u64, u64>,
    /// The key at each position.
    array: Vec<Option<u64>>,
}

impl Plain {
    fn run(&mut self, transaction: &Transaction) -> Outcome {
        let keys = transaction.terms.keys.iter();
        let declared = BTreeMap::from_iter(keys.map(|it| (number(&it.key), it.is_deletable)));
        let mut strays = false;
        let effects = Script.run(transaction.call(), &mut |key| {
            strays |= !declared.contains_key(&number(key));
            self.map.get(&number(key)).copied().map(value)
        });
        for (key, new) in effects.iter().flat_map(|it| &it.writes) {
            strays |= (declared.get(&number(key))).is_none_or(|may| new.is_none() && !may);
        }
        match effects {
            _ if strays => Outcome::Undeclared,
            Err(_) => Outcome::Failed,
            Ok(effects) => {
                for (key, new) in effects.writes {
                    self.write(number(&key), new.map(|it| number(&it)));
                }
                let (response, outputs) = (effects.response, effects.outputs);
                Outcome::Ran { response, outputs }
            }
        }
    }

    fn write(&mut self, key: u64, new: Option<u64>) {
        let place = self.array.iter().position(|it| *it == Some(key));
        match new {
            Some(new) => _ = self.map.insert(key, new),
            None => _ = self.map.remove(&key),
        }
        match (place, new) {
            (None, Some(_)) => self.place(key),
            (Some(place), None) => self.array[place] = None,
            _ => {}
        }
    }

    fn place(&mut self, key: u64) {
        if self.free().is_empty() {
            self.array.extend([None; WIDTH]);
        }
        let lowest = self.free()[0];
        self.array[lowest as usize] = Some(key);
    }

    fn free(&self) -> Vec<u32> {
        let empty = (0..).zip(&self.array).filter(|(_, it)| it.is_none());
        empty.map(|(position, _)| position).collect()
    }

    /// Returns how many keys have moved.
    fn compact(&mut self) -> usize {
        let kept = self.array.len() - self.free().len() / WIDTH * WIDTH;
        let moved = Vec::from_iter(self.array.split_off(kept).into_iter().flatten());
        moved.iter().for_each(|key| self.place(*key));
        moved.len()
    }

    fn state(&self) -> State {
        let slot = |at: u64| Slot {
            key: key(at),
            value: self.map.get(&at).copied().map(value).unwrap_or_default(),
            next: key(self.map.range(at + 1..).next().map_or(0, |(next, _)| *next)),
        };
        self.array.iter().map(|it| it.map(slot)).collect()
    }
}

/// What has occurred in a run.
#[derive(Debug, Default, PartialEq)]
struct Seen {
    /// The ages of the contexts whose slot had changed or moved since.
    stale: BTreeSet<u64>,
    ages: BTreeSet<u64>,
    moves: usize,
    /// For each change in the number of buckets, whether it rose.
    growth: Vec<bool>,
    undeclared: usize,
    failed: usize,
    blocks: Vec<Block>,
}

#[derive(Debug, PartialEq)]
enum Mismatch {
    Refused(Breach),
    Outcome,
    Commitments,
    Free,
    Validator,
    /// The slots that the deltas lead to.
    Archive,
}

fn draw(chain: &Chain, rng: &mut ChaCha8Rng, seen: &mut Seen) -> Bundle {
    let (last, count) = (chain.last(), rng.gen_range(1..=4));
    let is_growing = (last / PHASE).is_multiple_of(2);
    let mut op = || {
        let (at, other) = (rng.gen_range(1..=KEYS), rng.gen_range(1..=KEYS));
        match (rng.gen_range(0..50), is_growing) {
            (0, _) => Op::Reject,
            (1, _) => Op::Fail,
            (2..10, _) => Op::Get(at),
            (10..15, _) => Op::Assign(at, other),
            (15..19, false) | (19.., true) => Op::Put(at, rng.gen_range(1..u64::MAX)),
            _ => Op::Delete(at),
        }
    };
    let mut terms = chain.terms(&Vec::from_iter((0..count).map(|_| op())));
    match rng.gen_range(0..30) {
        0 => _ = terms.keys.pop(),
        1 => terms.keys.iter_mut().for_each(|it| it.is_deletable = false),
        2..6 => terms.keys.iter_mut().for_each(|it| it.is_deletable = true),
        _ => {}
    }
    let oldest = last.saturating_sub(chain.genesis.window());
    let bundle = chain.prove_at(chain.sign(terms), || rng.gen_range(oldest..=last));
    for context in &bundle.contexts {
        let now = chain.states[last as usize].get(context.position as usize);
        let is_stale = now.and_then(Option::as_ref) != Some(&context.slot);
        seen.stale
            .extend(is_stale.then_some(last - context.version));
        seen.ages.insert(last - context.version);
    }
    bundle
}

/// The contexts and the carried buckets are the plain model's. A new validator joins at each block
/// before `joins`, and follows to the end.
fn run(window: u8, blocks: u64, joins: u64) -> Result<Seen, Mismatch> {
    let (mut chain, mut rng) = (Chain::new(window), ChaCha8Rng::seed_from_u64(window.into()));
    let mut plain = Plain {
        map: BTreeMap::new(),
        array: vec![Some(0), None, None, None],
    };
    let (mut seen, mut validators, mut archive) = (Seen::default(), Vec::new(), plain.state());
    let mut has_archive_agreed = true;
    let same = |holds: bool, otherwise| holds.then_some(()).ok_or(otherwise);
    for last in 0..blocks {
        if last < joins {
            let snapshot = Snapshot::from_bytes(&chain.validator.snapshot().to_bytes()).unwrap();
            validators.push(Validator::join(chain.genesis.clone(), snapshot).unwrap());
        }
        let count = rng.gen_range(0..8);
        let bundles = Vec::from_iter((0..count).map(|_| draw(&chain, &mut rng, &mut seen)));
        let before = plain.array.len();
        let outcomes = Vec::from_iter(bundles.iter().map(|it| plain.run(it.transaction())));
        seen.moves += plain.compact();
        (seen.growth).extend((plain.array.len() != before).then_some(plain.array.len() > before));
        seen.undeclared += usize::from(outcomes.contains(&Outcome::Undeclared));
        seen.failed += usize::from(outcomes.contains(&Outcome::Failed));

        let (block, step) = (chain.seal_with(bundles, |_| {})).map_err(Mismatch::Refused)?;
        let (block, state) = (Block::from_bytes(&block.to_bytes()).unwrap(), plain.state());
        let found = block.body().unwrap().transactions.into_iter();
        same(found.map(|it| it.outcome).eq(outcomes), Mismatch::Outcome)?;
        let base = &step.base;
        same(
            base.commitments.0 == commitments(&state),
            Mismatch::Commitments,
        )?;
        same(base.free.0.iter().eq(&plain.free()), Mismatch::Free)?;
        archive = follow(&archive, &step);
        has_archive_agreed &= archive == state;
        chain.validator.advance(step);
        chain.states.push(state);
        assert_eq!(chain.validator.keys(), plain.map.len() as u64);

        for validator in &mut validators {
            let step = validator.validate(&block, &Script);
            validator.advance(step.map_err(Mismatch::Refused)?);
            let agrees = validator.snapshot() == chain.validator.snapshot();
            same(agrees, Mismatch::Validator)?;
        }
        seen.blocks.push(block);
    }
    same(has_archive_agreed, Mismatch::Archive)?;
    Ok(seen)
}

#[test]
fn sequencer_and_validator_agree_with_the_plain_model_for_contexts_of_every_age() {
    for window in [1, 2, 3, 10] {
        let seen = on_threads(1, || run(window, 80, 1)).unwrap();
        assert_eq!(seen.ages, (0..=window.into()).collect());
        assert_eq!(seen.stale, (1..=window.into()).collect());
        let turns = seen.growth.chunk_by(|a, b| a == b).count();
        assert!(turns >= 10 && seen.moves >= 10, "{turns}, {}", seen.moves);
        assert!(seen.undeclared > 0 && seen.failed > 0);
    }
}

#[test]
fn several_threads_make_and_accept_the_same_blocks_as_one() {
    for window in [1, 4] {
        let [one, several] = [1, 4].map(|it| on_threads(it, || run(window, 30, 1)).unwrap());
        assert!(one == several);
    }
}

#[test]
fn a_validator_that_joins_at_any_block_agrees_from_then_on() {
    for window in [1, 3] {
        let seen = on_threads(1, || run(window, 16, 16)).unwrap();
        assert!(seen.moves > 0 && seen.stale.contains(&window.into()));
    }
}

#[test]
fn the_model_finds_each_planted_fault_by_a_wrong_read_or_commitment() {
    use Planted::{EarlyEviction, NoOverlay, UnrecordedMove};
    for fault in [EarlyEviction, UnrecordedMove, NoOverlay] {
        for window in [1, 3] {
            let found = on_threads(1, || {
                PLANTED.set(Some(fault));
                run(window, 80, 1).err()
            });
            let is_caught = match &found {
                // Slots that were deleted in the block come back, and find no room.
                Some(Mismatch::Refused(_)) => fault == NoOverlay,
                other => matches!(other, Some(Mismatch::Outcome | Mismatch::Commitments)),
            };
            assert!(is_caught, "{fault:?} in a window of {window}: {found:?}");
        }
    }
}
