//! `sumac registry demo`

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use rand::rngs::OsRng;
use serde_json::{Value, json};
use sumac_circuits::{Script, Suite};
use sumac_client::registry::{Action, Change, Descriptor, Group, Reader, Registry, Update};
use sumac_client::{Endpoint, Error, Fr, SigningKey};
use sumac_kvstore::Disk;
use sumac_operator::{
    BackupOptions, InitOptions, Recovered, RegistryChoice, RegistryLink, RestoreOptions,
};
use sumac_proving::Keys;
use sumac_registry_server::{self as server, Origin, Witness, WitnessOptions};
use sumac_trace::internal::{Entry, Replay};
use sumac_trace::{TraceError, Verifier};
use tokio::runtime::Runtime;

use super::printer::{Printer, short};
use super::stage::{self, Make, Published, Stage};
use crate::context::Context;
use crate::output::count;

const COMMIT_INTERVAL: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(20);

/// Tell the whole story in a scratch folder: a witness, an atomic update, and a service's fork caught
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac registry demo
  sumac registry demo --keep story")]
pub(crate) struct Args {
    /// The service's program [default: the first that this binary has]
    program: Option<String>,

    /// Work in this new folder and leave it, with the registry, its policy, the traces and the evidence
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub(crate) fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let (program, script) = super::program(args.program.as_deref(), context)?;
    super::in_folder(args.keep.as_deref(), context, |printer, folder| {
        let runtime = Runtime::new().context("cannot start threads")?;
        let (server, witness, link) = runtime.block_on(start(printer, folder))?;
        let registry = runtime.block_on(Endpoint::new(&link.url).registry(link.policy.parse()?))?;
        runtime.block_on(pay(printer, &registry))?;
        let tale = Tale {
            keys: Keys::setup_spartan(&folder.join("keys"), program, Suite::default())?.into(),
            printer,
            folder,
            runtime: &runtime,
            registry: &registry,
            link,
        };
        let mut summary = tale.tell(script)?;
        summary["registry"] = json!(server.id());
        runtime.block_on(server.shutdown())?;
        runtime.block_on(witness.shutdown())?;
        Ok(summary)
    })
}

async fn start(
    printer: &Printer<'_>,
    folder: &Path,
) -> Result<(server::Registry, Witness, RegistryLink)> {
    printer.chapter(
        "Start a registry, and a witness",
        "The registry gathers updates into commits, and signs a log of them. A witness cosigns only \
         one such log, so all readers who demand its signature see the same history.",
    )?;
    let (disk, root) = (Disk::real(), folder.join("registry"));
    let made = server::init(&disk, &root, &Origin::OfKey)?;
    let mut options = server::Options::default();
    options.commit_interval = COMMIT_INTERVAL;
    // Each needs the other's address, so the registry starts once without its witness.
    let alone = server::Registry::start(&root, options.clone()).await?;
    let address: SocketAddr = alone.address();
    let url = format!("http://{address}");
    let witness = WitnessOptions {
        disk,
        server: sumac_server::Options::default(),
        registry: Endpoint::new(&url),
        policy: made.policy()?,
    };
    let witness = Witness::start(&folder.join("witness"), witness).await?;
    let (log, key) = (made.policy()?.log().to_string(), witness.key());
    let policy = format!(
        "log {log}\nwitness replay {key} http://{}\nquorum replay\n",
        witness.address()
    );
    fs::write(made.policy_path(), &policy)?;
    alone.shutdown().await?;
    options.server.listen = address;
    let registry = server::Registry::start(&root, options).await?;
    printer.fact(format!(
        "the registry {} listens on {url}",
        short(registry.id())
    ))?;
    printer.fact("its policy demands a witness that runs every update again")?;
    Ok((registry, witness, RegistryLink { url, policy }))
}

/// The registry as a product of its own.
async fn pay(printer: &Printer<'_>, registry: &Registry) -> Result<()> {
    printer.chapter(
        "Change two entries at once",
        "Ann and Bob keep the roots of two books, and each change needs both their signatures. The \
         registry promises a commit, and then proves that it has kept its word.",
    )?;
    let (id, floor) = (registry.policy().registry(), registry.commit().await?);
    let [ann, bob] = [(); 2].map(|()| SigningKey::generate(&mut OsRng));
    let both = Group::new(2, [ann.public_key(), bob.public_key()])?;
    let books =
        ["debits", "credits"].map(|name| Descriptor::named(floor, name, both.clone().into()));
    let first = |book| {
        Change::new(
            id,
            book,
            None,
            Action::Value(rand::random::<[u8; 32]>().into()),
        )
    };
    let update = Update::new(floor + 10, books.iter().map(first))?.approved_by(id, &ann);
    let Err(Error::Unfit(why)) = registry.put(&update).await else {
        bail!("the registry took an update without Bob, which is a bug in Sumac");
    };
    printer.fact(format!(
        "with Ann's signature alone: REFUSED, because {why}"
    ))?;
    let update = update.approved_by(id, &bob);
    let promise = registry.put(&update).await?;
    registry.confirm(&update, &promise).await?;
    printer.fact(format!(
        "with both: promised for commit {}, and proven to be in it",
        promise.commit()
    ))?;
    let mut reader = Reader::of(id, &books[0]);
    registry.read(&mut reader, u64::MAX).await?;
    let value = short(hex::encode(reader.value().context("the entry is absent")?));
    printer.fact(format!(
        "a stranger reads `debits`: {value}, and that it never held anything else"
    ))
}

/// A service that shows two histories.
struct Tale<'a> {
    printer: &'a Printer<'a>,
    folder: &'a Path,
    runtime: &'a Runtime,
    keys: Arc<Keys>,
    registry: &'a Registry,
    link: RegistryLink,
}

impl Tale<'_> {
    fn tell(&self, script: Script) -> Result<Value> {
        let (printer, name) = (self.printer, self.keys.release().name());
        printer.chapter(
            "An operator keeps two sets of books",
            "A service's genesis names the registry. Its operator runs two copies of it, and so has \
             two traces of one service. Every proof in both is valid.",
        )?;
        let [(root, public), (_, secret)] = self.run_twice(script)?;
        for (which, trace) in [("public", &public), ("secret", &secret)] {
            let verdict = Verifier::new(&trace.trace[..], trace.service).run()?;
            let closed = verdict.publication.map_or(0, |found| found.closed);
            printer.fact(format!(
                "the {which} {name}: {} proven, in a closed epoch",
                count(closed, "request")
            ))?;
        }
        printer.chapter(
            "One auditor, alone",
            "The auditor has the service id and the registry's policy, and compares notes with \
             nobody. Only the epochs that the registry has published count as audited.",
        )?;
        let unpublished = self.verify("before anything is published", &public, &public.trace)?;
        self.runtime.block_on(self.publish(&root))?;
        printer.fact("the operator publishes the close of the public trace")?;
        let published = self.verify("the public trace", &public, &public.trace)?;
        let stale = self.verify("an old copy of it", &public, before_close(&public.trace)?)?;
        let fork = self.verify("the secret trace", &public, &secret.trace)?;
        let statuses = [&unpublished, &published, &stale, &fork].map(|it| it["exit"].clone());
        ensure!(
            statuses == [0, 0, 3, 1] && unpublished["audited"] == 0,
            "the auditor was deceived, which is a bug in Sumac"
        );
        Ok(json!({
            "service": public.service, "unpublished": unpublished, "published": published,
            "stale": stale, "fork": fork,
        }))
    }

    /// Plays the script on new services, and on copies of them. Gives the first one's folder and trace.
    fn run_twice(&self, script: Script) -> Result<[(PathBuf, Published); 2]> {
        let (disk, copies) = (Disk::real(), self.folder.join("copies"));
        let copy_of = |root: &Path| copies.join(root.file_name().unwrap_or_default());
        let mut options = InitOptions::default();
        options.registry = Some((
            self.link.clone(),
            self.runtime.block_on(self.registry.commit())?,
        ));
        let new = |root: &Path, params: &[Fr]| {
            sumac_operator::init(root, &self.keys, params.into(), &options)?;
            sumac_operator::back_up(&disk, root, &copy_of(root), &BackupOptions::default())?;
            Ok(())
        };
        let mut reckless = RestoreOptions::default();
        reckless.risk_reusing_seq = true;
        let copied = |root: &Path, _: &[Fr]| {
            Ok(sumac_operator::restore(&disk, &copy_of(root), root, &reckless).map(drop)?)
        };
        let both = [
            self.play(script, "public", &new)?,
            self.play(script, "secret", &copied)?,
        ];
        fs::remove_dir_all(&copies)?;
        Ok(both)
    }

    fn play(&self, script: Script, name: &str, make: Make<'_>) -> Result<(PathBuf, Published)> {
        let (printer, folder) = (self.printer.silent(), self.folder.join(name));
        fs::create_dir(&folder)?;
        let mut stage = Stage::new(&printer, self.keys.clone(), &folder, make)?;
        stage.play(script)?;
        let first = stage.close()?.into_iter().next();
        let first = first.context("the demo's script sent no request")?;
        Ok((stage::service_folder(&folder, &first.name), first))
    }

    async fn publish(&self, root: &Path) -> Result<()> {
        let mut options = sumac_operator::Options::default();
        options.registry = RegistryChoice::At(self.link.clone());
        let recovered = Recovered::open(root, options)?;
        let service = recovered
            .start(&self.keys, stage::pool(&self.keys)?)
            .await?;
        while let status = service.status()
            && let Some(found) = status.running.and_then(|running| running.publication)
            && found.epochs < status.epochs
        {
            found.error.map_or(Ok(()), |error| Err(anyhow!(error)))?;
            tokio::time::sleep(POLL).await;
        }
        Ok(service.shutdown().await?)
    }

    /// Does what `sumac-verify trace` does with --registry, and says how that exits.
    fn verify(&self, what: &str, of: &Published, trace: &[u8]) -> Result<Value> {
        let replay = Replay::open(trace, Some(of.service))?;
        let genesis = replay.chain().charter().genesis();
        let registry = genesis
            .registry()
            .context("the genesis names no registry")?;
        let mut reader = Reader::of(registry, &Descriptor::of_service(genesis)).keeping_values();
        self.runtime
            .block_on(self.registry.read(&mut reader, u64::MAX))?;
        let heads = reader.heads().context("the entry is not read to its end")?;
        let mut verifier = Verifier::new(trace, of.service).published(&heads);
        let (exit, audited, text) = match verifier.run() {
            Ok(it) if it.reaches(None) => {
                let beyond = count(it.unaudited, "request");
                (
                    0,
                    it.audited,
                    format!(
                        "VALID, audited through #{}, and {beyond} beyond",
                        it.audited
                    ),
                )
            }
            Ok(it) => (
                3,
                it.audited,
                "BEHIND THE REGISTRY: it lacks a published close".into(),
            ),
            Err(TraceError::Invalid(fault)) => {
                let evidence = verifier.fork().context("the fork has left no evidence")?;
                let (bytes, epoch) = (evidence.to_bytes(), evidence.check(of.service)?.epoch);
                fs::write(self.folder.join("fork.evidence"), &bytes)?;
                let text = format!(
                    "INVALID, because {}. {} bytes of evidence show anyone that the operator closed \
                     epoch {epoch} twice",
                    fault.violation,
                    bytes.len()
                );
                (1, 0, text)
            }
            Err(other) => return Err(other.into()),
        };
        self.printer
            .fact(format!("{what}: {text} (exit status {exit})"))?;
        Ok(json!({ "exit": exit, "audited": audited }))
    }
}

/// A trace as it was just before its first close.
fn before_close(trace: &[u8]) -> Result<&[u8]> {
    let mut end = 0;
    while let Some((entry, length)) = Entry::parse(&trace[end..])?
        && !matches!(entry, Entry::Close(_))
    {
        end += length;
    }
    Ok(&trace[..end])
}
