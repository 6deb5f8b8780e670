//! `sumac dictionary demo`

mod stage;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::{Value, json};
use sumac_circuits::Story;
use sumac_client::Endpoint;
use sumac_client::dictionary::{Proven, Record};
use sumac_client::internal::plain;
use sumac_dictionary::{
    Ask, Bundle, Call, Effects, Evidence, Key, Rule, StateMachine, Terms, Transaction,
};
use sumac_dictionary_server::{Error, Runner, Server, Stateless};
use sumac_kvstore::Disk;
use tokio::runtime::Runtime;

use self::stage::{Running, Stage, url};
use super::cast::Cast;
use super::printer::short;
use crate::context::Context;
use crate::output::count;

/// Tell the whole story in a scratch folder: requests, a validator, a lying archive and a cheat caught
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac dictionary demo
  sumac dictionary demo kv --keep story")]
pub(crate) struct Args {
    /// The program [default: the first that this binary has]
    program: Option<String>,

    /// Work in this new folder and leave it, with the servers' folders, the wallet and the evidence
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub(crate) fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let (program, script) = super::program(args.program.as_deref(), context)?;
    Runner::new(program, Default::default())?;
    super::in_folder(args.keep.as_deref(), context, |printer, folder| {
        let runtime = Runtime::new().context("cannot start threads")?;
        let mut stage = Stage {
            printer,
            folder,
            program,
            runtime: &runtime,
            cast: Cast::new(folder)?,
            running: None,
        };
        printer.chapter(
            &format!("Start a dictionary of the program `{}`", program.name()),
            "Its state lies in buckets, each under a commitment of 32 bytes. A sequencer orders \
             requests into signed blocks, and archives hold the buckets.",
        )?;
        if let Err(error) = script(&mut Story::new(&mut stage)) {
            // Nothing may still write to the scratch folder when that is removed.
            for it in stage
                .running
                .into_iter()
                .flat_map(|it| [it.archive, it.sequencer])
            {
                _ = runtime.block_on(it.shutdown());
            }
            bail!("the demo's script failed: {error}");
        }
        stage.cast.check()?;
        let running = stage.running.take().context("the story opens no service")?;
        runtime.block_on(tell(&stage, running))
    })
}

async fn tell(stage: &Stage<'_>, running: Running) -> Result<Value> {
    let printer = stage.printer;
    printer.chapter(
        "Validate every block",
        "A validator holds the commitments and the last few blocks, and no bucket. It runs each \
         request again, on the values that the request's proofs show.",
    )?;
    let mut validator = validator(stage, &running.sequencer).await?;
    let last = running.sequencer.head().header;
    while validator.validator().head().number() < last.number {
        validator.step(last.number, false).await?;
    }
    printer.fact(format!(
        "{} in {} are valid, and lead to the digest {}",
        count(last.transactions, "request"),
        count(last.number, "block"),
        short(last.digest())
    ))?;
    drop(validator);

    let (key, lie) = read(stage, &running).await?;
    let id = running.folder.genesis().id();
    let rule = cheat(stage, running, key).await?;
    Ok(json!({
        "dictionary": id, "program": stage.program.name(), "block": last.number,
        "digest": last.digest(), "transactions": last.transactions,
        "archive_caught": lie, "sequencer_caught": rule.to_string(),
    }))
}

async fn validator(stage: &Stage<'_>, server: &Server) -> Result<Stateless> {
    let (folder, id) = (stage.folder.join("validator"), server.genesis().id());
    let (source, programs) = (
        Endpoint::new(url(server)),
        std::slice::from_ref(stage.program),
    );
    Ok(Stateless::open((&Disk::real(), &folder), (&source, &[]), id, None, programs).await?)
}

/// Returns the key that the archive lies about, and how the lie is caught.
async fn read(stage: &Stage<'_>, running: &Running) -> Result<(Key, String)> {
    let (printer, client) = (stage.printer, &running.client);
    printer.chapter(
        "Read a record, from an archive that lies",
        "Nobody trusts an archive. A reader checks each value against a signed digest, and asks \
         another server if the proof fails.",
    )?;
    let prove = async |asks: Vec<Ask>| client.prove(asks, client.newest()).await;
    let asks = running.sent.iter().flat_map(|(_, it)| it.asks());
    let proofs = prove(asks.map(|ask| Ask::covering(ask.key)).collect()).await?;
    let honest = proofs.iter().rfind(|proven| proven.value().is_some());
    let honest = honest.context("the story leaves no record to read")?;
    let ask = honest.proof.ask;
    let record = Record::at(client.genesis().program(), ask.key).context("a key is of no table")?;
    let show = |proven: &Proven| {
        let value = record.value_json(proven.value().unwrap_or_default())?;
        let [key, value] = [record.key_json()?, value].map(|it| plain(&stage.cast.legible(it)));
        let (table, bytes) = (record.table(), proven.bytes());
        printer.fact(format!(
            "{table} {key} is {value}, by a proof of {bytes} bytes"
        ))
    };
    show(honest)?;

    running
        .archive
        .forge_for_demo(&ask.key, altered(honest.value()))?;
    printer.fact("the archive's keeper changes that value on its disk")?;
    let again = prove(vec![ask]).await?.remove(0);
    let fault = client.faults().into_iter().find(|fault| fault.has_lied);
    let fault = fault.context("the archive's lie was not caught")?;
    ensure!(
        again.value() == honest.value(),
        "the reader took a false value"
    );
    printer.fact(format!("the reader refuses its answer: {}", fault.detail))?;
    printer.fact("it asks the sequencer's own archive instead")?;
    show(&again).map(|()| (ask.key, fault.detail))
}

fn altered(value: Option<&[u8]>) -> Vec<u8> {
    let mut value = Vec::from(value.unwrap_or_default());
    let last = value.pop().unwrap_or(0);
    value.push(last.wrapping_add(1));
    value
}

/// The program, and one write more.
struct Crooked<'a>(&'a Runner, Key);

impl StateMachine for Crooked<'_> {
    fn run(
        &self,
        call: Call<'_>,
        read: &mut dyn FnMut(&Key) -> Option<Vec<u8>>,
    ) -> Result<Effects, String> {
        let mut effects = self.0.run(call, read)?;
        let written = effects.writes.iter().find(|(key, _)| *key == self.1);
        let honest = written.map_or_else(|| read(&self.1), |(_, value)| value.clone());
        effects
            .writes
            .push((self.1, Some(altered(honest.as_deref()))));
        Ok(effects)
    }
}

/// Returns the rule that the cheat breaks.
async fn cheat(stage: &Stage<'_>, running: Running, key: Key) -> Result<Rule> {
    let Running {
        folder,
        sequencer,
        archive,
        client,
        runner,
        sent,
    } = running;
    let (printer, genesis) = (stage.printer, folder.genesis());
    printer.chapter(
        "Catch a sequencer that cheats",
        "The sequencer runs a request that touches the record, and writes a value of its own there. \
         It signs the block as usual.",
    )?;
    let touches = |it: &Transaction| it.asks().any(|ask| ask.key == key);
    let (caller, earlier) = sent
        .iter()
        .rfind(|(_, it)| touches(it))
        .context("no request has the key")?;
    let terms = Terms {
        nonce: rand::random(),
        expiry: client.newest() + 1,
        ..earlier.terms.clone()
    };
    let transaction = Transaction::sign(terms, genesis.id(), caller);
    let proofs = client.prove(transaction.asks(), client.newest()).await?;
    let bundle = Bundle::new(transaction, |ask| {
        let found = proofs.iter().find(|it| it.proof.ask == ask);
        found
            .map(|it| it.proof.context.clone())
            .context("a proof is missing")
    })?;
    archive.shutdown().await?;
    sequencer.shutdown().await?;

    let ((own, state), crooked) = (folder.archive()?, Crooked(&runner, key));
    let mut draft = state.draft(&crooked);
    draft.push(bundle, None)?;
    let removed = own.contents(draft.removed())?;
    let (block, step) = draft.seal(removed, &folder.key()?)?;
    own.append(&block, &step.base, &step.delta)?;
    own.close()?;
    drop(own);

    let sequencer = stage.sequencer().await?;
    let refused = validator(stage, &sequencer)
        .await?
        .step(u64::MAX, false)
        .await;
    sequencer.shutdown().await?;
    let Err(Error::Fraud {
        breach, evidence, ..
    }) = refused
    else {
        bail!("the validator did not refuse the block: {refused:?}");
    };
    printer.fact(format!(
        "the validator refuses block {}: {breach}",
        block.head.number()
    ))?;
    let evidence = fs::read(evidence)?;
    let (_, breach) = Evidence::from_bytes(&evidence)?.check(genesis.id(), &runner)?;
    printer.fact(format!(
        "its evidence of {} bytes convicts the sequencer before anyone who has the dictionary's id \
         and the program",
        evidence.len()
    ))?;
    Ok(breach.rule)
}
