//! A stand-in operator, also used by the tests of `sumac-verify`.
//!
//! It knows its keys' trapdoor, so it makes a valid Groth16 proof of any public inputs in a
//! millisecond, and a verifier can tell neither from the real thing. `apps/tests/auditor.rs`
//! has the lies that need real circuits.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use ark_bn254::{G1Affine, G2Affine};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{PrimeField, UniformRand};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_primitives::groth16::{
    BatchStatement, BlindedDigest, CircuitId, DigestBlinding, MapperStatement,
};
use sumac_primitives::spartan::{self, Circuits};
use sumac_primitives::{
    Member, MethodSchema, Output, OutputRole, Schema, Slot, Suite, TableSchema, Type,
    field_to_bytes,
};
use sumac_trace::internal::groth16::{Batch, Circuit, Mapper, Proof, VerifyingKey};
use sumac_trace::internal::{Chain, Close, Entry, Executed};
use sumac_trace::{
    Change, Commitment, Fr, Genesis, Hash, KeyOrigin, Receipt, Release, Seq, ServiceId,
    SignedRequest, SigningKey,
};

pub(crate) const TRANSFER: u8 = 0;
pub(crate) const MAPPER: CircuitId = CircuitId::Mapper { size: 4 };
pub(crate) const OPERATOR: u8 = 1;
pub(crate) const GOVERNOR: u8 = 2;
pub(crate) const SUCCESSOR: u8 = 3;
pub(crate) const CALLER: u8 = 4;
const ALPHA: u64 = 2;
const BETA: u64 = 3;

pub(crate) fn key(holder: u8) -> SigningKey {
    SigningKey::from_seed(&[holder; 32])
}

pub(crate) fn method(name: &str, outputs: &[(&str, Type, OutputRole)]) -> MethodSchema {
    let mut method = MethodSchema::new(name, Vec::new(), Type::Bool);
    let output = |(name, ty, role)| Output::new(name, ty, role);
    method.outputs = outputs.iter().cloned().map(output).collect();
    method
}

/// A release before it is checked.
pub(crate) struct Plan {
    pub(crate) schema: Schema,
    pub(crate) suite: Suite,
    pub(crate) origin: KeyOrigin,
    /// The slots of each batch circuit.
    pub(crate) size: u16,
}

impl Plan {
    /// A program with only `transfer`.
    pub(crate) fn plain() -> Self {
        let tables = vec![TableSchema::new(1, Type::Uint(64), Type::Uint(64))];
        let params = vec![Member::new("code", Type::Uint(8))];
        let schema = Schema::new("bank", params, vec![method("transfer", &[])], tables).unwrap();
        Self {
            schema,
            suite: Suite::Mimc,
            origin: KeyOrigin::OneParty,
            size: 2,
        }
    }

    /// A program that also publishes.
    pub(crate) fn payments() -> Self {
        let mut plan = Self::plain();
        let issued = ("issued", Type::Uint(128), OutputRole::Summed);
        plan.schema.methods.extend([
            method("debit", &[("tag", Type::Field, OutputRole::Emitted)]),
            method("credit", &[("tag", Type::Field, OutputRole::Consumed)]),
            method("issue", &[("asset", Type::Code, OutputRole::Plain), issued]),
        ]);
        plan
    }

    /// A program whose `issue` also reads the time.
    pub(crate) fn timed() -> Self {
        let mut plan = Self::payments();
        plan.schema.methods[3].timed = true;
        plan
    }

    pub(crate) fn circuits(&self) -> Vec<Circuit> {
        let methods = 0..self.schema.methods.len() as u8;
        let ids = methods
            .map(|method| CircuitId::Batch {
                method,
                size: self.size,
            })
            .chain([MAPPER]);
        ids.map(|id| {
            let inputs = 0..=id.public_inputs(&self.schema).unwrap();
            let key = ark_groth16::VerifyingKey {
                alpha_g1: times(ALPHA),
                beta_g2: times(BETA),
                gamma_g2: G2Affine::generator(),
                delta_g2: times(delta(id)),
                gamma_abc_g1: inputs.map(|index| times(input_weight(index))).collect(),
            };
            Circuit {
                id,
                r1cs: Hash::from_bytes([0; 32]),
                key: VerifyingKey::new(key).unwrap(),
            }
        })
        .collect()
    }

    pub(crate) fn with(&self, circuits: Vec<Circuit>) -> Release {
        Release::new(self.schema.clone(), self.suite, self.origin, circuits).unwrap()
    }

    pub(crate) fn release(&self) -> Release {
        self.with(self.circuits())
    }
}

/// A Spartan release whose circuits have no rows, which is nothing that a verifier can object to.
pub(crate) fn spartan_without_rows(schema: &Schema, suite: Suite) -> Release {
    let empty = spartan::Circuit {
        accesses: 0,
        wires: 0,
        bits: 0,
        rows: Vec::new(),
    };
    let circuits = Circuits {
        coefficients: Vec::new(),
        list: vec![empty; Circuits::parts(schema).count()],
    };
    Release::spartan(schema.clone(), suite, circuits).unwrap()
}

fn times<P: AffineRepr>(scalar: u64) -> P {
    P::generator().mul_bigint([scalar]).into_affine()
}

fn delta(id: CircuitId) -> u64 {
    match id {
        CircuitId::Mapper { .. } => 4,
        CircuitId::Batch { method, .. } => 5 + u64::from(method),
    }
}

fn input_weight(index: usize) -> u64 {
    (3 + index * index) as u64
}

pub(crate) fn genesis(release: &Release, code: u64) -> Genesis {
    let [operator, governor] = [OPERATOR, GOVERNOR].map(|holder| key(holder).public_key());
    Genesis::new(
        release.clone(),
        vec![code.into()],
        operator,
        governor,
        [0; 32],
    )
    .unwrap()
}

#[derive(Clone)]
pub(crate) struct Operator {
    pub(crate) chain: Chain,
    pub(crate) trace: Vec<u8>,
    pub(crate) key: SigningKey,
    pub(crate) unproven: Vec<VecDeque<Slot>>,
    /// What the open audit's mappers still have to account for, and the running epoch's batches.
    owed: [BlindedDigest; 2],
    kept: BlindedDigest,
    boundary: Commitment,
    rng: ChaCha8Rng,
}

impl Operator {
    pub(crate) fn new(genesis: Genesis) -> Self {
        Self {
            trace: Entry::Genesis(genesis.clone()).to_bytes(),
            chain: Chain::new(genesis),
            key: key(OPERATOR),
            unproven: vec![VecDeque::new(); 8],
            owed: Default::default(),
            kept: BlindedDigest::default(),
            boundary: Commitment::default(),
            rng: ChaCha8Rng::seed_from_u64(0),
        }
    }

    /// A copy that goes on with other requests.
    pub(crate) fn fork(&self) -> Self {
        let mut other = self.clone();
        other.rng.set_stream(self.rng.get_stream() + 1);
        other
    }

    pub(crate) fn service(&self) -> ServiceId {
        self.chain.service()
    }

    /// Appends an entry, and returns its number.
    pub(crate) fn push(&mut self, entry: &Entry) -> u64 {
        self.trace.extend(self.chain.append(entry).unwrap());
        self.chain.end().entry - 1
    }

    pub(crate) fn commitment(&mut self) -> Commitment {
        Commitment::from_bytes(&field_to_bytes(Fr::rand(&mut self.rng))).unwrap()
    }

    pub(crate) fn digest(&mut self) -> BlindedDigest {
        let mut bytes = [0; 64];
        self.rng.fill(&mut bytes);
        DigestBlinding::from_uniform_bytes(&bytes).times_generator()
    }

    /// The next request, not yet in the trace.
    pub(crate) fn draft(&mut self, method: &str, outputs: &[Fr]) -> Executed {
        let seq = Seq::new(self.chain.executed() + 1).unwrap();
        let (request, expiry) = (self.commitment(), seq.get() + 1000);
        let request = SignedRequest::sign(&key(CALLER), self.service(), method, request, expiry);
        Executed {
            seq,
            request,
            response: self.commitment(),
            outputs: outputs.to_vec(),
            points: None,
        }
    }

    /// The next request, a rejected `issue` at `time`, not yet in the trace.
    pub(crate) fn draft_at(
        &mut self,
        time: impl Into<Fr>,
        window: Option<RangeInclusive<u64>>,
    ) -> Executed {
        let mut executed = self.draft("issue", &[0.into(), 0.into(), time.into()]);
        let (commitment, expiry) = (executed.request.commitment(), executed.request.expiry());
        executed.request = SignedRequest::sign_within(
            &key(CALLER),
            self.service(),
            "issue",
            commitment,
            expiry,
            window,
        );
        executed
    }

    pub(crate) fn call_at(&mut self, time: u64) -> Receipt {
        let executed = self.draft_at(time, Some(time..=time));
        self.admit(&executed);
        self.receipt(&executed)
    }

    pub(crate) fn receipt(&self, executed: &Executed) -> Receipt {
        let Executed {
            seq,
            request,
            response,
            outputs,
            ..
        } = executed.clone();
        Receipt::sign(
            &self.key,
            self.service(),
            seq,
            request.id(self.service()),
            response,
            outputs,
        )
    }

    pub(crate) fn admit(&mut self, executed: &Executed) -> u64 {
        let schema = self.chain.charter().release().schema();
        if let Some((method, _)) = schema.method_named(executed.request.method()) {
            self.unproven[usize::from(method)].push_back(executed.slot());
        }
        self.push(&Entry::Request(executed.clone()))
    }

    pub(crate) fn call(&mut self, method: &str, outputs: &[Fr]) -> Receipt {
        let executed = self.draft(method, outputs);
        self.admit(&executed);
        self.receipt(&executed)
    }

    pub(crate) fn transfers(&mut self, count: usize) -> Vec<Receipt> {
        (0..count).map(|_| self.call("transfer", &[])).collect()
    }

    /// Groth16's simulator: `C = (A·B − α·β − Σ xⱼ·Pⱼ·γ) / δ`, in the exponents.
    pub(crate) fn prove(&mut self, id: CircuitId, inputs: &[Fr]) -> Proof {
        let [a, b] = [(); 2].map(|()| self.rng.gen_range(2..1000));
        let inputs = [Fr::from(1)]
            .into_iter()
            .chain(inputs.iter().copied())
            .enumerate();
        let public: Fr = inputs
            .map(|(index, input)| input * Fr::from(input_weight(index)))
            .sum();
        let c = (Fr::from(a * b) - Fr::from(ALPHA * BETA) - public) / Fr::from(delta(id));
        let c = G1Affine::generator()
            .mul_bigint(c.into_bigint())
            .into_affine();
        Proof::from(&ark_groth16::Proof {
            a: times(a),
            b: times(b),
            c,
        })
    }

    fn size(&self) -> u16 {
        self.chain.charter().release().circuits()[0].id.size()
    }

    /// The proof of the next `count` requests of a method, not yet in the trace.
    pub(crate) fn draft_batch(&mut self, method: u8, count: u16) -> Batch {
        let slots: Vec<_> = self.unproven[usize::from(method)]
            .drain(..usize::from(count))
            .collect();
        let (size, digest) = (self.size(), self.digest());
        let is_running = self
            .chain
            .open_cut()
            .is_none_or(|cut| slots[0].seq.get() > cut.last_seq);
        self.owed[usize::from(is_running)] += digest;
        let params = self.chain.charter().genesis().params().to_vec();
        let inputs = BatchStatement {
            slots,
            params,
            digest,
        }
        .public_inputs(size)
        .unwrap();
        let proof = self.prove(CircuitId::Batch { method, size }, &inputs);
        Batch {
            method,
            size,
            count,
            digest,
            proof,
        }
    }

    /// Proves every request up to the open cut, or all of them.
    pub(crate) fn batches(&mut self) {
        let last = self.chain.open_cut().map_or(u64::MAX, |cut| cut.last_seq);
        for method in 0..self.unproven.len() {
            let due = self.unproven[method]
                .iter()
                .filter(|slot| slot.seq.get() <= last)
                .count();
            for run in vec![(); due].chunks(self.size().into()) {
                let batch = self.draft_batch(method as u8, run.len() as u16);
                self.push(&Entry::Batch(batch));
            }
        }
    }

    pub(crate) fn cut(&mut self) -> u64 {
        self.start_audit();
        self.push(&Entry::Cut(self.chain.next_cut()))
    }

    pub(crate) fn start_audit(&mut self) {
        self.owed = [
            std::mem::take(&mut self.kept) + self.owed[1],
            BlindedDigest::default(),
        ];
    }

    /// The next mapper, not yet in the trace. The last one makes the equation hold.
    pub(crate) fn draft_mapper(&mut self, is_last: bool) -> Mapper {
        let (lo, hi, dropped) = (self.boundary, self.commitment(), self.digest());
        let kept = match is_last {
            true => self.owed[0] - dropped - net_blinding().times_generator(),
            false => self.digest(),
        };
        let statement = MapperStatement {
            lo,
            hi,
            kept,
            dropped,
        };
        self.boundary = hi;
        self.count(&statement);
        let proof = self.prove(MAPPER, &statement.public_inputs());
        Mapper {
            size: MAPPER.size(),
            statement,
            proof,
        }
    }

    /// Counts a mapper's records as found.
    pub(crate) fn count(&mut self, mapper: &MapperStatement) {
        self.owed[0] -= mapper.kept + mapper.dropped;
        self.kept += mapper.kept;
    }

    pub(crate) fn mapper(&mut self, is_last: bool) -> u64 {
        let mapper = self.draft_mapper(is_last);
        self.push(&Entry::Mapper(mapper))
    }

    pub(crate) fn draft_close(&self) -> Close {
        self.chain
            .sign_close(&self.key, net_blinding().into())
            .unwrap()
    }

    pub(crate) fn close(&mut self) -> u64 {
        self.push(&Entry::Close(self.draft_close()))
    }

    /// All of an audit but its close.
    pub(crate) fn map(&mut self) {
        if self.chain.open_cut().is_none() {
            self.cut();
        }
        self.batches();
        self.mapper(true);
    }

    pub(crate) fn audit(&mut self) -> u64 {
        self.map();
        self.close()
    }

    pub(crate) fn amend(&mut self, change: Change) -> u64 {
        self.push(&Entry::Amendment(
            self.chain.sign_amendment(&key(GOVERNOR), change),
        ))
    }

    pub(crate) fn hand_over(&mut self) -> u64 {
        self.key = key(SUCCESSOR);
        self.amend(Change::OperatorKey(self.key.public_key()))
    }
}

fn net_blinding() -> DigestBlinding {
    DigestBlinding::from_uniform_bytes(&[9; 64])
}
