//! The operator and the clients of the demo: real services on loopback, for a script to play on.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::Value;
use sumac_circuits::StoryError;
use sumac_circuits::internal::{Answer, Host};
use sumac_client::internal::plain;
use sumac_client::{
    Address, Client, Disclosure, Endpoint, Fr, Member, Receipt, ServiceId, Type, Wallet,
    value_to_json,
};
use sumac_operator::{AuditInterval, Options, Recovered, RegistryChoice, Service};
use sumac_proving::{Keys, Pool, PoolOptions};
use tokio::runtime::Runtime;

use super::printer::{Printer, short};
use crate::output::count;

/// How often the bar looks at a service's progress.
const POLL: Duration = Duration::from_millis(200);
/// Longer values are hashes or addresses: the largest integer has 39 digits.
const MAX_SHOWN_CHARS: usize = 40;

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
    wallet: Wallet,
    /// The script's characters, by the text of their address.
    names: HashMap<String, String>,
    /// An error in a call that cannot return one. The next that can, does.
    failed: Option<anyhow::Error>,
    services: Vec<Running>,
    /// The last request's service, its caller and its disclosure.
    last: Option<(usize, String, Disclosure)>,
    runtime: Runtime,
}

pub(super) fn service_folder(stage: &Path, name: &str) -> PathBuf {
    stage.join(format!("{}.service", file_name(name)))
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
            wallet: Wallet::create(folder.join("wallet"))?,
            names: HashMap::new(),
            failed: None,
            services: Vec::new(),
            last: None,
            runtime: Runtime::new().context("cannot start threads")?,
        })
    }

    /// Audits each service that was called, copies its trace, and stops them all.
    pub(super) fn close(mut self) -> Result<Vec<Published>> {
        self.failed.take().map_or(Ok(()), Err)?;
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
        self.address(caller);
        self.failed.take().map_or(Ok(()), Err)?;
        let place = self.services.iter().position(|it| it.name == service);
        let place = place.with_context(|| format!("no service `{service}` was opened"))?;
        let running = &mut self.services[place];
        let members = running.client.method(method)?.args;
        let reply =
            self.runtime
                .block_on(running.client.call(&self.wallet.key(caller)?, method, args))?;
        running.last_receipt = Some(reply.receipt().clone());
        self.last = Some((place, caller.to_owned(), reply.disclosure().clone()));

        let json = reply.to_json();
        let outcome = match (reply.result(), json.get("result")) {
            (Err(reason), _) => format!("rejected: {reason}"),
            (_, None | Some(Value::Null)) => "ok".to_owned(),
            (_, Some(result)) => plain(&self.legible(result.clone())),
        };
        let place = match self.services.len() {
            1 => format!("#{:<2}", reply.seq().get()),
            _ => format!("{service} #{:<2}", reply.seq().get()),
        };
        let call = format!("{caller}: {method}{}", self.arguments(members, args)?);
        self.printer.exchange(&place, &call, &outcome)?;
        Ok(reply.result().map(<[Fr]>::to_vec).map_err(str::to_owned))
    }

    fn arguments(&self, members: Vec<Member>, leaves: &[Fr]) -> Result<String> {
        let values = self.legible(value_to_json(&Type::Struct(members), leaves)?);
        let values = values.as_object().into_iter().flatten();
        Ok(values
            .map(|(name, value)| format!(" {name}={}", plain(value)))
            .collect())
    }

    /// Puts names in place of addresses, shortens hashes, and leaves out an array's unused end.
    fn legible(&self, value: Value) -> Value {
        match value {
            Value::String(text) if text.len() > MAX_SHOWN_CHARS => self
                .names
                .get(&text)
                .cloned()
                .unwrap_or_else(|| short(text))
                .into(),
            Value::Array(mut values) => {
                let is_used = |value: &Value| !value.is_object() || !is_zero(value);
                values.truncate(values.iter().rposition(is_used).map_or(0, |last| last + 1));
                values
                    .into_iter()
                    .map(|value| self.legible(value))
                    .collect()
            }
            Value::Object(members) => members
                .into_iter()
                .map(|(name, value)| (name, self.legible(value)))
                .collect(),
            other => other,
        }
    }
}

impl Host for Stage<'_> {
    fn address(&mut self, name: &str) -> Address {
        let address = self.wallet.address(name).unwrap_or_else(|error| {
            self.failed.get_or_insert(error.into());
            Address::default()
        });
        self.names.insert(address.to_string(), name.to_owned());
        address
    }

    fn open(&mut self, service: &str, params: &[Fr]) -> Result<(), StoryError> {
        self.start(service, params)
            .map_err(|error| format!("{error:#}").into())
    }

    fn say(&mut self, text: &str) {
        if let Err(error) = self.printer.say(text) {
            self.failed.get_or_insert(error);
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

pub(super) fn file_name(service: &str) -> String {
    service.replace(|c: char| !c.is_alphanumeric(), "-")
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().all(is_zero),
        _ => plain(value) == "0",
    }
}
