//! A Sumac program as a dictionary's rule.

use sumac_circuits::internal::spartan::Synthesizer;
use sumac_circuits::internal::{Direction, Invocation, Machine, Store};
use sumac_circuits::{Program, Suite};
use sumac_dictionary::{Call, Effects, Genesis, StateMachine, value_from_bytes, value_to_bytes};
use sumac_primitives::{Fr, Key, Layout, Schema, Value};
use sumac_trace::internal::wire::Label;

use crate::{Error, Result};

/// A program that runs as a service executes it, with no proof.
pub struct Runner {
    machine: Machine,
    described: sumac_dictionary::Program,
}

impl Runner {
    /// Checks that a dictionary can run `program`. It has no parameters until [`Self::with_params`].
    pub fn new(program: &Program, suite: Suite) -> Result<Self> {
        let machine = Machine::new(program, suite).map_err(Error::invalid)?;
        let schema = machine.schema();
        for (number, method) in (0..=u8::MAX).zip(&schema.methods) {
            let cause = match machine.first_hint(number) {
                Some(line) => {
                    format!("takes a hint at {line}, and a validator cannot search the state")
                }
                None if method.timed => "reads `cx.now()`, and a block has no time".to_owned(),
                None => continue,
            };
            return Err(Error::Invalid(format!(
                "a dictionary cannot run `{}`: its method `{}` {cause}; run it as a service",
                schema.name, method.name
            )));
        }
        // Circuits stay the same from one release of Sumac to the next, so their hash does too.
        let circuits = Synthesizer::new(&machine).map_err(Error::invalid)?;
        let hash = Label::DictionaryProgram
            .start()
            .put(circuits.circuits())
            .hash();
        let name =
            |tag: u8| (machine.table_name(tag)).map_or_else(|| tag.to_string(), str::to_owned);
        let described = sumac_dictionary::Program {
            schema: schema.clone(),
            tables: schema.tables.iter().map(|table| name(table.tag)).collect(),
            suite,
            hash,
            params: Vec::new(),
        };
        Ok(Self { machine, described })
    }

    /// The same with the leaves of its parameters.
    #[must_use]
    pub fn with_params(mut self, params: Vec<Fr>) -> Self {
        self.described.params = params;
        self
    }

    /// The one of `programs` that a dictionary runs.
    pub fn among(programs: &[Program], genesis: &Genesis) -> Result<Self> {
        let wanted = genesis.program();
        let name = &wanted.schema.name;
        let named = Vec::from_iter(programs.iter().filter(|program| program.name() == name));
        let mut runners = named
            .iter()
            .filter_map(|it| Self::new(it, wanted.suite).ok());
        let found =
            runners.find(|it| it.described.hash == wanted.hash && *it.schema() == wanted.schema);
        let found = found.map(|runner| runner.with_params(wanted.params.clone()));
        found.ok_or_else(|| {
            let own = if named.is_empty() { "lacks" } else { "has another version of" };
            Error::Invalid(format!(
                "the dictionary runs the program `{name}`, which this binary {own}; use one that is \
                 built from the same source"
            ))
        })
    }

    /// Its schema.
    pub fn schema(&self) -> &Schema {
        self.machine.schema()
    }

    /// What a genesis says of it.
    pub fn describe(&self) -> &sumac_dictionary::Program {
        &self.described
    }
}

impl StateMachine for Runner {
    fn run(
        &self,
        call: Call<'_>,
        read: &mut dyn FnMut(&[u8; 32]) -> Option<Vec<u8>>,
    ) -> Result<Effects, String> {
        let invocation = Invocation {
            method: call.method,
            caller: call.caller,
            time: 0,
            args: call.args,
            params: &self.described.params,
        };
        let layout = &self.schema().layout;
        let execution = self
            .machine
            .execute(&invocation, &mut Reads { layout, read });
        let execution = execution.map_err(|mistake| mistake.to_string())?;
        let changed = execution.touched.iter().filter(|it| it.old != it.new);
        let writes = changed.map(|it| (it.key.to_bytes(), it.new.as_ref().map(value_to_bytes)));
        Ok(Effects {
            writes: writes.collect(),
            response: execution.response,
            outputs: execution.outputs,
        })
    }
}

struct Reads<'a> {
    layout: &'a Layout,
    read: &'a mut dyn FnMut(&[u8; 32]) -> Option<Vec<u8>>,
}

impl Store for Reads<'_> {
    fn get(&mut self, key: &Key) -> Option<Value> {
        value_from_bytes(self.layout, &(self.read)(&key.to_bytes())?)
    }

    /// Only a hint searches, and a runner's program has none.
    fn seek(&mut self, _: std::ops::RangeInclusive<Key>, _: Direction) -> Option<(Key, Value)> {
        None
    }
}
