//! `sumac serve`

use std::net::SocketAddr;
use std::path::PathBuf;
use std::pin::{Pin, pin};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::json;
use sumac_operator::{
    AuditInterval, Ending, Folder, HistoryChoice, Limits, MirrorChoice, Options, Recovered,
    RegistryChoice, Service, share_freed_memory,
};
use sumac_proving::{Keys, Manifest};
use sumac_server::WebOrigin;
use tokio::net::TcpListener;

use crate::context::Context;
use crate::proving_args::ProvingArgs;
use crate::registry_args::RegistryArgs;
use crate::serving::{
    AccessArgs, Scrapes, address, listening_text, serve_metrics, stop_signal, url,
};

/// Run a service until SIGTERM or Ctrl-C
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac serve service
  sumac serve service --listen 0.0.0.0:7450 --tls-cert cert.pem --tls-key key.pem --tokens tokens.txt")]
pub(crate) struct Args {
    /// The service's folder, from `sumac init`
    dir: PathBuf,

    /// Where to listen. Port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7450", value_parser = address)]
    listen: SocketAddr,

    #[command(flatten)]
    scrapes: Scrapes,

    /// Take the proving keys from here, and not from the service's own copy
    #[arg(long, value_name = "KEYS")]
    keys: Option<PathBuf>,

    /// How long a request waits for others to fill its batch, under Groth16
    #[arg(long, value_name = "MILLISECONDS", default_value_t = Options::BATCH_WAIT.as_millis() as u64)]
    batch_wait: u64,

    /// The time from one audit to the next, if anything has happened; 0 for audits only on demand
    /// [default: 600 under Groth16; under Spartan 2, or five times the last scans]
    #[arg(long, value_name = "SECONDS")]
    audit_interval: Option<u32>,

    #[command(flatten)]
    access: AccessArgs,

    /// Let web pages from this origin call with gRPC-Web, such as https://bank.example. May be
    /// repeated
    #[arg(long, value_name = "ORIGIN", help_heading = "Access")]
    web_origin: Vec<WebOrigin>,

    #[command(flatten)]
    history: HistoryArgs,

    #[command(flatten)]
    copies: CopyArgs,

    #[command(flatten)]
    registry: RegistryArgs,

    /// Give up the registry that the service remembers
    #[arg(long, conflicts_with = "registry")]
    no_registry: bool,

    #[command(flatten)]
    limits: LimitArgs,

    #[command(flatten)]
    proving: ProvingArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "History")]
struct HistoryArgs {
    /// Keep every request and answer, for `sumac history` and `sumac log`. The service remembers it
    #[arg(long)]
    history: bool,

    /// Keep history of only this many of the latest requests, and delete the older; 0 for all. The
    /// service remembers it [default: 0]
    #[arg(long, value_name = "REQUESTS")]
    history_keep: Option<u64>,

    /// Delete all history, in the mirror too, and keep none from now on
    #[arg(long, conflicts_with_all = ["history", "history_keep"])]
    erase_history: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recovery")]
struct CopyArgs {
    /// Write everything to this folder too, best on another disk, before any reply. The service
    /// remembers it
    #[arg(long, value_name = "DIR")]
    mirror: Option<PathBuf>,

    /// Give up the mirror that the service remembers
    #[arg(long, conflicts_with = "mirror")]
    no_mirror: bool,

    /// Refuse to start if this copy of the trace holds anything that the service lacks. May be
    /// repeated
    #[arg(long, value_name = "TRACE")]
    not_behind: Vec<PathBuf>,

    /// The pause before each pass of the scrub, which reads every file again; 0 for no scrub
    #[arg(long, value_name = "SECONDS", default_value_t = Options::SCRUB_INTERVAL.as_secs() as u32)]
    scrub_interval: u32,

    /// How fast the scrub reads, in MiB a second
    #[arg(long, value_name = "MIB", default_value_t = (Options::SCRUB_RATE.get() >> 20) as u32)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    scrub_rate: u32,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// The most requests without a proof; past it, clients are told to retry
    #[arg(long, value_name = "REQUESTS", default_value_t = Limits::DEFAULT.backlog)]
    max_backlog: u64,

    /// The requests a second that one caller may keep up; 0 for any number
    #[arg(long, value_name = "REQUESTS", default_value_t = Limits::DEFAULT.caller_rate)]
    caller_rate: u32,

    /// The requests that one caller may send at once, ahead of its rate
    #[arg(long, value_name = "REQUESTS", default_value_t = Limits::DEFAULT.caller_burst)]
    caller_burst: u32,

    /// The most records; past it, a request that would add one is refused
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.records)]
    max_records: u64,

    /// The largest jump of the clock, or the longest stop, after which methods that read the time
    /// still run without `sumac clock --accept`; 0 for any
    #[arg(long, value_name = "SECONDS", default_value_t = Options::MAX_CLOCK_JUMP.as_secs() as u32)]
    max_clock_jump: u32,

    /// The most open connections
    #[arg(long, value_name = "N", default_value_t = sumac_server::Options::CONNECTIONS)]
    max_connections: usize,
}

impl Args {
    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.server = self
            .access
            .options(self.listen, self.limits.max_connections)?;
        options.server.web_origins = self.web_origin.clone();
        options.batch_wait = Duration::from_millis(self.batch_wait);
        let unless_zero = |seconds: u32| (seconds > 0).then(|| Duration::from_secs(seconds.into()));
        options.audit_interval = match self.audit_interval.map(unless_zero) {
            None => AuditInterval::Default,
            Some(interval) => interval.map_or(AuditInterval::Never, AuditInterval::Every),
        };
        options.scrub_interval = unless_zero(self.copies.scrub_interval);
        options.scrub_rate = (u64::from(self.copies.scrub_rate) << 20).try_into()?;
        options.max_clock_jump = unless_zero(self.limits.max_clock_jump);
        options.limits.records = self.limits.max_records;
        options.limits.backlog = self.limits.max_backlog;
        options.limits.caller_rate = self.limits.caller_rate;
        options.limits.caller_burst = self.limits.caller_burst;
        options.mirror = match &self.copies.mirror {
            Some(folder) => MirrorChoice::At(folder.clone()),
            None if self.copies.no_mirror => MirrorChoice::Without,
            None => MirrorChoice::Remembered,
        };
        options.history = match self.history {
            HistoryArgs {
                erase_history: true,
                ..
            } => HistoryChoice::Erase,
            HistoryArgs {
                history: false,
                history_keep: None,
                ..
            } => HistoryChoice::Remembered,
            HistoryArgs { history_keep, .. } => HistoryChoice::Keep(history_keep),
        };
        options.registry = match self.registry.link()? {
            Some(link) => RegistryChoice::At(link),
            None if self.no_registry => RegistryChoice::Without,
            None => RegistryChoice::Remembered,
        };
        options.registry_access = self.registry.access()?;
        options.not_behind = self.copies.not_behind.clone();
        Ok(options)
    }
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    super::refuse_other_folders(&args.dir)?;
    share_freed_memory();
    let options = args.options()?;
    let _serving = Folder::open(&options.disk, &args.dir)?.mark_served()?;
    let mut server = Server {
        args,
        options,
        context,
        restarted: false,
    };
    context.block_on(async {
        let mut stop = pin!(stop_signal()?);
        while server.serve_one_charter(stop.as_mut()).await? {
            server.restarted = true;
        }
        tracing::info!("stopped");
        Ok(ExitCode::SUCCESS)
    })
}

/// What stays the same when an entry of the governor makes the service start again.
struct Server<'a> {
    args: Args,
    options: Options,
    context: &'a Context,
    restarted: bool,
}

impl Server<'_> {
    /// Returns whether the service must start again.
    async fn serve_one_charter(
        &mut self,
        stop: Pin<&mut impl Future<Output = ()>>,
    ) -> Result<bool> {
        let recovered = Recovered::open(&self.args.dir, self.options.clone())?;
        let keys = Arc::new(self.keys(&recovered)?);
        let scrapes;
        (scrapes, self.args.scrapes.metrics) = self.args.scrapes.bind().await?;
        let prover = self.args.proving.start(keys.clone()).await?;
        let service = recovered.start(&keys, prover.clone()).await?;
        self.options.server.listen = service.address();

        let ending = match self.announce(&service) {
            Ok(()) => wait(&service, scrapes, stop).await,
            Err(error) => Err(error),
        };
        let closed = service.shutdown().await;
        prover.shutdown();
        let again = ending?;
        closed?;
        Ok(again)
    }

    fn keys(&self, recovered: &Recovered) -> Result<Keys> {
        let release = recovered.charter().release();
        // An upgrade leaves its keys in the service's folder.
        let outdated = |keys: &PathBuf| {
            self.restarted && !Manifest::read(keys).is_ok_and(|found| found.release() == release)
        };
        let folder = self.args.keys.clone().filter(|keys| !outdated(keys));
        let folder = folder.map_or_else(|| recovered.keys_folder(), Ok)?;
        Keys::open_among(&folder, self.context.programs()).with_context(|| {
            format!(
                "the service needs a binary and keys for {}, release {}",
                release.name(),
                release.hash()
            )
        })
    }

    fn announce(&self, service: &Service) -> Result<()> {
        let (status, listen) = (service.status(), service.address());
        let metrics = self.args.scrapes.metrics;
        let url = url(&self.options.server, listen);
        tracing::info!(
            service = %status.service,
            program = status.program,
            executed = status.executed,
            proven = status.proven,
            audited = status.audited,
            "serving"
        );
        if self.restarted {
            return Ok(());
        }
        let json =
            json!({ "url": url, "listen": listen, "service": status.service, "metrics": metrics });
        self.context.print(&json, listening_text(&url, metrics))
    }
}

/// Serves metrics until the service must stop. Returns whether it must start again.
async fn wait(
    service: &Service,
    scrapes: Option<TcpListener>,
    stop: impl Future<Output = ()>,
) -> Result<bool> {
    tokio::select! {
        biased;
        () = stop => Ok(false),
        ending = service.ended() => match ending {
            Ending::Amended => Ok(true),
            Ending::Failed(error) => Err(error.into()),
        },
        never = serve_metrics(scrapes, service.metrics()) => never,
    }
}
