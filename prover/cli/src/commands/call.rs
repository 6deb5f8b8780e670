//! `sumac call`

use std::fmt::Display;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Map, Value};
use sumac_client::internal::{folder_of, plain};
use sumac_client::vault::Disclosures;
use sumac_client::{Disclosure, DisclosureFile, Error, ReceiptFile};

use crate::context::Context;
use crate::remote::{self, OneRequest, Server, Times};
use crate::{FAILED, disclosure_folder, output, vault_args};

/// Send one request. The exit status is 1 if the program rejects it
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac call transfer asset=USD to=bob amount=250 --as alice \\
      --wallet my.wallet --server http://127.0.0.1:7450 --receipt paid.receipt")]
pub(crate) struct Args {
    #[command(flatten)]
    request: OneRequest,

    /// Save the operator's receipt in this new file, for `sumac-verify receipt`
    #[arg(long, value_name = "FILE")]
    receipt: Option<PathBuf>,

    /// Save the request, its answer and its receipt in this new file, for `sumac-verify disclosure`.
    /// Whoever gets the file sees them all
    #[arg(long, value_name = "FILE")]
    disclosure: Option<PathBuf>,

    /// Save the same in the vault that this file describes, where `sumac vault list` finds it from the
    /// wallet alone. Nothing is sent unless the vault is serving
    #[arg(long, value_name = "FILE")]
    vault: Option<PathBuf>,

    /// The token that the vault asks for
    #[arg(
        long,
        env = "SUMAC_VAULT_TOKEN",
        value_name = "TOKEN",
        hide_env_values = true
    )]
    vault_token: Option<String>,

    #[command(flatten)]
    times: Times,

    #[command(flatten)]
    server: Server,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    context.block_on(call(args, context))
}

async fn call(args: Args, context: &Context) -> Result<ExitCode> {
    let files = [&args.receipt, &args.disclosure].map(|path| path.as_ref().map(path::absolute));
    if let [Some(Ok(receipt)), Some(Ok(disclosure))] = files {
        ensure!(
            receipt != disclosure,
            "--receipt and --disclosure name one file"
        );
    }
    let disclosure_file = args.disclosure.map(DisclosureFile::create).transpose()?;
    let receipt_file = args.receipt.map(ReceiptFile::create).transpose()?;
    let waiting = context.spinner("Calling");
    let wallet = &args.request.caller.wallet;
    let mut list = match &args.vault {
        Some(path) => {
            let settings = vault_args::settings(args.vault_token, args.server.waits());
            let unsent = "the request was not sent";
            let vault = vault_args::connect(path, &settings, wallet)
                .await
                .context(unsent)?;
            Some(Disclosures::end_of(vault).await.context(unsent)?)
        }
        None => None,
    };
    let (client, request, drawn) = (args.request.sign(&args.server, &args.times, context)).await?;
    let reply = client.submit(&request).await;
    let reply = reply.map_err(|error| with_outcome(error, request.id(), &drawn))?;
    drop(waiting);

    // The request has run, so none of these failing may keep another from the user.
    let saved = receipt_file
        .map(|file| file.write(reply.receipt()))
        .transpose();
    let disclosed = disclosure_file.map(|file| file.write(reply.disclosure()));
    let status = report(remote::with_drawn(reply.to_json(), drawn), context);
    let kept = match &mut list {
        Some(list) => keep(list, reply.disclosure(), folder_of(wallet)).await,
        None => Ok(()),
    };
    let ran = || {
        format!(
            "the request ran, with the receipt {}",
            hex::encode(reply.receipt().to_bytes())
        )
    };
    match (saved.and(disclosed.transpose()), kept) {
        (Ok(_), Err((error, Some(path)))) => Err(error).context(format!(
            "the request ran, and its disclosure is in {}, for `sumac vault keep` to store later",
            path.display()
        )),
        (_, Err((error, _))) => Err(error)
            .context("the vault has no disclosure of it")
            .with_context(ran),
        (files, Ok(())) => files.map(|_| status).with_context(ran),
    }
}

/// Appends a disclosure to its wallet's list. Until the vault has it, it lies in `folder`, in the file
/// that comes with an error.
async fn keep(
    list: &mut Disclosures,
    disclosure: &Disclosure,
    folder: &Path,
) -> Result<(), (Error, Option<PathBuf>)> {
    let path = folder.join(disclosure_folder::file_name(disclosure));
    let is_new = !path.exists();
    let saved = disclosure_folder::save(&path, disclosure)
        .ok()
        .map(|()| path);
    (list.append(disclosure).await).map_err(|error| (error, saved.clone()))?;
    // A file that stays is only a spare copy.
    _ = saved.filter(|_| is_new).map(fs::remove_file);
    Ok(())
}

/// Prints the reply to a request that has run, and gives the exit status.
pub(super) fn report(reply: Map<String, Value>, context: &Context) -> ExitCode {
    let text = remote::reply_text(&reply);
    if let Err(error) = context.print(&reply, &text) {
        let is_unread = output::is_unread(&error);
        let error = error.context(format!("the request ran ({text}); do not call again"));
        // If that cannot be said either, only the exit status is left to say it.
        if output::report(&error, context.json()) && !is_unread {
            return ExitCode::from(FAILED);
        }
    }
    u8::from(reply.contains_key("rejected")).into()
}

/// Warns against calling again where the request may have run, and gives what a user needs then.
pub(super) fn with_outcome(
    error: Error,
    id: impl Display,
    drawn: &Map<String, Value>,
) -> anyhow::Error {
    if matches!(
        error,
        Error::Refused(_) | Error::Unauthenticated | Error::Expired(_)
    ) {
        return error.into();
    }
    let drawn = match drawn.is_empty() {
        true => String::new(),
        false => format!(" (drawn {})", plain(&drawn.clone().into())),
    };
    anyhow::Error::from(error).context(format!(
        "request {id}{drawn} may have run; find out before you call again"
    ))
}
