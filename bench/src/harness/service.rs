//! One service on a node, with a client connected to it.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use sumac_circuits::{Address, Call, Data};
use sumac_client::{Client, Endpoint, Reply, Request, SigningKey};
use sumac_operator::{Folder, InitOptions, Options, Status};
use sumac_primitives::{Fr, Key, Value};
use sumac_trace::{Genesis, ServiceId, Verdict, Verifier};

use super::Node;
use super::protocol::Ask;
use crate::measure::{Spent, timed};

/// How many requests are under way at once when their order does not matter.
const CONCURRENT_CALLS: usize = 64;

/// How a service starts. Under Groth16 audits run only when asked for, and under Spartan every
/// option is the default.
pub(crate) struct ServiceOptions {
    params: Vec<Fr>,
    batch_wait: Duration,
    history: bool,
    records: Option<Box<dyn Iterator<Item = (Key, Value)>>>,
}

impl ServiceOptions {
    /// The server's defaults, with the program's parameters.
    pub(crate) fn new(params: impl Data) -> Self {
        let mut leaves = Vec::new();
        params.write(&mut leaves);
        Self {
            params: leaves,
            batch_wait: Options::BATCH_WAIT,
            history: false,
            records: None,
        }
    }

    /// Waits longer for batches to fill. Under a steady stream they always do, and this makes the
    /// first ones of a short run like those.
    pub(crate) fn full_batches(self) -> Self {
        Self {
            batch_wait: Duration::from_millis(500),
            ..self
        }
    }

    /// Keeps every request and answer.
    pub(crate) fn history(self) -> Self {
        Self {
            history: true,
            ..self
        }
    }

    /// Starts with records, by rising key, that no request accounts for.
    pub(crate) fn preload(self, records: impl Iterator<Item = (Key, Value)> + 'static) -> Self {
        Self {
            records: Some(Box::new(records)),
            ..self
        }
    }
}

/// A call and its caller.
pub(crate) struct Task {
    caller: SigningKey,
    method: &'static str,
    args: Vec<Fr>,
}

impl Task {
    pub(crate) fn new<R: Data>(caller: &SigningKey, call: Call<R>) -> Self {
        Self {
            caller: caller.clone(),
            method: call.method_name(),
            args: call.args().to_vec(),
        }
    }

    pub(crate) fn method(&self) -> &'static str {
        self.method
    }

    pub(crate) fn caller(&self) -> Address {
        self.caller.public_key().address()
    }

    pub(crate) fn args(&self) -> &[Fr] {
        &self.args
    }
}

/// How requests are sent.
#[derive(Clone, Copy)]
pub(crate) enum Order {
    /// On one ordered stream.
    AsGiven,
    /// As concurrent calls, which may conflict.
    Any,
}

/// How a service is found at a start.
#[derive(Clone, Copy)]
pub(crate) enum Stop {
    Clean,
    /// Without the mark of a clean stop, so that it rebuilds its index.
    Crash,
}

/// A running service. Dropping it stops it and deletes its folder.
pub(crate) struct Service<'a> {
    node: &'a Node<'a>,
    folder: Folder,
    batch_wait: Duration,
    url: String,
    client: Client,
}

impl<'a> Service<'a> {
    pub(crate) fn start(node: &'a Node<'a>, options: ServiceOptions) -> Result<Self> {
        let ServiceOptions {
            params,
            batch_wait,
            history,
            records,
        } = options;
        let (root, keys) = (node.bench.scratch("service"), &node.keys.keys);
        let mut init = InitOptions::default();
        init.copy_keys = false;
        let genesis = match records {
            None => sumac_operator::init(&root, keys, params, &init)?,
            Some(records) => sumac_operator::preload_unproven(&root, keys, params, &init, records)?,
        };
        let folder = Folder::open(&init.disk, &root)?;
        let (url, client) = open(node, &folder, genesis.id(), batch_wait, history)?;
        Ok(Self {
            node,
            folder,
            batch_wait,
            url,
            client,
        })
    }

    /// Stops it, and starts it on `node`. Gives the seconds from that start until it has
    /// caught up with its journal.
    pub(crate) fn move_to(&mut self, node: &'a Node<'a>, stop: Stop) -> Result<f64> {
        self.node.ask::<()>(&Ask::Close(self.root()))?;
        if let Stop::Crash = stop {
            fs::remove_file(self.folder.store().join("seal"))?;
        }
        let (started, id) = (Instant::now(), self.client.service());
        (self.url, self.client) = open(node, &self.folder, id, self.batch_wait, false)?;
        self.node = node;
        self.await_proofs()?;
        Ok(started.elapsed().as_secs_f64())
    }

    /// Where it listens.
    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn status(&self) -> Result<Status> {
        self.node.ask(&Ask::Status(self.root()))
    }

    /// Its client, whose futures run under `Bench::block_on`.
    pub(crate) fn client(&self) -> &Client {
        &self.client
    }

    /// Signs tasks, which is a client's work and no part of any measurement.
    pub(crate) fn sign(&self, tasks: &[Task]) -> Result<Vec<Request>> {
        let sign = |task: &Task| Ok(self.client.sign(&task.caller, task.method, &task.args)?);
        tasks.iter().map(sign).collect()
    }

    /// Sends requests, and gives their checked replies in the same order. Some may be rejections.
    pub(crate) fn submit(&self, requests: Vec<Request>, order: Order) -> Result<Vec<Reply>> {
        self.node.bench.block_on(async {
            if let Order::Any = order {
                let calls = stream::iter(&requests).map(|request| self.client.submit(request));
                return Ok(calls.buffered(CONCURRENT_CALLS).try_collect().await?);
            }
            let (mut stream, mut replies) = (self.client.ordered(), Vec::new());
            requests
                .into_iter()
                .for_each(|request| stream.push(request));
            while let Some(reply) = stream.next().await? {
                replies.push(reply);
            }
            Ok(replies)
        })
    }

    /// Waits until every answered request has its proof in the trace, and under Spartan its close.
    pub(crate) fn await_proofs(&self) -> Result<()> {
        self.node.ask(&Ask::Prove(self.root()))
    }

    /// Runs tasks, which must all be accepted. Gives the time from the first request until
    /// [`Self::await_proofs`] ends, and the node's CPU time over that span, both for each request.
    pub(crate) fn prove(&self, tasks: &[Task], order: Order) -> Result<Spent> {
        Ok(self.prove_with_client(tasks, order)?.0)
    }

    /// The same, and the client's CPU time for each over that span.
    pub(crate) fn prove_with_client(&self, tasks: &[Task], order: Order) -> Result<(Spent, f64)> {
        let requests = self.sign(tasks)?;
        let cpu = self.node.usage()?.cpu;
        let (replies, client) = timed(|| {
            let replies = self.submit(requests, order)?;
            self.await_proofs().map(|()| replies)
        });
        let (replies, cpu) = (replies?, self.node.usage()?.cpu - cpu);
        for (task, reply) in tasks.iter().zip(&replies) {
            reply
                .result()
                .map_err(|reason| anyhow!("a {} was rejected: {reason}", task.method))?;
        }
        let server = Spent { cpu, ..client };
        Ok((server.per(tasks.len()), client.per(tasks.len()).cpu))
    }

    /// Audits all answered requests, and says whether the epoch closed. Over preloaded records
    /// Groth16 proves every mapper, and then does not.
    pub(crate) fn audit(&self) -> Result<bool> {
        self.node.ask(&Ask::Audit(self.root()))
    }

    /// The trace as it stands.
    pub(crate) fn trace(&self) -> Result<Vec<u8>> {
        Ok(fs::read(self.folder.trace())?)
    }

    /// Audits, and verifies that the trace then vouches for every request.
    pub(crate) fn verify(&self) -> Result<Verdict> {
        ensure!(self.audit()?, "the audit does not balance");
        let verdict = Verifier::new(&self.trace()?[..], self.client.service()).run()?;
        ensure!(
            verdict.unaudited == 0,
            "{} requests are not audited",
            verdict.unaudited
        );
        Ok(verdict)
    }

    pub(crate) fn node(&self) -> &Node<'a> {
        self.node
    }

    pub(crate) fn genesis(&self) -> Result<Genesis> {
        Ok(sumac_operator::read_charter(&self.folder)?
            .genesis()
            .clone())
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.folder.root().to_owned()
    }
}

fn open(
    node: &Node,
    folder: &Folder,
    id: ServiceId,
    batch_wait: Duration,
    history: bool,
) -> Result<(String, Client)> {
    let folder = folder.root().to_owned();
    let address: SocketAddr = node.ask(&Ask::Open {
        folder,
        batch_wait,
        history,
    })?;
    let url = format!("http://{address}");
    let client = node
        .bench
        .block_on(Endpoint::new(&url).service(id).connect())?;
    Ok((url, client))
}

impl Drop for Service<'_> {
    fn drop(&mut self) {
        // Whatever is left goes with the scratch folder.
        _ = self.node.ask::<()>(&Ask::Close(self.root()));
        _ = fs::remove_dir_all(self.root());
    }
}
