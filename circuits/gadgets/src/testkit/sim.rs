//! The simulator.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sumac_primitives::{
    Address, Backend, Blinding, Fr, Key, Record, Response, Seq, Signatures, Suite, hash::Domain,
};

use super::soundness;
use crate::{
    Call, Data, Mistake, Program, Rejection, Table,
    api::{from_leaves, leaves_of},
    backend::{self, Checker},
    machine::{Invocation, Machine},
};

/// Where a simulator's clock starts: the first second of 2026.
const START: u64 = 1_767_225_600;

/// A service in memory, for tests. It needs no keys, but it evaluates every constraint that a real
/// proof would have, so what passes here can be proven.
///
/// Callers are names. Its methods panic on a [`Mistake`], with the program's source line.
pub struct Sim {
    machine: Machine,
    signatures: Signatures,
    params: Vec<Fr>,
    records: BTreeMap<Key, Record>,
    next_seq: Seq,
    time: u64,
    /// The last request's method, and the leaves that it published.
    published: (u8, Vec<Fr>),
    notified: Vec<Address>,
    checker: Box<dyn Checker>,
    rng: ChaCha8Rng,
}

#[track_caller]
fn or_panic<T>(result: Result<T, Mistake>) -> T {
    match result {
        Ok(value) => value,
        Err(mistake) => panic!("{mistake}"),
    }
}

impl Sim {
    /// An empty service with these genesis parameters, or `()` if the program has none.
    #[track_caller]
    pub fn new(program: Program, params: impl Data) -> Self {
        or_panic(Self::try_new(program, params, Suite::default()))
    }

    /// Like [`Self::new`], under a chosen hash suite, and without the panic.
    pub fn try_new(program: Program, params: impl Data, suite: Suite) -> Result<Self, Mistake> {
        Self::try_with_backend(program, params, suite, Backend::default())
    }

    /// Like [`Self::new`], with the circuits and the audit of a chosen backend.
    #[track_caller]
    pub fn with_backend(program: Program, params: impl Data, backend: Backend) -> Self {
        or_panic(Self::try_with_backend(
            program,
            params,
            Suite::default(),
            backend,
        ))
    }

    /// Like [`Self::with_backend`], under a chosen hash suite, and without the panic.
    pub fn try_with_backend(
        program: Program,
        params: impl Data,
        suite: Suite,
        backend: Backend,
    ) -> Result<Self, Mistake> {
        Self::start(&program, leaves_of(&params), suite, backend)
    }

    pub(super) fn start(
        program: &Program,
        params: Vec<Fr>,
        suite: Suite,
        backend: Backend,
    ) -> Result<Self, Mistake> {
        let machine = Machine::new(program, suite)?;
        machine.schema().check_params(&params).map_err(|error| {
            Mistake::new(
                machine.line(),
                format!("these are not the program's parameters: {error}"),
            )
        })?;
        let mut signatures = Signatures::default();
        signatures.enter(machine.schema());
        Ok(Self {
            signatures,
            checker: backend::checker(backend, &machine)?,
            machine,
            params,
            records: BTreeMap::new(),
            next_seq: Seq::FIRST,
            time: START,
            published: (0, Vec::new()),
            notified: Vec::new(),
            rng: ChaCha8Rng::seed_from_u64(0),
        })
    }

    /// The address of a name, in every simulator.
    pub fn address(name: &str) -> Address {
        let bytes: Vec<Fr> = name.bytes().chain([0]).map(Fr::from).collect();
        Address::of_key(&sumac_primitives::field_to_bytes(
            Suite::Mimc.hash(Domain::program(&[]), &bytes),
        ))
    }

    /// What [`Cx::now`](crate::Cx::now) gives. It starts at the first second of 2026, and moves only
    /// when it is set.
    pub fn time(&self) -> u64 {
        self.time
    }

    /// Sets the time, in seconds since 1970.
    ///
    /// # Panics
    /// If that is earlier than before, once a request has run: no service's time goes back.
    #[track_caller]
    pub fn set_time(&mut self, time: u64) {
        let is_new = self.next_seq == Seq::FIRST;
        assert!(is_new || time >= self.time, "time never goes back");
        self.time = time;
    }

    /// Audits, and goes on with the same state under `program`. It fails, and changes nothing else,
    /// where a service would refuse that upgrade.
    #[track_caller]
    pub fn upgrade(&mut self, program: Program) -> Result<(), Mistake> {
        self.audit();
        let next = Machine::new(&program, self.machine.suite())?;
        let (old, new) = (self.machine.schema(), next.schema());
        let mut signatures = self.signatures.clone();
        let obstacles = old.obstacles(new).into_iter().map(|it| it.to_string());
        let changed = signatures.enter(new).into_iter().map(|it| it.refusal());
        if let Some(obstacle) = obstacles.chain(changed).next() {
            return Err(Mistake::new(next.line(), obstacle));
        }
        self.checker.upgrade(&next)?;
        (self.machine, self.signatures, self.published) = (next, signatures, (0, Vec::new()));
        Ok(())
    }

    /// Runs a request, and checks its circuit.
    #[track_caller]
    pub fn call<R: Data>(&mut self, caller: &str, call: Call<R>) -> Result<R, Rejection> {
        or_panic(self.try_call(caller, call))
    }

    /// Like [`Self::call`], without the panic. A mistake changes nothing.
    pub fn try_call<R: Data>(
        &mut self,
        caller: &str,
        call: Call<R>,
    ) -> Result<Result<R, Rejection>, Mistake> {
        let answer = self.send(caller, call.method_name(), call.args())?;
        Ok(answer.map(|leaves| call.result(&leaves)).map_err(Rejection))
    }

    pub(super) fn send(
        &mut self,
        caller: &str,
        method: &str,
        args: &[Fr],
    ) -> Result<crate::api::Answer, Mistake> {
        let blinding = Blinding::from_rng(&mut self.rng);
        let call = self.invocation(caller, method, args)?;
        self.machine.examine(&call, &mut &self.records)?;
        let execution = self.machine.execute(&call, &mut &self.records)?;
        let (cells, notified) = (execution.cells.clone(), execution.notified.clone());
        let request = execution.commit(&call, self.next_seq, blinding, |key| {
            Some(self.records.get(key)?.seq)
        });
        let method = call.method;
        self.checker
            .request(&self.machine, method, &self.params, &request, &cells)?;

        for access in &request.accesses {
            self.records.insert(
                access.key,
                Record {
                    key: access.key,
                    value: access.new.clone(),
                    seq: request.seq,
                },
            );
        }
        self.next_seq = request.seq.next().expect("no test runs 2⁴⁰ requests");
        self.published = (method, request.outputs.clone());
        self.notified = notified;
        let reasons = &self.machine.schema().methods[usize::from(method)].reasons;
        Ok(match &request.response {
            Response::Accepted(leaves) => Ok(leaves.clone()),
            Response::Rejected(reason) => Err(reasons[usize::from(*reason)].clone()),
        })
    }

    fn invocation<'a>(
        &'a self,
        caller: &str,
        method: &str,
        args: &'a [Fr],
    ) -> Result<Invocation<'a>, Mistake> {
        let (method, _) = self.machine.schema().method_named(method).ok_or_else(|| {
            Mistake::new(
                self.machine.line(),
                format!("the program lacks `.method::<{method}>()`"),
            )
        })?;
        Ok(Invocation {
            method,
            caller: Self::address(caller),
            time: self.time,
            args,
            params: &self.params,
        })
    }

    /// Closes an epoch: checks the audit's circuits over every record and its equation,
    /// and drops absent records.
    #[track_caller]
    pub fn audit(&mut self) {
        let records: Vec<Record> = self.records.values().cloned().collect();
        or_panic(self.checker.audit(&self.machine, &records));
        self.records.retain(|_, record| record.value.is_some());
    }

    /// Looks for a second way to satisfy a request, as a dishonest operator would: another value
    /// for a hint, or other values on the wires of an arkworks gadget that change the outcome.
    /// The request is not run.
    ///
    /// This is a search, not a proof. Call it on requests that reach each hint, in states where a
    /// wrong answer is on offer.
    pub fn check_soundness<R: Data>(&self, caller: &str, call: &Call<R>) -> Result<(), Mistake> {
        let call = self.invocation(caller, call.method_name(), call.args())?;
        soundness::check(&self.machine, &call, &self.records)
    }

    /// Every record of a table, by rising key.
    pub fn rows<K: Data, V: Data>(&self, table: Table<K, V>) -> Vec<(K, V)> {
        let (table, layout) = (table.info(), self.machine.schema().layout);
        let packing = layout.packing(&table.value_widths);
        let row = |record: &Record| {
            let value = from_leaves(packing.unpack(record.value.as_ref()?.blocks()));
            Some((
                from_leaves(layout.key_leaves(&table.key_widths, record.key)),
                value,
            ))
        };
        self.records
            .values()
            .filter(|record| layout.tag(record.key) == table.tag)
            .filter_map(row)
            .collect()
    }

    /// The addresses that the last request [notified](crate::Cx::notify), in rising order.
    pub fn notified(&self) -> &[Address] {
        &self.notified
    }

    /// What the last request published under `name`, if its method publishes a `T` there.
    pub fn published<T: Data>(&self, name: &str) -> Option<T> {
        let (method, leaves) = &self.published;
        let mut rest = &leaves[..];
        for output in &self.machine.schema().method(*method).ok()?.outputs {
            let own = rest.split_off(..output.ty.widths().len())?;
            if output.name == name && output.ty == T::describe() {
                return Some(from_leaves(own.iter().copied()));
            }
        }
        None
    }
}
