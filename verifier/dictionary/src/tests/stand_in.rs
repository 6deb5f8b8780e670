//! A small program, and a dictionary of four-slot buckets with an archive of every version. The archive
//! knows τ, so it makes commitments and proofs without [`Kzg`](crate::Kzg).

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use ark_bn254::{Fr, G1Affine, G1Projective, G2Affine};
use ark_ec::scalar_mul::BatchMulPreprocessing;
use ark_ec::{AffineRepr, CurveGroup, PrimeGroup};
use ark_ff::{Field, PrimeField};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use sumac_primitives::{MethodSchema, Response, Schema, Suite, TableSchema, Type};
use sumac_trace::{Hash, SigningKey};

use crate::block::body_hash;
use crate::{
    Ask, Block, Breach, Bucket, Bundle, Call, Context, Declared, Effects, Genesis, Header, Key,
    Point, Program, Proof, Proofs, Relation, Setup, Slot, Snapshot, StateMachine, Step, Terms,
    Transaction, Validator,
};

pub(super) const WIDTH: usize = 4;
pub(super) const SEQUENCER: u8 = 1;
pub(super) const CALLER: u8 = 2;
pub(super) const STRANGER: u8 = 3;

pub(super) fn signer(seed: u8) -> SigningKey {
    SigningKey::from_seed(&[seed; 32])
}

/// Keys are ordered as their numbers are.
pub(super) fn key(number: u64) -> Key {
    let mut key = [0; 32];
    key[24..].copy_from_slice(&number.to_be_bytes());
    key
}

/// The number of a key, or of a value.
pub(super) fn number(bytes: &[u8]) -> u64 {
    (bytes.last_chunk().copied()).map_or(0, u64::from_be_bytes)
}

pub(super) fn value(number: u64) -> Vec<u8> {
    number.to_be_bytes().into()
}

pub(super) fn tau() -> Fr {
    Fr::from(3).pow([1000])
}

pub(super) fn times_g1(scalars: &[Fr]) -> Vec<G1Affine> {
    static TABLE: LazyLock<BatchMulPreprocessing<G1Projective>> =
        LazyLock::new(|| BatchMulPreprocessing::new(G1Projective::generator(), 4096));
    TABLE.batch_mul(scalars)
}

/// The first powers of `tau` in G1, and `τ·G₂`.
pub(super) fn powers(tau: Fr, width: usize) -> (Vec<G1Affine>, G2Affine) {
    let scalars = Vec::from_iter((0..width as u64).map(|power| tau.pow([power])));
    let in_g2 = G2Affine::generator() * tau;
    (times_g1(&scalars), in_g2.into_affine())
}

pub(super) fn setup() -> Setup {
    static SETUP: LazyLock<Setup> = LazyLock::new(|| {
        let (powers, tau) = powers(tau(), WIDTH);
        Setup::from_powers(&powers, tau).unwrap()
    });
    SETUP.clone()
}

pub(super) fn program() -> Program {
    let methods = vec![MethodSchema::new("run", Vec::new(), Type::Bool)];
    let tables = vec![TableSchema::new(1, Type::Uint(64), Type::Uint(64))];
    Program {
        schema: Schema::new("script", Vec::new(), methods, tables).unwrap(),
        tables: vec!["numbers".into()],
        suite: Suite::Mimc,
        hash: Hash::from_bytes([7; 32]),
        params: Vec::new(),
    }
}

/// One step of a call. Reads see the state before the call, and are published, with 0 for absence.
#[derive(Clone, Copy, Debug)]
pub(super) enum Op {
    Get(u64),
    Put(u64, u64),
    Delete(u64),
    /// Gives the second key the first one's value, or deletes it if there is none.
    Assign(u64, u64),
    /// Reads the key that this one's value names.
    Follow(u64),
    Reject,
    Fail,
}

pub(super) fn args(ops: &[Op]) -> Vec<Fr> {
    let leaves = ops.iter().flat_map(|op| match *op {
        Op::Get(at) => [0, at, 0],
        Op::Put(at, value) => [1, at, value],
        Op::Delete(at) => [2, at, 0],
        Op::Assign(from, to) => [3, from, to],
        Op::Follow(at) => [4, at, 0],
        Op::Reject => [5, 0, 0],
        Op::Fail => [6, 0, 0],
    });
    leaves.map(Fr::from).collect()
}

/// The program that runs [`Op`]s.
pub(super) struct Script;

impl StateMachine for Script {
    fn run(
        &self,
        call: Call<'_>,
        read: &mut dyn FnMut(&Key) -> Option<Vec<u8>>,
    ) -> Result<Effects, String> {
        let (mut response, mut outputs) = (Response::Accepted(Vec::new()), Vec::new());
        let mut writes = BTreeMap::new();
        let mut get = |at| {
            let found = read(&key(at)).map(|bytes| number(&bytes));
            outputs.push(Fr::from(found.unwrap_or(0)));
            found
        };
        for op in call.args.as_chunks::<3>().0 {
            match op.map(|leaf| leaf.into_bigint().0[0]) {
                [0, at, _] => _ = get(at),
                [1, at, new] => _ = writes.insert(key(at), Some(value(new))),
                [2, at, _] => _ = writes.insert(key(at), None),
                [3, from, to] => _ = writes.insert(key(to), get(from).map(value)),
                [4, at, _] => _ = get(at).map(&mut get),
                [5, ..] => response = Response::Rejected(0),
                _ => return Err("the script fails".into()),
            }
        }
        if matches!(response, Response::Rejected(_)) {
            writes.clear();
        }
        Ok(Effects {
            response,
            outputs,
            writes: writes.into_iter().collect(),
        })
    }
}

/// The contents of every position.
pub(super) type State = Vec<Option<Slot>>;

/// A bucket's polynomial at τ.
fn at_tau(bucket: &[Option<Slot>]) -> Fr {
    static BASIS: LazyLock<Vec<Fr>> =
        LazyLock::new(|| domain(WIDTH).evaluate_all_lagrange_coefficients(tau()));
    let terms = bucket.iter().zip(&*BASIS);
    terms.map(|(it, at)| Slot::scalar(it.as_ref()) * at).sum()
}

pub(super) fn domain(width: usize) -> Radix2EvaluationDomain<Fr> {
    Radix2EvaluationDomain::new(width).unwrap()
}

pub(super) fn commitments(state: &State) -> Vec<Point> {
    let scalars = Vec::from_iter(state.chunks(WIDTH).map(at_tau));
    times_g1(&scalars).into_iter().map(Point::from).collect()
}

/// What an archive does with a step.
pub(super) fn follow(state: &State, step: &Step) -> State {
    let mut state = state.clone();
    state.resize(step.base.commitments.0.len() * WIDTH, None);
    for (position, slot) in step.delta.written() {
        match state.get_mut(position as usize) {
            Some(place) => *place = slot.cloned(),
            None => assert_eq!(slot, None, "a removed position is empty"),
        }
    }
    state
}

/// A dictionary, as its sequencer and an archive have it.
pub(super) struct Chain {
    pub(super) genesis: Arc<Genesis>,
    pub(super) validator: Validator,
    /// By version.
    pub(super) states: Vec<State>,
    nonces: AtomicU64,
}

impl Chain {
    pub(super) fn new(window: u8) -> Self {
        let key = signer(SEQUENCER);
        let genesis = Genesis::new(key.public_key(), window, None, program(), setup());
        let genesis = Arc::new(genesis.unwrap());
        let (_, snapshot) = Snapshot::first(&genesis, &key);
        Self {
            validator: Validator::join(genesis.clone(), snapshot).unwrap(),
            genesis,
            states: vec![vec![Some(Slot::default()), None, None, None]],
            nonces: AtomicU64::new(0),
        }
    }

    /// The keys 10, 20, … 60 have the values 1 to 6. They were written in block 1, which has left the
    /// window of two blocks, so only contexts tell of them.
    pub(super) fn settled() -> Self {
        let mut chain = Self::new(2);
        chain.run(&[1, 2, 3, 4, 5, 6].map(|it| Op::Put(10 * it, it)));
        (0..3).for_each(|_| _ = chain.commit(Vec::new()));
        chain
    }

    pub(super) fn last(&self) -> u64 {
        self.validator.head().number()
    }

    pub(super) fn context(&self, version: u64, ask: Ask) -> Context {
        let state = &self.states[version as usize];
        let slots = (0..)
            .zip(state)
            .filter_map(|(at, it)| Some((at, it.as_ref()?)));
        let lower = slots.filter(|(_, slot)| {
            slot.key < ask.key || (slot.key == ask.key && ask.relation == Relation::Covers)
        });
        let (position, slot): (usize, _) = lower.max_by_key(|(_, slot)| slot.key).unwrap();
        let rise = at_tau(&state[position / WIDTH * WIDTH..][..WIDTH]) - Slot::scalar(Some(slot));
        let quotient = rise / (tau() - domain(WIDTH).element(position % WIDTH));
        Context {
            version,
            position: position as u32,
            slot: slot.clone(),
            proof: times_g1(&[quotient])[0].into(),
        }
    }

    /// They declare the keys that `ops` name, and last as long as they can.
    pub(super) fn terms(&self, ops: &[Op]) -> Terms {
        let mut keys = BTreeMap::<u64, bool>::new();
        let named = ops.iter().flat_map(|op| match *op {
            Op::Get(at) | Op::Put(at, _) | Op::Follow(at) => vec![(at, false)],
            Op::Delete(at) => vec![(at, true)],
            Op::Assign(from, to) => vec![(from, false), (to, true)],
            Op::Reject | Op::Fail => Vec::new(),
        });
        named.for_each(|(at, is_deletable)| *keys.entry(at).or_default() |= is_deletable);
        let declare = |(at, is_deletable)| Declared {
            key: key(at),
            is_deletable,
        };
        Terms {
            method: 0,
            args: args(ops),
            keys: keys.into_iter().map(declare).collect(),
            nonce: u128::from(self.nonces.fetch_add(1, Ordering::Relaxed)).to_be_bytes(),
            expiry: self.last() + self.genesis.window(),
            after: None,
        }
    }

    pub(super) fn sign(&self, terms: Terms) -> Transaction {
        Transaction::sign(terms, self.genesis.id(), &signer(CALLER))
    }

    /// With contexts of the versions that `version` picks.
    pub(super) fn prove_at(&self, it: Transaction, mut version: impl FnMut() -> u64) -> Bundle {
        let Ok(bundle) = Bundle::new::<Infallible>(it, |ask| Ok(self.context(version(), ask)));
        bundle
    }

    pub(super) fn prove(&self, transaction: Transaction) -> Bundle {
        self.prove_at(transaction, || self.last())
    }

    pub(super) fn bundle(&self, ops: &[Op]) -> Bundle {
        self.bundle_with(ops, |_| {})
    }

    pub(super) fn bundle_with(&self, ops: &[Op], change: impl FnOnce(&mut Terms)) -> Bundle {
        let mut terms = self.terms(ops);
        change(&mut terms);
        self.prove(self.sign(terms))
    }

    /// The next block, with bundles that nobody has screened and buckets that `change` has had.
    pub(super) fn seal_with(
        &self,
        bundles: Vec<Bundle>,
        change: impl FnOnce(&mut Vec<Bucket>),
    ) -> Result<(Block, Step), Breach> {
        let mut draft = self.validator.draft(&Script);
        let runs = draft.foresee(&Vec::from_iter(&bundles));
        for (bundle, run) in bundles.into_iter().zip(runs) {
            draft.push(bundle, run)?;
        }
        let state = &self.states[self.last() as usize];
        let bucket = |at| Bucket(state[at as usize * WIDTH..][..WIDTH].into());
        let mut buckets = draft.removed().map(bucket).collect();
        change(&mut buckets);
        draft.seal(buckets, &signer(SEQUENCER))
    }

    pub(super) fn seal(&self, bundles: Vec<Bundle>) -> (Block, Step) {
        self.seal_with(bundles, |_| {}).unwrap()
    }

    pub(super) fn commit(&mut self, bundles: Vec<Bundle>) -> Block {
        let (block, step) = self.seal(bundles);
        (self.states).push(follow(&self.states[self.last() as usize], &step));
        self.validator.advance(step);
        block
    }

    /// Commits a block with one transaction.
    pub(super) fn run(&mut self, ops: &[Op]) -> Block {
        self.commit(vec![self.bundle(ops)])
    }

    /// An archive's answer in the last state.
    pub(super) fn proofs(&self, asks: &[Ask]) -> Proofs {
        let commitments = &self.validator.base().commitments;
        let prove = |ask: &Ask| {
            let context = self.context(self.last(), *ask);
            let bucket = context.position / WIDTH as u32;
            Proof::new(*ask, context, bucket, (commitments, &commitments.tree()))
        };
        Proofs {
            head: *self.validator.head(),
            list: asks.iter().map(prove).collect(),
        }
    }

    /// Any bytes as a block, with the sequencer's signature.
    pub(super) fn sign_block(&self, mut header: Header, body: Vec<u8>) -> Block {
        header.body = body_hash(&body);
        let head = header.sign(self.genesis.id(), &signer(SEQUENCER));
        Block { head, body }
    }

    /// Makes the headers fit whatever the snapshot holds, and signs the last.
    pub(super) fn sign_snapshot(&self, mut snapshot: Snapshot) -> Snapshot {
        let mut previous: Option<Header> = None;
        for (header, delta) in &mut snapshot.window {
            header.previous = previous.map_or(header.previous, |it| it.digest());
            header.delta = delta.hash();
            previous = Some(*header);
        }
        let (header, _) = snapshot.window.last_mut().unwrap();
        header.commitments = snapshot.base.commitments.tree().root();
        header.free = snapshot.base.free.hash();
        snapshot.base.head = header.sign(self.genesis.id(), &signer(SEQUENCER));
        snapshot
    }
}
