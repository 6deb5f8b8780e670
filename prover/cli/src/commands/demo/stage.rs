//! The operator and the clients of the demo: real services on loopback, for a script to play on.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use sumac_circuits::internal::{Answer, Host};
use sumac_circuits::{Script, Story, StoryError};
use sumac_client::{Address, Client, Disclosure, Endpoint, Fr, Receipt, ServiceId};
use sumac_operator::{AuditInterval, InitOptions, Options, Recovered, RegistryChoice, Service};
use sumac_proving::{Keys, Pool, PoolOptions};
use tokio::runtime::Runtime;

use super::cast::Cast;
use super::courier::Courier;
use super::printer::{Printer, file_name, short};
use crate::output::count;

/// How often the bar looks at a service's progress.
const POLL: Duration = Duration::from_millis(200);

/// All that an auditor is given about one service.
pub(super) struct Published {
    pub(super) name: String,
    pub(super) service: ServiceId,
    pub(super) trace: Vec<u8>,
    pub(super) last_receipt: Receipt,
    /// What callers show to a third party, each with the caller's name.
    pub(super) disclosures: Vec<(String, Disclosure)>,
}

struct Running {
    name: String,
    service: Service,
    endpoint: Endpoint,
    client: Client,
    last_receipt: Option<Receipt>,
    disclosures: Vec<(String, Disclosure)>,
}

/// Makes a service in a new folder, with these parameters.
pub(super) type Make<'a> = &'a dyn Fn(&Path, &[Fr]) -> Result<()>;

pub(super) struct Stage<'a> {
    make: Make<'a>,
    printer: &'a Printer<'a>,
    folder: PathBuf,
    keys: Arc<Keys>,
    pool: Arc<Pool>,
    cast: Cast,
    services: Vec<Running>,
    /// The last request's service, its caller and its disclosure.
    last: Option<(usize, String, Disclosure)>,
    /// From the first time that the story has something carried.
    courier: Option<Courier>,
    runtime: Runtime,
}

pub(super) fn service_folder(stage: &Path, name: &str) -> PathBuf {
    stage.join(format!("{}.service", file_name(name)))
}

/// Makes services with these keys, and all else as it is by default.
pub(super) fn plain(keys: &Keys) -> impl Fn(&Path, &[Fr]) -> Result<()> {
    |root, params| {
        sumac_operator::init(root, keys, params.into(), &InitOptions::default())?;
        Ok(())
    }
}

/// A few small proofs would not repay the engine's tables.
pub(super) fn pool(keys: &Arc<Keys>) -> Result<Arc<Pool>> {
    let options = PoolOptions {
        table_bytes: 0,
        ..Default::default()
    };
    Ok(Pool::new(keys.clone(), options)?.into())
}

impl<'a> Stage<'a> {
    pub(super) fn new(
        printer: &'a Printer<'a>,
        keys: Arc<Keys>,
        folder: &Path,
        make: Make<'a>,
    ) -> Result<Self> {
        Ok(Self {
            make,
            printer,
            folder: folder.to_owned(),
            pool: pool(&keys)?,
            keys,
            cast: Cast::new(folder)?,
            services: Vec::new(),
            last: None,
            courier: None,
            runtime: Runtime::new().context("cannot start threads")?,
        })
    }

    pub(super) fn play(&mut self, script: Script) -> Result<()> {
        script(&mut Story::new(self)).map_err(|error| anyhow!("the demo's script failed: {error}"))
    }

    /// How many values have gone through the vault.
    pub(super) fn carried(&self) -> u64 {
        self.courier.as_ref().map_or(0, Courier::carried)
    }

    /// Audits each service that was called, copies its trace, and stops them all.
    pub(super) fn close(mut self) -> Result<Vec<Published>> {
        self.cast.check()?;
        let mut services = Vec::new();
        for running in std::mem::take(&mut self.services) {
            if let Some(last_receipt) = running.last_receipt.clone() {
                self.runtime.block_on(self.audit(&running))?;
                let trace = self.runtime.block_on(fetch(&running.endpoint))?;
                let path = self
                    .folder
                    .join(format!("{}.trace", file_name(&running.name)));
                fs::write(&path, &trace)
                    .with_context(|| format!("cannot write {}", path.display()))?;
                let (name, service) = (running.name, running.client.service());
                services.push(Published {
                    name,
                    service,
                    trace,
                    last_receipt,
                    disclosures: running.disclosures,
                });
            }
            self.runtime.block_on(running.service.shutdown())?;
        }
        Ok(services)
    }

    async fn audit(&self, Running { name, service, .. }: &Running) -> Result<()> {
        let executed = service.status().executed;
        let bar = self
            .printer
            .context
            .bar(format!("proving {name}"), executed);
        let mut audit = std::pin::pin!(service.audit());
        let audited = loop {
            bar.set_position(service.status().proven);
            if bar.position() == executed {
                bar.set_message(format!("auditing {name}"));
            }
            if let Ok(audited) = tokio::time::timeout(POLL, &mut audit).await {
                break audited?;
            }
        };
        drop(bar);
        self.printer.fact(format!(
            "{name}: {} proven and audited",
            count(audited, "request")
        ))
    }

    fn start(&mut self, name: &str, params: &[Fr]) -> Result<()> {
        let folder = service_folder(&self.folder, name);
        (self.make)(&folder, params)?;
        let mut options = Options::default();
        (options.server.listen, options.audit_interval) =
            (([127, 0, 0, 1], 0).into(), AuditInterval::Never);
        // The registry's demo chooses when to publish.
        options.registry = RegistryChoice::Without;
        let starting = Recovered::open(&folder, options)?.start(&self.keys, self.pool.clone());
        let service = self.runtime.block_on(starting)?;

        let (id, url) = (
            service.charter().service(),
            format!("http://{}", service.address()),
        );
        let endpoint = Endpoint::new(&url).service(id);
        let client = self.runtime.block_on(endpoint.connect())?;
        self.services.push(Running {
            name: name.into(),
            service,
            endpoint,
            client,
            last_receipt: None,
            disclosures: Vec::new(),
        });
        self.printer.fact(format!(
            "{name} listens on {url}, with the service id {}",
            short(id)
        ))
    }

    fn send(&mut self, service: &str, caller: &str, method: &str, args: &[Fr]) -> Result<Answer> {
        let key = self.cast.key(caller)?;
        let place = self.services.iter().position(|it| it.name == service);
        let place = place.with_context(|| format!("no service `{service}` was opened"))?;
        let running = &mut self.services[place];
        let schema = running.client.method(method)?;
        let reply = self
            .runtime
            .block_on(running.client.call(&key, method, args))?;
        running.last_receipt = Some(reply.receipt().clone());
        self.last = Some((place, caller.to_owned(), reply.disclosure().clone()));

        let place = match self.services.len() {
            1 => format!("#{:<2}", reply.seq().get()),
            _ => format!("{service} #{:<2}", reply.seq().get()),
        };
        let (call, outcome) = (
            self.cast.call(caller, &schema, args)?,
            self.cast.outcome(&reply.to_json()),
        );
        self.printer.exchange(&place, &call, &outcome)?;
        Ok(reply.result().map(<[Fr]>::to_vec).map_err(str::to_owned))
    }
}

impl Host for Stage<'_> {
    fn address(&mut self, name: &str) -> Address {
        self.cast.address(name)
    }

    fn open(&mut self, service: &str, params: &[Fr]) -> Result<(), StoryError> {
        self.start(service, params)
            .map_err(|error| format!("{error:#}").into())
    }

    fn say(&mut self, text: &str) {
        if let Err(error) = self.printer.say(text) {
            self.cast.failed.get_or_insert(error);
        }
    }

    fn wait(&mut self, seconds: u64) {
        std::thread::sleep(Duration::from_secs(seconds));
    }

    fn disclose(&mut self) -> Result<(), StoryError> {
        let last = self.last.clone();
        let (place, caller, disclosure) =
            last.ok_or("the story discloses before its first call")?;
        self.services[place].disclosures.push((caller, disclosure));
        Ok(())
    }

    fn carry(&mut self, from: &str, to: &str, leaves: Vec<Fr>) -> Result<Vec<Fr>, StoryError> {
        let carrying = async {
            let courier = match &mut self.courier {
                Some(courier) => courier,
                none => none.insert(Courier::start(self.printer, &self.folder).await?),
            };
            courier.carry(self.printer, from, to, &leaves).await
        };
        (self.runtime.block_on(carrying)).map_err(|error| format!("{error:#}").into())
    }

    fn call(
        &mut self,
        service: &str,
        caller: &str,
        method: &str,
        args: &[Fr],
    ) -> Result<Answer, StoryError> {
        self.send(service, caller, method, args)
            .map_err(|error| format!("{error:#}").into())
    }
}

/// After a failure, nothing may still write to the scratch folder when that is removed.
impl Drop for Stage<'_> {
    fn drop(&mut self) {
        if let Some(courier) = self.courier.take() {
            self.runtime.block_on(courier.stop());
        }
        for running in self.services.drain(..) {
            // The failure that brought us here is the one to report.
            let _ = self.runtime.block_on(running.service.shutdown());
        }
    }
}

async fn fetch(endpoint: &Endpoint) -> Result<Vec<u8>> {
    let (mut stream, mut trace) = (endpoint.trace(0, false).await?, Vec::new());
    while let Some(chunk) = stream.next().await? {
        trace.extend(chunk);
    }
    Ok(trace)
}
