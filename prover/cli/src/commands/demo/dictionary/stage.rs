//! A real sequencer and a real archive on loopback, for a script to play on.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use rand::rngs::OsRng;
use sumac_circuits::internal::{Answer, Host};
use sumac_circuits::{Program, StoryError, Suite};
use sumac_client::dictionary::{Dictionary, Request, Sender};
use sumac_client::{Address, Endpoint, Fr, SigningKey};
use sumac_dictionary::{Genesis, Setup, Transaction};
use sumac_dictionary_server::{
    ArchiveOptions, Folder, InitOptions, Options, Runner, SequencerOptions, Server,
};
use sumac_kvstore::Disk;
use tokio::runtime::Runtime;

use crate::commands::demo::cast::Cast;
use crate::commands::demo::printer::{Printer, short};

pub(super) struct Stage<'a> {
    pub(super) printer: &'a Printer<'a>,
    pub(super) folder: &'a Path,
    pub(super) program: &'a Program,
    pub(super) runtime: &'a Runtime,
    pub(super) cast: Cast,
    pub(super) running: Option<Running>,
}

pub(super) struct Running {
    pub(super) folder: Folder,
    pub(super) sequencer: Server,
    pub(super) archive: Server,
    pub(super) client: Dictionary,
    pub(super) runner: Runner,
    /// What has been sent, each with its caller's key.
    pub(super) sent: Vec<(SigningKey, Transaction)>,
}

pub(super) fn url(server: &Server) -> String {
    format!("http://{}", server.address())
}

impl Stage<'_> {
    /// Serves the sequencer's folder.
    pub(super) async fn sequencer(&self) -> Result<Server> {
        let own = SequencerOptions {
            block_interval: Duration::ZERO,
            registry: None,
        };
        let (root, programs) = (
            self.folder.join("sequencer"),
            std::slice::from_ref(self.program),
        );
        Ok(Server::sequencer(&root, programs, Options::default(), own).await?)
    }

    async fn start(&self, params: &[Fr]) -> Result<Running> {
        let runner = Runner::new(self.program, Suite::default())?.with_params(params.to_vec());
        let options = InitOptions {
            setup: Setup::insecure_alone(Setup::WIDTH, &mut OsRng)?,
            window: Genesis::WINDOW,
            binding: None,
        };
        let (root, program) = (self.folder.join("sequencer"), runner.describe().clone());
        let folder = sumac_dictionary_server::init(&Disk::real(), &root, program, options)?;
        let (sequencer, id) = (self.sequencer().await?, folder.genesis().id());
        let source = Endpoint::new(url(&sequencer));
        let own = ArchiveOptions {
            source: source.clone(),
            archives: Vec::new(),
            dictionary: id,
            share: None,
        };
        let (root, programs) = (
            self.folder.join("archive"),
            std::slice::from_ref(self.program),
        );
        let archive = Server::archive(&root, programs, Options::default(), own).await?;
        self.printer.fact(format!(
            "the sequencer of {} listens on {}",
            short(id),
            url(&sequencer)
        ))?;
        self.printer.fact(format!(
            "an archive follows it, and listens on {}",
            url(&archive)
        ))?;
        (folder.genesis().warning()).map_or(Ok(()), |warning| self.printer.fact(warning))?;
        self.printer.chapter(
            "Send requests",
            "A client gets proofs of the keys that its request touches, and sends them with it. \
             Everything is public, and no circuit is proven.",
        )?;
        Ok(Running {
            client: source.dictionary(Some(id), &[url(&archive)]).await?,
            folder,
            sequencer,
            archive,
            runner,
            sent: Vec::new(),
        })
    }

    fn begin(&mut self, params: &[Fr]) -> Result<()> {
        ensure!(
            self.running.is_none(),
            "it needs several services, and this demo runs one dictionary; try `sumac demo` for it"
        );
        self.running = Some(self.runtime.block_on(self.start(params))?);
        Ok(())
    }

    fn send(&mut self, caller: &str, method: &str, args: &[Fr]) -> Result<Answer> {
        let key = self.cast.key(caller)?;
        let running = self.running.as_mut().context("no service was opened")?;
        let (schema, sent) = (running.runner.schema(), &mut running.sent);
        let request = Request::new(schema, key.clone(), method, args)?;
        let mut sender = Sender::new(&running.client, &running.runner)?;
        let reply = sender.call(request, |it| sent.push((key.clone(), it.clone())));
        let reply = self.runtime.block_on(reply)?;
        let (_, method) = schema.method_named(method).context("no such method")?;
        self.printer.exchange(
            &format!("#{:<2}", reply.receipt().seq),
            &self.cast.call(caller, method, args)?,
            &self.cast.outcome(&reply.to_json()),
        )?;
        Ok(reply.result().map(<[Fr]>::to_vec).map_err(str::to_owned))
    }
}

/// A story speaks of secrets and audits, which a dictionary has not, so only its calls are shown.
impl Host for Stage<'_> {
    fn address(&mut self, name: &str) -> Address {
        self.cast.address(name)
    }

    fn open(&mut self, _: &str, params: &[Fr]) -> Result<(), StoryError> {
        self.begin(params)
            .map_err(|error| format!("{error:#}").into())
    }

    fn say(&mut self, _: &str) {}

    fn wait(&mut self, _: u64) {}

    fn disclose(&mut self) -> Result<(), StoryError> {
        Ok(())
    }

    fn call(
        &mut self,
        _: &str,
        caller: &str,
        method: &str,
        args: &[Fr],
    ) -> Result<Answer, StoryError> {
        (self.send(caller, method, args)).map_err(|error| format!("{error:#}").into())
    }
}
