//! A registry on loopback, and its clients. They all run on the calling thread, so the server's CPU
//! time is the process's less that thread's.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use rand::seq::index::sample;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use sumac_client::registry::{
    self as client, Action, Change, Descriptor, EntryId, Group, Promise, Reader, RegistryId,
    Update, UpdateId,
};
use sumac_client::{Endpoint, SigningKey};
use sumac_kvstore::Disk;
use sumac_proto::registry::v1::registry_client::RegistryClient;
use sumac_proto::registry::v1::{GetRequest, PutRequest};
use sumac_registry::internal::{Ask, Checkpoint, MAX_CHANGES};
use sumac_registry_server::{Options, Origin, Registry};
use sumac_server::metrics::thread_cpu_time;
use tokio::runtime::Runtime;
use tonic::transport::Channel;

use crate::experiments::workloads;
use crate::harness::Bench;
use crate::measure::{self, Spent};

/// Each has a connection of its own.
pub(super) const CLIENTS: usize = 100;
/// How many calls each has open. Together they stay within what a server allows strangers.
const OPEN_CALLS: usize = 5;

pub(super) fn key(number: u64) -> SigningKey {
    SigningKey::from_seed(&ChaCha8Rng::seed_from_u64(number).r#gen())
}

/// How many things are sent, and how many in each call.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub(super) count: usize,
    pub(super) together: usize,
}

pub(super) struct Site<'a> {
    pub(super) rng: ChaCha8Rng,
    bench: &'a Bench,
    root: PathBuf,
    options: Options,
    /// The two writers of each run of entries that one update has made.
    writers: Vec<[SigningKey; 2]>,
    /// Each entry's id, and its last update.
    heads: Vec<(EntryId, UpdateId)>,
    client: client::Registry,
    server: Option<Registry>,
    threads: Runtime,
}

impl<'a> Site<'a> {
    /// A registry with about so many entries, which real updates have made.
    pub(super) fn load(bench: &'a Bench, entries: usize) -> Result<Self> {
        let (root, mut options, threads) = (
            bench.scratch("registry"),
            Options::default(),
            Runtime::new()?,
        );
        let policy = sumac_registry_server::init(&Disk::real(), &root, &Origin::OfKey)?.policy()?;
        // Commits close when they are urged.
        options.commit_interval = Duration::from_secs(3600);
        let server = threads.block_on(Registry::start(&root, options.clone()))?;
        options.server.listen = server.address();
        let runs = (0..entries.div_ceil(MAX_CHANGES) as u64).into_par_iter();
        let mut site = Self {
            rng: workloads::seeded(),
            writers: runs.map(|run| [key(2 * run), key(2 * run + 1)]).collect(),
            heads: Vec::new(),
            client: bench.block_on(Endpoint::new(server.address().to_string()).registry(policy))?,
            server: Some(server),
            bench,
            root,
            options,
            threads,
        };
        for run in 0..site.writers.len() {
            let first = |index| {
                let value = Action::Value(vec![0; 32]);
                Ok(Change::new(
                    site.id(),
                    &site.descriptor(index)?,
                    None,
                    value,
                ))
            };
            let indices = run * MAX_CHANGES..entries.min((run + 1) * MAX_CHANGES);
            let changes = indices.map(first).collect::<Result<Vec<_>>>()?;
            let update = site.approved(run, Update::new(u64::MAX, changes.clone())?);
            let promise = bench.block_on(site.client.put(&update))?;
            site.heads
                .extend(changes.iter().map(|it| (it.entry(), promise.update())));
        }
        site.commit().map(|_| site)
    }

    pub(super) fn id(&self) -> RegistryId {
        self.client.policy().registry()
    }

    pub(super) fn entries(&self) -> usize {
        self.heads.len()
    }

    pub(super) fn descriptor(&self, index: usize) -> Result<Descriptor> {
        let both = self.writers[index / MAX_CHANGES]
            .each_ref()
            .map(SigningKey::public_key);
        Ok(Descriptor::named(
            0,
            &index.to_string(),
            Group::new(2, both)?.into(),
        ))
    }

    fn approved(&self, run: usize, update: Update) -> Update {
        let id = self.id();
        (self.writers[run].iter()).fold(update, |update, key| update.approved_by(id, key))
    }

    fn server(&self) -> Result<&Registry> {
        self.server.as_ref().context("the registry has stopped")
    }

    /// Stops the server, and returns how long it takes to start again.
    pub(super) fn restart(&mut self) -> Result<f64> {
        self.threads
            .block_on(self.server.take().context("it has stopped")?.shutdown())?;
        let start = || {
            self.threads
                .block_on(Registry::start(&self.root, self.options.clone()))
        };
        let (server, spent) = measure::timed(start);
        self.server = Some(server?);
        // The first commit after a start closes unasked.
        let first = self.draw(1)?;
        self.put(&first, 1)?;
        self.commit().map(|_| spent.wall)
    }

    /// New roots for so many distinct entries, signed by both their writers.
    pub(super) fn draw(&mut self, count: usize) -> Result<Vec<Update>> {
        let (id, indices) = (
            self.id(),
            sample(&mut self.rng, self.heads.len(), count).into_vec(),
        );
        let (heads, writers) = (&self.heads, &self.writers);
        let next = |index: &usize| {
            let (entry, head) = heads[*index];
            let update = Update::new(
                u64::MAX,
                [Change::after(
                    entry,
                    head,
                    Action::Value(head.to_bytes().into()),
                )],
            )?;
            Ok(writers[index / MAX_CHANGES]
                .iter()
                .fold(update, |it, key| it.approved_by(id, key)))
        };
        let updates = indices.par_iter().map(next).collect::<Result<Vec<_>>>()?;
        for (index, update) in indices.into_iter().zip(&updates) {
            self.heads[index].1 = update.id(id);
        }
        Ok(updates)
    }

    /// Makes the calls from all clients at once. The CPU time is the server's.
    fn call_all<Q: Clone, A>(
        &self,
        requests: &[Q],
        call: impl AsyncFn(&mut RegistryClient<Channel>, Q) -> tonic::Result<tonic::Response<A>>,
    ) -> Result<(Vec<A>, Spent)> {
        let url = format!("http://{}", self.server()?.address());
        let connect = async {
            try_join_all((0..CLIENTS).map(|_| RegistryClient::connect(url.clone()))).await
        };
        let clients = self.bench.block_on(connect)?;
        let shares = requests.chunks(requests.len().div_ceil(CLIENTS * OPEN_CALLS));
        let lanes = shares
            .zip(clients.iter().cycle())
            .map(async |(share, client)| {
                let (mut client, mut answers) = (client.clone(), Vec::new());
                for request in share {
                    answers.push(call(&mut client, request.clone()).await?.into_inner());
                }
                anyhow::Ok(answers)
            });
        let own = thread_cpu_time();
        let (answers, mut spent) = measure::timed(|| self.bench.block_on(try_join_all(lanes)));
        spent.cpu -= (thread_cpu_time() - own).as_secs_f64();
        Ok((answers?.into_iter().flatten().collect(), spent))
    }

    /// Until every promise is durable. They are checked after the clock has stopped.
    pub(super) fn put(&self, updates: &[Update], together: usize) -> Result<Spent> {
        let request = |some: &[Update]| PutRequest {
            registry_id: self.id().to_bytes().into(),
            updates: some.iter().map(Update::to_bytes).collect(),
        };
        let requests = Vec::from_iter(updates.chunks(together).map(request));
        let (replies, spent) = self.call_all(&requests, async |client, it| client.put(it).await)?;
        let outcomes = replies.iter().flat_map(|reply| &reply.outcomes);
        let promises =
            outcomes.map(|it| Promise::from_bytes(&it.promise).with_context(|| it.message.clone()));
        let (promises, id, policy) = (
            promises.collect::<Result<Vec<_>>>()?,
            self.id(),
            self.client.policy(),
        );
        ensure!(
            (promises.iter().map(Promise::update)).eq(updates.iter().map(|it| it.id(id)))
                && promises
                    .par_chunks(1024)
                    .all(|some| Promise::are_signed(policy, some)),
            "a promise is wrong"
        );
        Ok(spent)
    }

    /// Closes the open commit, if it has updates, and waits until readers are given its checkpoint.
    pub(super) fn commit(&self) -> Result<Spent> {
        let (server, folder) = (
            self.server()?,
            sumac_registry_server::Folder::open(&Disk::real(), &self.root)?,
        );
        let (status, own) = (folder.status()?, thread_cpu_time());
        let (closed, mut spent) = measure::timed(|| {
            if status.waiting > 0 {
                server.urge();
            }
            self.bench.block_on(
                self.client
                    .wait_for(status.commit + u64::from(status.waiting > 0)),
            )
        });
        spent.cpu -= (thread_cpu_time() - own).as_secs_f64();
        Ok(closed.map(|()| spent)?)
    }

    pub(super) fn newest(&self) -> Result<u64> {
        Ok(self.bench.block_on(self.client.commit())?)
    }

    /// Asks the same of random entries.
    pub(super) fn get(&self, Load { count, together }: Load, ask: Ask) -> Result<Spent> {
        let mut rng = self.rng.clone();
        let mut question =
            |_| client::question((self.heads[rng.gen_range(0..self.heads.len())].0, ask));
        let request = |_| GetRequest {
            questions: (0..together).map(&mut question).collect(),
            ..GetRequest::default()
        };
        let requests = Vec::from_iter((0..count / together).map(request));
        let (replies, spent) = self.call_all(&requests, async |client, it| client.get(it).await)?;
        let pages = replies.iter().flat_map(|reply| &reply.pages);
        ensure!(
            pages.filter(|page| !page.is_empty()).count() == count,
            "a proof is missing"
        );
        Ok(spent)
    }

    pub(super) fn page(&self, entry: EntryId, ask: Ask) -> Result<(Checkpoint, Vec<u8>)> {
        let (checkpoint, mut pages) = self.bench.block_on(self.client.pages([(entry, ask)]))?;
        Ok((
            checkpoint,
            pages.pop().context("the registry has sent no page")?,
        ))
    }

    pub(super) fn read(&self, reader: &mut Reader) -> Result<()> {
        Ok(self.bench.block_on(self.client.read(reader, u64::MAX))?)
    }

    /// Has `reader` check its next page, and returns that.
    pub(super) fn advance(&self, reader: &mut Reader) -> Result<Vec<u8>> {
        let policy = self.client.policy();
        let (checkpoint, page) = self.page(reader.entry(), reader.ask(policy))?;
        reader.read(policy, &checkpoint, &page)?;
        Ok(page)
    }
}
