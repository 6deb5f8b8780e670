//! `sumac dictionary call` and `sumac dictionary submit`

use std::process::ExitCode;

use anyhow::Result;
use sumac_client::ServiceId;
use sumac_client::dictionary::{Dictionary, Request, Sender};
use sumac_dictionary::DictionaryId;
use sumac_dictionary_server::Runner;
use sumac_submit::{Submission, ToDictionary};

use super::servers::{Servers, report_faults};
use crate::commands::call::{report, with_outcome};
use crate::commands::submit::Sending;
use crate::context::Context;
use crate::remote::{OneRequest, with_drawn};

/// Run one request, in public. The exit status is 1 if the program rejects it
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac dictionary call transfer asset=USD to=bob amount=250 --as alice \\
      --wallet my.wallet --server http://127.0.0.1:7470")]
pub(super) struct Call {
    #[command(flatten)]
    request: OneRequest,

    #[command(flatten)]
    target: Target,
}

/// Send a file of requests, in its order and in public
///
/// The file is as `sumac submit` takes it, and is checked whole before the first row is sent. After an
/// interruption the same command goes on, and no row runs twice.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac dictionary submit payroll.csv --wallet my.wallet --server http://127.0.0.1:7470 \\
      --archive http://127.0.0.1:7471")]
pub(super) struct Submit {
    #[command(flatten)]
    sending: Sending,

    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
struct Target {
    #[command(flatten)]
    servers: Servers,

    /// Talk only to the dictionary with this id
    #[arg(long, env = "SUMAC_DICTIONARY", value_name = "ID")]
    dictionary: Option<DictionaryId>,
}

impl Target {
    async fn connect(&self, context: &Context) -> Result<(Dictionary, Runner)> {
        let dictionary = self.servers.connect(self.dictionary, context).await?;
        let runner = Runner::among(context.programs(), dictionary.genesis())?;
        Ok((dictionary, runner))
    }
}

impl Call {
    pub(super) async fn run(self, context: &Context) -> Result<ExitCode> {
        let (wallet, caller) = self.request.caller.open()?;
        let (dictionary, runner) = self.target.connect(context).await?;
        let (method, arguments) = self.request.parse(runner.schema(), &wallet, context)?;
        let request = Request::new(runner.schema(), caller, &method, arguments.leaves())?;
        let (mut sender, mut last) = (Sender::new(&dictionary, &runner)?, None);
        let waiting = context.spinner("Calling");
        let reply = sender.call(request, |it| last = Some(it.id(dictionary.genesis().id())));
        let reply = reply.await.map_err(|error| match last {
            Some(id) => with_outcome(error, id, &arguments.drawn()),
            None => error.into(),
        });
        drop(waiting);
        let reply = report_faults(&dictionary, reply, context)?;
        Ok(report(
            with_drawn(reply.to_json(), arguments.drawn()),
            context,
        ))
    }
}

impl Submit {
    pub(super) async fn run(self, context: &Context) -> Result<ExitCode> {
        let wallet = self.sending.wallet()?;
        let (dictionary, runner) = self.target.connect(context).await?;
        let id = ServiceId::from_bytes(dictionary.genesis().id().to_bytes());
        let sent = self.sending.run(
            (id, runner.schema(), &wallet),
            |file, progress, repeat| {
                let destination = ToDictionary::new(Sender::new(&dictionary, &runner)?);
                Ok(Submission::to(destination, file, progress, repeat)?)
            },
            |_| Ok(()),
            context,
        );
        report_faults(&dictionary, sent.await, context)
    }
}
