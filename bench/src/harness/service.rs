//! One service on a node, with a client connected to it.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use sumac_circuits::{Call, Data};
use sumac_client::{Client, Endpoint, Reply, Request, SigningKey};
use sumac_operator::{Folder, InitOptions, Options};
use sumac_primitives::{Fr, Key, Value};
use sumac_trace::{Verdict, Verifier};

use super::Node;
use super::protocol::Ask;
use crate::measure::Spent;

/// How many requests are under way at once when their order does not matter.
const CONCURRENT_CALLS: usize = 64;

/// How a service starts. Audits run only when asked for.
pub(crate) struct ServiceOptions {
    params: Vec<Fr>,
    batch_wait: Duration,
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
}

/// How requests are sent.
#[derive(Clone, Copy)]
pub(crate) enum Order {
    /// On one ordered stream.
    AsGiven,
    /// As concurrent calls, which may conflict.
    Any,
}

/// A running service. Dropping it stops it and deletes its folder.
pub(crate) struct Service<'a> {
    node: &'a Node<'a>,
    folder: Folder,
    client: Client,
}

impl<'a> Service<'a> {
    pub(crate) fn start(node: &'a Node<'a>, options: ServiceOptions) -> Result<Self> {
        let ServiceOptions {
            params,
            batch_wait,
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
        let address: SocketAddr = node.ask(&Ask::Open {
            folder: root,
            batch_wait,
        })?;
        let endpoint = Endpoint::new(format!("http://{address}")).service(genesis.id());
        let client = node.bench.block_on(endpoint.connect())?;
        Ok(Self {
            node,
            folder,
            client,
        })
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

    /// Waits until every answered request has its proof in the trace.
    pub(crate) fn await_proofs(&self) -> Result<()> {
        self.node.ask(&Ask::Prove(self.root()))
    }

    /// Runs tasks, which must all be accepted. Gives the time from the first request until the
    /// last proof is in the trace, and the node's CPU time over that span, both for each request.
    pub(crate) fn prove(&self, tasks: &[Task], order: Order) -> Result<Spent> {
        let requests = self.sign(tasks)?;
        let (cpu, started) = (self.node.usage()?.cpu, Instant::now());
        let replies = self.submit(requests, order)?;
        self.await_proofs()?;
        let spent = Spent {
            wall: started.elapsed().as_secs_f64(),
            cpu: self.node.usage()?.cpu - cpu,
        };
        for (task, reply) in tasks.iter().zip(&replies) {
            reply
                .result()
                .map_err(|reason| anyhow!("a {} was rejected: {reason}", task.method))?;
        }
        Ok(spent.per(tasks.len()))
    }

    /// Audits all answered requests, and says whether the epoch closed. Over preloaded records
    /// it proves every mapper, and then does not.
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

    fn root(&self) -> PathBuf {
        self.folder.root().to_owned()
    }
}

impl Drop for Service<'_> {
    fn drop(&mut self) {
        // Whatever is left goes with the scratch folder.
        _ = self.node.ask::<()>(&Ask::Close(self.root()));
        _ = fs::remove_dir_all(self.root());
    }
}
