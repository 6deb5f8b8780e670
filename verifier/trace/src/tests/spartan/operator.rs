//! An operator in small steps, from which lies are put together. It keeps each bag as a plain list.
//!
//! Its program has one method, `swap(key, value)`, which answers the old value. Zero deletes.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use ark_ff::UniformRand;
use rand::rngs::OsRng;
use sumac_circuits::internal::Machine;
use sumac_circuits::internal::spartan::Synthesizer;
use sumac_circuits::{Cx, Program, Table, Var, method};
use sumac_primitives::spartan::{
    Bag, Form, Inputs, Instance, Job, Part, Point, R1cs, SPLITS, Seed, Split, Statement,
    request_inputs, request_moves, scan_wires,
};
use sumac_primitives::{
    Access, ExecutedRequest, Fr, Key, Layout, OldRecord, Response, Seq, Suite, field_to_bytes,
};
use sumac_spartan::{Witness, commit, commit_scalar};

use crate::internal::spartan::{Argument, RequestPoints, Seal, Vectors};
use crate::internal::{Chain, Entry, Executed, NetBlinding};
use crate::tests::stand_in::{CALLER, GOVERNOR, OPERATOR, key};
use crate::{Genesis, Hash, Release, SignedRequest, TraceError, Verdict, Verifier};

const CELLS: Table<u8, u8> = Table::sparse(1);
pub(super) const SWAP: Part = Part::Method(0);

#[method]
fn swap(cx: &Cx, key: Var<u8>, value: Var<u8>) -> Var<u8> {
    let old = cx.get(CELLS, key);
    cx.put(CELLS, key, value);
    old
}

static PROGRAM: LazyLock<(Machine, Synthesizer)> = LazyLock::new(|| {
    let machine = Machine::new(&Program::new("toy").method::<swap>(), Suite::Mimc).unwrap();
    let synthesizer = Synthesizer::new(&machine).unwrap();
    (machine, synthesizer)
});

fn layout() -> &'static Layout {
    &PROGRAM.0.schema().layout
}

/// A key with its table's tag.
pub(super) fn tagged(key: u8) -> u64 {
    256 + u64::from(key)
}

/// A key, its value or 0 if it is absent, and its `seq`.
pub(super) type Record = (u8, u8, u64);
/// `lo`, `hi` and the stamp.
pub(super) type Gap = [u64; 3];
/// A row that a release lists.
pub(super) type Row = (Part, usize);
type Opening = (Vec<Fr>, Fr);

/// All of a record's head below its key.
fn head((_, value, seq): Record) -> u64 {
    seq + (u64::from(value != 0) << Seq::BITS) + (u64::from(value) << Layout::VALUE_SHIFT)
}

pub(super) fn entry(record: Record) -> Vec<Fr> {
    layout().blocks(tagged(record.0).into(), None, head(record).into())
}

fn blind(vector: Vec<Fr>) -> Opening {
    (vector, Fr::rand(&mut OsRng))
}

fn point((vector, blinding): &Opening) -> Point {
    commit(vector, *blinding).into()
}

/// An instance that awaits its proof. A scan has no inputs but its pages.
#[derive(Clone)]
struct Pending {
    part: Part,
    public: Vec<Fr>,
    early: Vec<Opening>,
    inputs: Option<Inputs>,
}

#[derive(Clone)]
pub(super) struct Operator {
    pub(super) chain: Chain,
    pub(super) trace: Vec<u8>,
    pub(super) records: Vec<Record>,
    pub(super) gaps: Vec<Gap>,
    /// An entry of the records that is no record.
    pub(super) junk: Option<Fr>,
    /// The listed rows that its witnesses have broken.
    pub(super) broken: BTreeSet<Row>,
    /// What its proofs take the challenges from.
    pub(super) seed: Seed,
    pending: Vec<Pending>,
    /// Each bag's one page, at the last close.
    pages: [Option<Opening>; 2],
    time: u64,
    net: Fr,
}

impl Operator {
    /// A new service, whose release lacks the rows `without`.
    pub(super) fn new(without: &[Row]) -> Self {
        let (schema, mut circuits) = (PROGRAM.0.schema(), PROGRAM.1.circuits().clone());
        for (part, row) in without {
            let place = [SWAP, Part::Open, Part::Drop]
                .iter()
                .position(|p| p == part);
            circuits.list[place.unwrap()].rows[*row] = Default::default();
        }
        let release = Release::spartan(schema.clone(), Suite::Mimc, circuits).unwrap();
        let [operator, governor] = [OPERATOR, GOVERNOR].map(|seed| key(seed).public_key());
        let genesis = Genesis::new(release, Vec::new(), operator, governor, [0; 32]).unwrap();
        Self {
            trace: Entry::Genesis(genesis.clone()).to_bytes(),
            chain: Chain::new(genesis),
            records: Vec::new(),
            gaps: vec![[0, 1 << layout().key_bits, 0]],
            junk: None,
            broken: BTreeSet::new(),
            seed: Seed([0; 32]),
            pending: Vec::new(),
            pages: [None, Some((Bag::first_gap(layout()).into(), 0.into()))],
            time: 0,
            net: 0.into(),
        }
    }

    pub(super) fn with_two_records(mut self) -> Self {
        assert_eq!([self.swap(9, 7), self.swap(20, 3)], [0, 0]);
        self.audit();
        self
    }

    pub(super) fn verify(&self) -> Result<Verdict, TraceError> {
        Verifier::new(&self.trace[..], self.chain.service()).run()
    }

    pub(super) fn push(&mut self, entry: &Entry) {
        self.trace.extend(self.chain.append(entry).unwrap());
    }

    pub(super) fn record(&self, key: u8) -> Option<Record> {
        self.records.iter().copied().find(|record| record.0 == key)
    }

    pub(super) fn entries(&self, bag: Bag) -> Vec<Fr> {
        match bag {
            Bag::Records => (self.records.iter().flat_map(|r| entry(*r)))
                .chain(self.junk)
                .collect(),
            Bag::Gaps => self.gaps.iter().flatten().map(|x| Fr::from(*x)).collect(),
        }
    }

    /// The count of the next open or drop.
    pub(super) fn now(&self) -> u64 {
        self.time + 1
    }

    pub(super) fn swap(&mut self, key: u8, value: u8) -> u8 {
        if self.record(key).is_none() {
            self.open(key, None);
        }
        self.swap_from(self.record(key).unwrap(), value, |_| {})
    }

    /// A request that reads `old`. `signed` may change the packed arguments that its caller signs.
    pub(super) fn swap_from(&mut self, old: Record, value: u8, signed: fn(&mut Vec<Fr>)) -> u8 {
        let (seq, caller) = (Seq::new(self.chain.executed() + 1).unwrap(), key(CALLER));
        let stored = |value: u8| (value != 0).then(|| layout().value(&[8], &[value.into()]));
        let request = ExecutedRequest {
            seq,
            caller: caller.public_key().address(),
            blinding: Fr::from(0).into(),
            args: vec![old.0.into(), value.into()],
            hints: Vec::new(),
            response: Response::Accepted(vec![old.1.into()]),
            outputs: Vec::new(),
            accesses: vec![Access {
                key: Key::from_field(tagged(old.0).into()).unwrap(),
                old: Seq::new(old.2).map(|seq| OldRecord {
                    value: stored(old.1),
                    seq,
                }),
                new: stored(value),
            }],
        };
        let method = &PROGRAM.0.schema().methods[0];
        let mut arguments = method.pack_request(&request.args).unwrap();
        signed(&mut arguments);
        let response = method.pack_response(&request.response).unwrap();
        let early = [arguments, response, request_moves(layout(), &request, &[0])].map(blind);
        let [asked, response, moves] = early.each_ref().map(point);
        let service = self.chain.service();
        self.push(&Entry::Request(Executed {
            seq,
            request: SignedRequest::sign(&caller, service, "swap", asked.commitment(), 1000),
            response: response.commitment(),
            outputs: Vec::new(),
            points: Some(RequestPoints {
                request: asked,
                response,
                moves,
            }),
        }));
        self.pending.push(Pending {
            part: SWAP,
            public: request_inputs(seq, request.caller, &[], &[]),
            early: early.into(),
            inputs: Some(Inputs::Requests {
                params: Vec::new(),
                requests: vec![request],
            }),
        });
        exchange(&mut self.records, &[old], &[(old.0, value, seq.get())]);
        old.1
    }

    /// Opens `key` in `gap`, or else in the one that holds it.
    pub(super) fn open(&mut self, key: u8, gap: Option<Gap>) {
        let (at, now) = (tagged(key), self.now());
        let holding = self
            .gaps
            .iter()
            .find(|[lo, hi, _]| (lo + 1..*hi).contains(&at));
        let gap @ [lo, hi, stamp] = gap.or(holding.copied()).unwrap();
        exchange(&mut self.gaps, &[gap], &[[lo, at, now], [at, hi, now]]);
        self.records.push((key, 0, 0));
        self.split(Part::Open, Some([lo, at, hi, stamp, now, now, 0]));
    }

    /// Drops `record`, or else the key's own, and joins the latest gaps on either side of it.
    pub(super) fn drop(&mut self, key: u8, record: Option<Record>) {
        let (at, now, record) = (
            tagged(key),
            self.now(),
            record.or(self.record(key)).unwrap(),
        );
        let [left, right] =
            [1, 0].map(|end| *self.gaps.iter().rfind(|gap| gap[end] == at).unwrap());
        exchange(&mut self.gaps, &[left, right], &[[left[0], right[1], now]]);
        exchange(&mut self.records, &[record], &[]);
        let split = [left[0], at, right[1], now, left[2], right[2], head(record)];
        self.split(Part::Drop, Some(split));
    }

    /// An open or a drop with no slot in use.
    pub(super) fn pad(&mut self, part: Part) {
        self.split(part, None);
    }

    fn split(&mut self, part: Part, split: Option<[u64; 7]>) {
        let splits = Vec::from_iter(split.map(|split| {
            let [lo, key, hi, stamps @ .., seq] = split.map(Fr::from);
            Split {
                lo,
                key,
                hi,
                stamps,
                seq,
            }
        }));
        self.pending.push(Pending {
            part,
            public: vec![self.now().into()],
            early: vec![blind(Split::moves(layout(), &splits))],
            inputs: Some(Inputs::Splits(splits)),
        });
        self.time += SPLITS as u64;
    }

    pub(super) fn cut(&mut self) {
        self.push(&Entry::Cut(self.chain.next_cut()));
    }

    /// Appends the opens and drops, in the order in which they were made.
    pub(super) fn commit_splits(&mut self) {
        for Pending { part, early, .. } in self.pending.clone() {
            if let Part::Open | Part::Drop = part {
                let points = vec![point(&early[0])];
                self.push(&Entry::Vectors(Vectors { part, points }));
            }
        }
    }

    /// Appends a bag's page, unless the bag is empty.
    pub(super) fn commit_page(&mut self, bag: Bag) {
        let (part, entries) = (Part::Scan(bag), self.entries(bag));
        let new = (!entries.is_empty()).then(|| blind(entries));
        if let Some(new) = &new {
            let points = vec![point(new)];
            self.push(&Entry::Vectors(Vectors { part, points }));
        }
        let sides = [
            std::mem::replace(&mut self.pages[bag as usize], new.clone()),
            new,
        ];
        if sides.iter().any(Option::is_some) {
            self.pending.push(Pending {
                part,
                public: Vec::new(),
                early: sides.map(Option::unwrap_or_default).into(),
                inputs: None,
            });
        }
    }

    /// The cut and all the early vectors.
    pub(super) fn commit(&mut self) {
        self.cut();
        self.commit_splits();
        Bag::ALL.into_iter().for_each(|bag| self.commit_page(bag));
    }

    pub(super) fn seal(&mut self) {
        self.seal_at(self.chain.head());
    }

    pub(super) fn seal_at(&mut self, head: Hash) {
        self.push(&Entry::Seal(Seal { head }));
        self.seed = Seed(head.to_bytes());
    }

    /// Forgets the instances of a part that have no proof yet.
    pub(super) fn skip(&mut self, part: Part) {
        self.pending.retain(|pending| pending.part != part);
    }

    /// The proof of all those instances, for the next entry.
    pub(super) fn draft(&mut self, part: Part) -> Argument {
        let pending = Vec::from_iter(self.pending.extract_if(.., |pending| pending.part == part));
        let instance = |pending: &Pending| Instance {
            public: pending.public.clone(),
            early: pending.early.iter().map(point).collect(),
        };
        let release = self.chain.charter().release().clone();
        let circuits = release.spartan_circuits().unwrap();
        let r1cs = circuits.r1cs(release.schema(), part, self.seed).unwrap();
        let mut stated = Statement {
            service: self.chain.service().to_bytes(),
            release: release.hash().to_bytes(),
            seed: self.seed,
            part,
            instances: Vec::new(),
            total: Point::IDENTITY,
        };
        let (mut witnesses, mut output) = (Vec::new(), Fr::from(0));
        for pending in pending {
            let (mut vectors, blindings): (Vec<_>, _) = pending.early.iter().cloned().unzip();
            vectors
                .iter_mut()
                .for_each(|vector: &mut Vec<Fr>| vector.truncate(r1cs.length));
            let instances = vec![instance(&pending)];
            vectors.extend(late(
                Statement {
                    instances,
                    ..stated.clone()
                },
                &pending,
            ));
            let value = |form: &Form| R1cs::evaluate(form, &pending.public, &vectors);
            let rows = r1cs.rows.iter().enumerate();
            let broken = rows.filter(|(_, [a, b, c])| value(a) * value(b) != value(c));
            self.broken.extend(broken.map(|(row, _)| (part, row)));
            output += value(&r1cs.output);
            stated.instances.push(instance(&pending));
            witnesses.push(Witness { vectors, blindings });
        }
        let blinding = Fr::rand(&mut OsRng);
        self.net += blinding;
        let statement = sumac_spartan_verifier::Statement {
            context: &stated.context(),
            r1cs: &r1cs,
            instances: &stated.instances,
            total: commit_scalar(output, blinding).into(),
        };
        Argument {
            part,
            count: witnesses.len() as u16,
            total: statement.total,
            proof: sumac_spartan::prove(statement, &witnesses, blinding, &mut OsRng),
        }
    }

    pub(super) fn prove_all(&mut self) {
        for part in BTreeSet::from_iter(self.pending.iter().map(|pending| pending.part)) {
            let argument = self.draft(part);
            self.push(&Entry::Argument(argument));
        }
    }

    pub(super) fn close(&mut self) {
        let blinding = NetBlinding(field_to_bytes(std::mem::take(&mut self.net)));
        let close = self.chain.sign_close(&key(OPERATOR), blinding).unwrap();
        self.push(&Entry::Close(close));
    }

    /// All that is left of an epoch whose early vectors are in the trace.
    pub(super) fn finish(&mut self) {
        self.seal();
        self.prove_all();
        self.close();
    }

    pub(super) fn audit(&mut self) {
        self.commit();
        self.finish();
    }
}

/// The late vectors of the one instance of `statement`.
fn late(statement: Statement, pending: &Pending) -> Vec<Vec<Fr>> {
    let Some(inputs) = pending.inputs.clone() else {
        let (Part::Scan(bag), [(old, _), (new, _)]) = (pending.part, &pending.early[..]) else {
            unreachable!("only a scan has no inputs");
        };
        return vec![scan_wires(layout(), bag, statement.seed, old, new).0];
    };
    let (blindings, total_blinding) = Default::default();
    let job = Job {
        statement,
        inputs,
        blindings,
        total_blinding,
    };
    let mut vectors = PROGRAM.1.vectors(&PROGRAM.0, &job, 0).unwrap();
    vectors.split_off(pending.early.len())
}

/// Adds `produced` to a bag, and takes out those of `consumed` that it has.
pub(super) fn exchange<T: Copy + PartialEq>(bag: &mut Vec<T>, consumed: &[T], produced: &[T]) {
    bag.extend(produced);
    for entry in consumed {
        if let Some(place) = bag.iter().position(|other| other == entry) {
            bag.remove(place);
        }
    }
}
