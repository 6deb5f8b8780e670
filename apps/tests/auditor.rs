//! An operator that lies about its records, with the real circuits and real proofs.
//!
//! Every proof here is valid: a batch cannot know whether the record that it is given was ever
//! written. Only the audit finds out.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_apps::kv;
use sumac_circuits::internal::{Invocation, Machine, Synthesizer};
use sumac_groth16::{Prover, ProvingKey, R1cs, TableBudget};
use sumac_primitives::groth16::{BatchJob, Boundary, CircuitId, DigestBlinding, MapperJob};
use sumac_primitives::{Blinding, Fr, Key, Record, Seq, Suite};
use sumac_trace::internal::groth16::{Batch, Circuit, Mapper, Proof, VerifyingKey};
use sumac_trace::internal::{Chain, Entry, Executed};
use sumac_trace::{
    Genesis, Hash, KeyOrigin, Release, Rule, SignedRequest, SigningKey, TraceError, Verifier,
};

const SUITE: Suite = Suite::Mimc;
const BATCH_SIZE: u16 = 1;
const MAPPER_SIZE: u16 = 3;
const TABLE: u8 = 1;

static MACHINE: LazyLock<Machine> = LazyLock::new(|| Machine::new(&kv::program(), SUITE).unwrap());

static PROVERS: LazyLock<BTreeMap<CircuitId, Prover>> = LazyLock::new(|| {
    let batches = [0, 1].map(|method| CircuitId::Batch {
        method,
        size: BATCH_SIZE,
    });
    let prover = |id| {
        let shape = Synthesizer(&MACHINE).shape(id).unwrap();
        let r1cs = R1cs::new(shape.public_inputs, shape.wires, shape.matrices).unwrap();
        let key = ProvingKey::setup(&r1cs, &mut rand::thread_rng());
        (id, Prover::new(r1cs, key, &TableBudget::new(0)).unwrap())
    };
    batches
        .into_iter()
        .chain([CircuitId::Mapper { size: MAPPER_SIZE }])
        .map(prover)
        .collect()
});

/// An honest first epoch leaves 1 ↦ 10, and drops the absent key 3. Then 1 becomes 20, at seq 3.
static HONEST: LazyLock<Operator> = LazyLock::new(|| {
    let mut operator = Operator::new();
    operator.call("put", &[1, 10]);
    operator.call("get", &[3]);
    operator.audit();
    operator.call("put", &[1, 20]);
    operator
});

fn signing_key() -> SigningKey {
    SigningKey::from_seed(&[1; 32])
}

fn key(key: u64) -> Key {
    MACHINE.schema().layout.key(TABLE, &[64], &[key.into()])
}

fn record(at: u64, value: Option<u64>, seq: u64) -> Record {
    let value = value.map(|value| MACHINE.schema().layout.value(&[64], &[value.into()]));
    Record {
        key: key(at),
        value,
        seq: Seq::new(seq).unwrap(),
    }
}

#[derive(Clone)]
struct Operator {
    chain: Chain,
    trace: Vec<u8>,
    /// The records, which a lie changes behind the trace's back.
    store: BTreeMap<Key, Record>,
    /// The blinding of the last epoch's kept records and of the batches since.
    net: DigestBlinding,
    rng: ChaCha8Rng,
}

impl Operator {
    fn new() -> Self {
        let circuits = PROVERS.iter().map(|(id, prover)| Circuit {
            id: *id,
            r1cs: Hash::from_bytes(prover.r1cs().hash()),
            key: VerifyingKey::new(prover.verifying_key().clone()).unwrap(),
        });
        let release = Release::new(
            MACHINE.schema().clone(),
            SUITE,
            KeyOrigin::OneParty,
            circuits.collect(),
        );
        let public = signing_key().public_key();
        let genesis = Genesis::new(release.unwrap(), Vec::new(), public, public, [0; 32]).unwrap();
        Self {
            trace: Entry::Genesis(genesis.clone()).to_bytes(),
            chain: Chain::new(genesis),
            store: BTreeMap::new(),
            net: DigestBlinding::default(),
            rng: ChaCha8Rng::seed_from_u64(0),
        }
    }

    fn plant(&mut self, record: Record) {
        self.store.insert(record.key, record);
    }

    /// Writes an entry even if the operator's own chain refuses it.
    fn push(&mut self, entry: &Entry) {
        _ = self.chain.append(entry);
        self.trace.extend(entry.to_bytes());
    }

    fn digest_blinding(&mut self) -> DigestBlinding {
        DigestBlinding::from_uniform_bytes(&std::array::from_fn(|_| self.rng.r#gen()))
    }

    fn prove(&mut self, id: CircuitId, witness: &[Fr]) -> Proof {
        Proof::from(&PROVERS[&id].prove(witness, &mut self.rng).unwrap())
    }

    /// Runs and proves one request on the store as it is.
    fn call(&mut self, name: &str, args: &[u64]) {
        let (method, _) = MACHINE.schema().method_named(name).unwrap();
        let args: Vec<_> = args.iter().copied().map(Fr::from).collect();
        let call = Invocation {
            method,
            caller: signing_key().public_key().address(),
            time: 0,
            args: &args,
            params: &[],
        };
        let seq = Seq::new(self.chain.executed() + 1).unwrap();
        let execution = MACHINE.execute(&call, &mut &self.store).unwrap();
        let old_seq = |key: &Key| self.store.get(key).map(|record| record.seq);
        let request = execution.commit(&call, seq, Blinding::from_rng(&mut self.rng), old_seq);
        for access in &request.accesses {
            self.plant(Record {
                key: access.key,
                value: access.new.clone(),
                seq,
            });
        }

        let job = BatchJob {
            method,
            params: Vec::new(),
            requests: vec![request],
            blinding: self.digest_blinding(),
        };
        self.net += job.blinding;
        let statement = job.statement(MACHINE.schema(), SUITE).unwrap();
        let (slot, size) = (&statement.slots[0], BATCH_SIZE);
        let request = SignedRequest::sign(
            &signing_key(),
            self.chain.service(),
            name,
            slot.request,
            100,
        );
        self.push(&Entry::Request(Executed {
            seq,
            request,
            response: slot.response,
            outputs: Vec::new(),
            points: None,
        }));
        let proof = self.prove(
            CircuitId::Batch { method, size },
            &Synthesizer(&MACHINE).batch_witness(size, &job).unwrap(),
        );
        self.push(&Entry::Batch(Batch {
            method,
            size,
            count: 1,
            digest: statement.digest,
            proof,
        }));
    }

    /// Audits the store as it is.
    fn audit(&mut self) {
        self.audit_runs([self.store.values().cloned().collect()]);
        self.store.retain(|_, record| record.value.is_some());
    }

    /// Audits each run of records in a mapper that starts below every key, and reveals the true net
    /// blinding.
    fn audit_runs(&mut self, runs: impl IntoIterator<Item = Vec<Record>>) {
        self.push(&Entry::Cut(self.chain.next_cut()));
        let (mut kept, size) = (DigestBlinding::default(), MAPPER_SIZE);
        for records in runs {
            let [blinding, hi_blinding] = [(); 2].map(|()| Blinding::from_rng(&mut self.rng));
            let [kept_blinding, dropped_blinding] = [(); 2].map(|()| self.digest_blinding());
            let lo = Boundary {
                key: Key::ZERO,
                blinding,
            };
            let job = MapperJob {
                lo,
                records,
                hi_blinding,
                kept_blinding,
                dropped_blinding,
            };
            kept += kept_blinding;
            self.net -= kept_blinding + dropped_blinding;
            let proof = self.prove(
                CircuitId::Mapper { size },
                &Synthesizer(&MACHINE).mapper_witness(size, &job).unwrap(),
            );
            let statement = job.statement(&MACHINE.schema().layout, SUITE);
            self.push(&Entry::Mapper(Mapper {
                size,
                statement,
                proof,
            }));
        }
        let net = std::mem::replace(&mut self.net, kept);
        self.push(&Entry::Close(
            self.chain.sign_close(&signing_key(), net.into()).unwrap(),
        ));
    }

    /// The last audited `seq`, or the first rule that the trace breaks.
    fn verdict(&self) -> Result<u64, Rule> {
        match Verifier::new(&self.trace[..], self.chain.service()).run() {
            Ok(verdict) => Ok(verdict.audited),
            Err(TraceError::Invalid(fault)) => Err(fault.violation.rule()),
            Err(other) => panic!("{other}"),
        }
    }
}

/// Tells a lie that nothing before the audit can notice, and audits the store that it leaves.
#[track_caller]
fn assert_only_the_equation_refuses(lie: impl FnOnce(&mut Operator)) {
    let mut operator = HONEST.clone();
    lie(&mut operator);
    assert_eq!(operator.verdict(), Ok(2));
    operator.audit();
    assert_eq!(operator.verdict(), Err(Rule::AuditEquation));
}

#[test]
fn the_same_operator_passes_while_it_is_honest() {
    let mut operator = HONEST.clone();
    operator.plant(record(1, Some(20), 3));
    operator.call("get", &[1]);
    operator.call("put", &[3, 30]);
    operator.audit();
    assert_eq!(operator.verdict(), Ok(5));
}

#[test]
fn an_invented_value_fails_the_audit() {
    assert_only_the_equation_refuses(|operator| {
        operator.plant(record(1, Some(999), 3));
        operator.call("get", &[1]);
    });
}

#[test]
fn a_stale_read_fails_the_audit_even_if_the_true_record_is_put_back() {
    assert_only_the_equation_refuses(|operator| {
        operator.plant(record(1, Some(10), 1));
        operator.call("get", &[1]);
        operator.plant(record(1, Some(20), 3));
    });
}

#[test]
fn a_false_claim_of_freshness_fails_the_audit_with_either_record_or_both() {
    let mut operator = HONEST.clone();
    operator.store.clear();
    operator.call("get", &[1]);
    let (old, new) = (vec![record(1, Some(20), 3)], vec![record(1, None, 4)]);
    for (runs, rule) in [
        (vec![old.clone()], Rule::AuditEquation),
        (vec![new.clone()], Rule::AuditEquation),
        // These balance the equation, but one key can be in two mappers only if they are not linked.
        (vec![old, new], Rule::MapperLink),
    ] {
        let mut operator = operator.clone();
        operator.audit_runs(runs);
        assert_eq!(operator.verdict(), Err(rule));
    }
}

#[test]
fn a_lost_record_fails_the_audit() {
    assert_only_the_equation_refuses(|operator| operator.store.clear());
}

#[test]
fn a_live_record_dropped_as_absent_fails_the_audit() {
    assert_only_the_equation_refuses(|operator| operator.plant(record(1, None, 3)));
}

#[test]
fn a_record_doubled_under_another_key_fails_the_audit() {
    assert_only_the_equation_refuses(|operator| operator.plant(record(2, Some(20), 3)));
}

#[test]
fn a_record_that_an_earlier_audit_dropped_cannot_be_read_again() {
    assert_only_the_equation_refuses(|operator| {
        operator.plant(record(3, None, 2));
        operator.call("get", &[3]);
    });
}
