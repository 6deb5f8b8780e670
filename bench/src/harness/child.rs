//! The inside of a node: the same operator and provers that `sumac serve` and `sumac worker` run.

use std::collections::HashMap;
use std::future::pending;
use std::io::stdin;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sumac_operator::{
    AuditInterval, Error, HistoryChoice, Options, Recovered, Service, share_freed_memory,
};
use sumac_primitives::Backend;
use sumac_proving::{Cluster, Keys, NatsOptions, Pool, PoolOptions, Prover, Worker};

use super::process::answer;
use super::protocol::{Ask, Role, Start, Usage};
use crate::measure;

/// Serves the benchmark that started this process, until that closes its input.
pub(crate) fn run_node() -> Result<()> {
    share_freed_memory();
    let runtime = tokio::runtime::Runtime::new()?;
    let mut lines = stdin().lines();
    let start = serde_json::from_str(&lines.next().context("nothing drives this node")??)?;
    let mut host = runtime.block_on(Host::start(start))?;
    for line in lines {
        answer(runtime.block_on(host.answer(serde_json::from_str(&line?)?)));
    }
    Ok(())
}

struct Host {
    keys: Arc<Keys>,
    pool: Option<Arc<Pool>>,
    prover: Arc<dyn Prover>,
    services: HashMap<PathBuf, Service>,
}

impl Host {
    async fn start(Start { keys, role }: Start) -> Result<Self> {
        let keys = Arc::new(Keys::open_among(&keys, &sumac_apps::programs())?);
        let local = |threads| -> Result<(_, Arc<dyn Prover>)> {
            let options = PoolOptions {
                threads,
                ..PoolOptions::default()
            };
            let pool = Arc::new(Pool::new(keys.clone(), options)?);
            Ok((Some(pool.clone()), pool))
        };
        let (pool, prover) = match role {
            Role::Local { cores } => local(cores)?,
            Role::Dispatcher { nats } => {
                let cluster = Cluster::connect(keys.clone(), &NatsOptions::new(nats), None).await?;
                (None, Arc::new(cluster) as _)
            }
            Role::Worker { nats } => {
                let (pool, prover) = local(1)?;
                let (options, name) = (
                    NatsOptions::new(nats),
                    format!("bench-{}", std::process::id()),
                );
                let worker =
                    Worker::connect(&options, &name, keys.clone(), prover.clone(), 1).await?;
                tokio::spawn(async move {
                    if let Err(error) = worker.run(pending()).await {
                        eprintln!("{name} stopped: {error}");
                    }
                });
                (pool, prover)
            }
        };
        Ok(Self {
            keys,
            pool,
            prover,
            services: HashMap::new(),
        })
    }

    async fn answer(&mut self, ask: Ask) -> Result<Value> {
        Ok(match ask {
            Ask::BuildTables(circuit) => {
                let pool = self.pool.as_ref().context("this node does not prove")?;
                json!(pool.build_tables(circuit)?)
            }
            Ask::Workers => json!(
                self.prover
                    .workers()
                    .iter()
                    .filter(|w| w.refused.is_none())
                    .count()
            ),
            Ask::PeakMemory => json!(measure::take_peak_memory()?),
            Ask::Usage => json!(self.usage()?),
            Ask::Open {
                folder,
                batch_wait,
                history,
            } => {
                let mut options = Options::default();
                if history {
                    options.history = HistoryChoice::Keep(None);
                }
                if self.is_groth16() {
                    options.batch_wait = batch_wait;
                    options.audit_interval = AuditInterval::Never;
                }
                let recovered = Recovered::open(&folder, options)?;
                let service = recovered.start(&self.keys, self.prover.clone()).await?;
                json!(self.services.entry(folder).or_insert(service).address())
            }
            Ask::Prove(folder) => {
                let service = self.service(&folder)?;
                match self.is_groth16() {
                    true => service.proven(service.status().executed).await?,
                    false => _ = service.audit().await?,
                }
                Value::Null
            }
            Ask::Audit(folder) => match self.service(&folder)?.audit().await {
                Err(Error::Unbalanced { .. }) => json!(false),
                other => json!(other.map(|_| true)?),
            },
            Ask::Status(folder) => json!(self.service(&folder)?.status()),
            Ask::Close(folder) => {
                self.services
                    .remove(&folder)
                    .context("no such service")?
                    .shutdown()
                    .await?;
                Value::Null
            }
        })
    }

    fn is_groth16(&self) -> bool {
        self.keys.release().backend() == Backend::Groth16
    }

    fn service(&self, folder: &Path) -> Result<&Service> {
        self.services.get(folder).context("no such service")
    }

    fn usage(&self) -> Result<Usage> {
        let mut usage = Usage {
            cpu: measure::process_cpu(),
            written: measure::proc_field("/proc/self/io", "write_bytes")?.parse()?,
            ..Usage::default()
        };
        for (stage, time) in self.services.values().flat_map(Service::stage_times) {
            *usage.stages.entry(stage.into()).or_default() += time.as_secs_f64();
        }
        usage
            .stages
            .insert("journal".into(), measure::thread_cpu("journal")?);
        Ok(usage)
    }
}
