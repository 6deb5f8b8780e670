//! Builds the parts of a service, and gives each only what it uses.

use std::sync::Arc;

use sumac_proving::{Keys, Prover};
use sumac_server::Listener;
use sumac_trace::Release;
use tokio::sync::{mpsc, watch};

use super::Service;
use crate::admission::{Admission, Gate};
use crate::counters::Counters;
use crate::governor::Governance;
use crate::grpc::{OperatorCalls, PublicCalls};
use crate::inclusion::Inclusions;
use crate::jobs::JobLimit;
use crate::monitor::Monitor;
use crate::pipeline::{Auditor, Audits, Feeder};
use crate::publishing::Publisher;
use crate::reads::{Reads, Room};
use crate::scrub::Scrubber;
use crate::supervisor::Supervisor;
use crate::trace::{self, Trace};
use crate::{Error, Recovered, Result, backend, proving_keys};

impl Recovered {
    /// Starts to listen, and to prove whatever is unproven. `keys` are those of the release in
    /// force, and `prover` proves with them. The service never shuts the prover down.
    pub async fn start(self, keys: &Keys, prover: Arc<dyn Prover>) -> Result<Service> {
        let clock = self.clock()?.map(Arc::new);
        let Self {
            options,
            folder,
            closed,
            ..
        } = self;
        let charter = Arc::new(self.chain.charter().clone());
        check_keys(charter.release(), keys.release())?;
        proving_keys::add_checksum(&folder.disk, &folder.keys(keys.release()), keys.manifest())?;
        let listener = Listener::public(&options.server).await?;
        let address = listener.address();

        // What the parts meet in.
        let mut supervisor = Supervisor::new(folder.sides().nth(1).map(|side| side.root().into()));
        let shutdown = supervisor.shutdown().clone();
        let (store, replies) = (Arc::new(self.store), Arc::new(self.replies));
        let trace = Arc::new(Trace::new(self.trace, self.chain));
        let history = self.history.map(Arc::new);
        let counters = Arc::new(Counters::default());

        // From the journal to the trace.
        let jobs = Arc::new(JobLimit::new(prover));
        let driver = backend::driver(backend::Setup {
            charter: &charter,
            blinding_secret: &self.blinding_secret,
            closed: &closed,
            options: &options,
            machine: keys.machine(),
            store: &store,
            trace: &trace,
            jobs: &jobs,
            counters: &counters,
            shutdown: &shutdown,
        })
        .await?;
        let (cuts, fed_cuts) = mpsc::unbounded_channel();
        let feeder = Feeder {
            charter: charter.clone(),
            signers: self.signers.clone(),
            history: history.clone(),
            driver: driver.clone(),
            store: store.clone(),
            replies: replies.clone(),
            trace: trace.clone(),
            counters: counters.clone(),
            cuts,
        };
        let audits = Arc::new(Audits::new(&closed, store.clone(), shutdown.clone()));
        let auditor = Auditor {
            audits: audits.clone(),
            key: self.signers[&charter.operator()].clone(),
            driver: driver.clone(),
            store: store.clone(),
            replies: replies.clone(),
            history: history.clone(),
            trace: trace.clone(),
            counters: counters.clone(),
        };

        let scrubber = Arc::new(Scrubber {
            folder: folder.clone(),
            charter: charter.clone(),
            trace: trace.clone(),
            key: auditor.key.clone(),
            blinding_secret: self.blinding_secret,
            damaged: watch::Sender::default(),
        });
        scrubber.report(self.damaged);

        // From a client to the journal.
        let gate = Arc::new(Gate::new(&options.limits));
        let admission = Arc::new(Admission {
            charter: charter.clone(),
            machine: keys.machine().clone(),
            signers: self.signers,
            clock: clock.clone(),
            gate: gate.clone(),
            store: store.clone(),
            replies,
            trace: trace.watch(),
            counters: counters.clone(),
            shutdown: shutdown.clone(),
        });

        // What takes no `seq`.
        let inclusions = Arc::new(Inclusions::new(&folder, charter.service(), trace.clone()));
        let reads = Arc::new(Reads {
            charter: charter.clone(),
            machine: keys.machine().clone(),
            key: auditor.key.clone(),
            store: store.clone(),
            clock: clock.clone(),
            history: history.clone(),
            inclusions: inclusions.clone(),
            counters: counters.clone(),
            shutdown: shutdown.clone(),
            room: Room::new(&options.limits),
        });
        let publisher = self.registry.as_ref().map(|link| {
            let (operator, access) = (
                (charter.clone(), auditor.key.clone()),
                &options.registry_access,
            );
            Publisher::new(&folder, operator, inclusions.clone(), (link, access))
        });
        let publisher = publisher.transpose()?;
        let tokens = options.server.tokens;
        let public = PublicCalls::new(
            &charter,
            admission.clone(),
            reads,
            trace.clone(),
            tokens,
            shutdown.clone(),
        )?;

        // What the operator and the governor call.
        let governance = Arc::new(Governance {
            folder: folder.clone(),
            gate: gate.clone(),
            audits: audits.clone(),
            trace: trace.clone(),
            shutdown: shutdown.clone(),
        });
        let monitor = Arc::new(Monitor {
            charter: charter.clone(),
            root: folder.root().to_owned(),
            listen: address,
            clock: clock.clone(),
            gate: gate.clone(),
            store: store.clone(),
            trace: trace.watch(),
            driver: driver.clone(),
            jobs,
            max_records: options.limits.records,
            damaged: scrubber.damaged.subscribe(),
            publication: publisher.as_ref().map(|it| it.state.subscribe()),
            shutdown: shutdown.clone(),
        });
        let mut announcement = None;
        if options.operator_calls {
            let calls = OperatorCalls {
                monitor: monitor.clone(),
                clock: clock.clone(),
                audits: audits.clone(),
                governance: governance.clone(),
                shutdown: shutdown.clone(),
            };
            announcement = Some(calls.start(&folder, &mut supervisor).await?);
        }

        // The start cannot fail from here on, so one that does leaves no task behind.
        supervisor.spawn(public.serve(listener));
        supervisor.spawn(trace::write(trace.clone(), shutdown.clone()));
        supervisor.spawn(feeder.run(closed.epoch + 1, shutdown.clone()));
        supervisor.spawn(inclusions.run(shutdown.clone()));
        supervisor.spawn(async move { driver.run().await });
        supervisor.spawn(scrubber.clone().watch(shutdown.clone()));
        if let Some(clock) = clock {
            supervisor.spawn(clock.run(shutdown.clone()));
        }
        if let Some(publisher) = publisher {
            supervisor.spawn(publisher.run(shutdown.clone()));
        }
        if let Some(pause) = options.scrub_interval {
            supervisor.spawn(scrubber.scrub(pause, options.scrub_rate, shutdown.clone()));
        }
        supervisor.spawn(auditor.run(closed.cut(), fed_cuts, shutdown));
        Ok(Service {
            charter,
            folder,
            address,
            gate,
            store,
            history,
            trace,
            counters,
            admission,
            audits,
            governance,
            monitor,
            announcement,
            supervisor,
        })
    }
}

fn check_keys(needed: &Release, given: &Release) -> Result<()> {
    let (needed, given) = (needed.hash(), given.hash());
    if needed != given {
        return Err(Error::Invalid(format!(
            "the service runs release {needed}, and these keys are of release {given}; give it the \
             keys that it was made or last upgraded with"
        )));
    }
    Ok(())
}
