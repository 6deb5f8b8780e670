//! Runs a demo's script on simulators.

use std::collections::BTreeMap;

use sumac_primitives::{Address, Backend, Fr, Suite};

use crate::{
    Program, Sim, Story, StoryError,
    api::{Answer, Host},
};

struct Rehearsal<'a> {
    program: &'a Program,
    backend: Backend,
    services: BTreeMap<String, Sim>,
    has_called: bool,
}

impl Host for Rehearsal<'_> {
    fn address(&mut self, name: &str) -> Address {
        Sim::address(name)
    }

    fn open(&mut self, service: &str, params: &[Fr]) -> Result<(), StoryError> {
        self.services.insert(
            service.to_owned(),
            Sim::start(
                self.program,
                params.to_vec(),
                Suite::default(),
                self.backend,
            )?,
        );
        Ok(())
    }

    fn say(&mut self, _: &str) {}

    fn wait(&mut self, seconds: u64) {
        let services = self.services.values_mut();
        services.for_each(|sim| sim.set_time(sim.time() + seconds));
    }

    /// A simulator signs nothing, so there is only the order of the story to check.
    fn disclose(&mut self) -> Result<(), StoryError> {
        let has_called = self.has_called.then_some(());
        Ok(has_called.ok_or("the story discloses before its first call")?)
    }

    fn call(
        &mut self,
        service: &str,
        caller: &str,
        method: &str,
        args: &[Fr],
    ) -> Result<Answer, StoryError> {
        let sim = self
            .services
            .get_mut(service)
            .ok_or("the story calls a service that it has not opened")?;
        self.has_called = true;
        Ok(sim.send(caller, method, args)?)
    }
}

impl Sim {
    /// Runs a program's [demo](Program::demo) on simulators, and audits them.
    pub fn rehearse(program: &Program) -> Result<(), StoryError> {
        Self::rehearse_with_backend(program, Backend::default())
    }

    /// Like [`Self::rehearse`], under a chosen backend.
    pub fn rehearse_with_backend(program: &Program, backend: Backend) -> Result<(), StoryError> {
        let script = program.demo_script().ok_or("the program has no demo")?;
        let mut rehearsal = Rehearsal {
            program,
            backend,
            services: BTreeMap::new(),
            has_called: false,
        };
        script(&mut Story::new(&mut rehearsal))?;
        rehearsal.services.values_mut().for_each(Self::audit);
        Ok(())
    }
}
