//! `sumac vault demo`

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::{Value, json};
use sumac_circuits::{Program, Script, Suite};
use sumac_client::vault::{Disclosures, Label};

use super::printer::Printer;
use super::stage::{self, Published, Stage};
use super::third_party;
use super::trio::Trio;
use crate::context::Context;
use crate::output::count;

const NOTE: &str = "The spare key is under the blue flowerpot.";

/// Tell the whole story in a scratch folder: three parties, a lost disk, and a disclosure found again
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac vault demo
  sumac vault demo --keep story")]
pub(crate) struct Args {
    /// The program whose request is kept [default: the first that this binary has]
    program: Option<String>,

    /// Work in this new folder and leave it, with the parties' folders and the wallet
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub(crate) fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let (program, script) = super::program(args.program.as_deref(), context)?;
    super::in_folder(args.keep.as_deref(), context, |printer, folder| {
        printer.chapter(
            &format!("Call a service of the program `{}`", program.name()),
            "A customer can prove a request to anyone, but only with its disclosure.",
        )?;
        let service = serve(&printer.silent(), program, script, &folder.join("service"))?;
        let (caller, disclosure) = &service.disclosures[0];
        let (method, seq) = (disclosure.request().method(), disclosure.receipt().seq());
        printer.fact(format!("{caller} has called {method}, at seq {seq}"))?;

        printer.chapter(
            "Start a vault",
            "Three parties keep a memory on secret shares. As long as they follow the protocol and no \
             two collude, none learns a value, an address, or whether a request writes.",
        )?;
        context.block_on(async {
            let mut trio = Trio::start(printer, folder).await?;
            let told = tell(printer, &mut trio, service, folder).await;
            trio.stop().await;
            told
        })
    })
}

/// Plays the program's story, and gives the service of one of its disclosures.
fn serve(
    printer: &Printer<'_>,
    program: &Program,
    script: Script,
    folder: &Path,
) -> Result<Published> {
    fs::create_dir(folder)?;
    let keys = Arc::new(super::make_circuits(
        printer,
        program,
        Suite::default(),
        folder,
    )?);
    let make = stage::plain(&keys);
    let mut stage = Stage::new(printer, keys.clone(), folder, &make)?;
    stage.play(script)?;
    stage.play(|story| story.disclose())?;
    let mut services = stage.close()?.into_iter();
    (services.find(|it| !it.disclosures.is_empty())).context("the demo's script sent no request")
}

async fn tell(
    printer: &Printer<'_>,
    trio: &mut Trio,
    mut service: Published,
    folder: &Path,
) -> Result<Value> {
    printer.chapter(
        "Store a note and the disclosure",
        "The client encrypts each value, splits each request into three random parts, and sends one \
         to each party. Every request has one size, and makes 18 accesses.",
    )?;
    let (wallet, label) = (folder.join("service/wallet"), "note".parse::<Label>()?);
    let vault = trio.connect(&wallet).await?;
    vault.put(&label, NOTE.as_bytes()).await?;
    printer.fact(format!("stored `note`: {NOTE}"))?;
    let (caller, disclosure) = service.disclosures.swap_remove(0);
    Disclosures::end_of(vault)
        .await?
        .append(&disclosure)
        .await?;
    printer.fact(format!("stored the disclosure of {caller}"))?;

    printer.chapter(
        "Lose a party's disk",
        "While a party is down the vault does not answer. The other two hold all its shares between \
         them, and refill it when it returns.",
    )?;
    trio.stop_party(1).await?;
    fs::remove_dir_all(trio.folder(1).join(sumac_vault::DATA_FOLDER))?;
    let Err(refusal) = trio.connect(&wallet).await else {
        bail!("the vault answers without party 1");
    };
    printer.fact(format!("party 1 is gone, and a client hears: {refusal}"))?;
    trio.start_party(1).await?;
    let vault = trio.connect(&wallet).await?;
    let note = vault
        .get(&label)
        .await?
        .context("the vault has lost the note")?;
    ensure!(note == NOTE.as_bytes(), "the vault has changed the note");
    let note = String::from_utf8(note)?;
    printer.fact(format!(
        "party 1 is back with only its key, and `note` reads: {note}"
    ))?;

    printer.chapter(
        "Find the disclosure again",
        "The customer has lost all but its wallet. The addresses follow from the wallet's secret.",
    )?;
    service.disclosures.clear();
    while let Some(found) = Disclosures::get(&vault, service.disclosures.len() as u64).await? {
        service.disclosures.push((caller.clone(), found));
    }
    let found = count(service.disclosures.len() as u64, "disclosure");
    printer.fact(format!("the wallet's list has {found}"))?;
    let disclosed = third_party::check(printer, &[service], folder)?;
    Ok(json!({ "note": note, "refused": refusal.to_string(), "disclosed": disclosed }))
}
