//! Whatever ails a NATS cluster of three nodes, the operator says so and the trace ends verified.

use std::future::pending;
use std::sync::Arc;

use async_nats::jetstream::stream::{Config, StorageType};
use futures_util::FutureExt;
use sumac_proving::{NatsOptions, Pool, PoolOptions, Prover};
use tokio::runtime::Runtime;
use tokio::sync::RwLock;

use crate::cluster::{NO_LOCAL, Worker, metric, put};
use crate::common::{Server, Service, Suite, keys, wait_for};
use crate::faults::{Scripted, kv_keys};
use crate::nodes::Nodes;

const NO_LIMITS: &str = "max_memory: -1";
const LOCAL_PROOFS: &str = "sumac_local_proof_seconds_count";
const FULL: &str = "resource limits exceeded";
const STALLED: &str = "sumac_queue_stalled ";

/// The key-value service, and a cluster for it.
struct Site {
    service: Service,
    nodes: Nodes,
}

impl Site {
    fn new(limits: &str) -> Self {
        Self {
            service: Service::init("kv", Suite::Poseidon, &[]),
            nodes: Nodes::start(limits),
        }
    }

    fn serve(&self, flags: &[&str]) -> Server {
        let (url, user) = (self.nodes.url(), self.nodes.credentials("operator"));
        let nats = ["--nats", &url, "--nats-credentials", &user];
        let metrics = ["--metrics", "127.0.0.1:0"];
        self.service.serve(&[&nats, &metrics[..], flags].concat())
    }

    /// It is named after its user.
    fn worker(&self, user: &str) -> Worker {
        let flags = ["--nats-credentials", &self.nodes.credentials(user)];
        let keys = keys("kv", Suite::Poseidon);
        Worker::start(&self.nodes.url(), &keys, user, &flags)
    }

    /// A worker that finishes no job while `brake` is held. Dropping the runtime ends it.
    fn braked_worker(&self, brake: Arc<RwLock<()>>) -> Runtime {
        let (runtime, keys) = (Runtime::new().unwrap(), kv_keys());
        let pool = Pool::new(
            keys.clone(),
            PoolOptions {
                threads: 1,
                table_bytes: 0,
            },
        )
        .unwrap();
        let prover = Arc::new(Scripted(move |job| {
            let (proof, brake) = (pool.prove(job), brake.clone());
            brake.read_owned().then(|_| proof).boxed()
        }));
        let mut options = NatsOptions::new(self.nodes.url());
        options.credentials = Some(self.nodes.credentials("worker").into());
        let worker = sumac_proving::Worker::connect(&options, "braked", keys, prover, 1);
        runtime.spawn(runtime.block_on(worker).unwrap().run(pending()));
        runtime
    }

    /// Returns the last `seq`.
    fn wait_until_all_is_proven(&self) -> u64 {
        wait_for("proofs", || {
            let status = self.service.status();
            (status["proven"] == status["executed"]).then(|| status["proven"].as_u64().unwrap())
        })
    }

    /// Sends one request, and waits for its proof.
    fn prove_one(&self, server: &Server) {
        put(server, 1);
        self.wait_until_all_is_proven();
    }

    #[track_caller]
    fn assert_all_verified(&self) {
        let seq = self.wait_until_all_is_proven();
        assert_eq!(self.service.audit(), seq);
        assert_eq!(self.service.verify().audited, seq);
    }

    /// The operator proves a request itself, and has said why.
    #[track_caller]
    fn assert_falls_back(&self, server: &Server, cause: &str) {
        let before = metric(server.metrics, LOCAL_PROOFS);
        self.prove_one(server);
        assert!(metric(server.metrics, LOCAL_PROOFS) > before);
        assert_eq!(metric(server.metrics, STALLED), 1.0);
        let log = server.log();
        let warning = "the job queue does not flow; proving here";
        let warned = |line: &str| line.contains(warning) && line.contains(cause);
        assert!(log.lines().any(warned));
    }

    /// The stall ends with no request to prompt it, and workers prove again.
    #[track_caller]
    fn assert_recovers(&self, server: &Server) {
        wait_for("a worker's proof", || {
            (metric(server.metrics, STALLED) == 0.0).then_some(())?;
            let before = metric(server.metrics, LOCAL_PROOFS);
            self.prove_one(server);
            (metric(server.metrics, LOCAL_PROOFS) == before).then_some(())
        });
        self.assert_all_verified();
    }
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn workers_go_on_after_the_queues_node_restarts_under_load() {
    let mut site = Site::new(NO_LIMITS);
    let server = site.serve(NO_LOCAL);
    let brake = Arc::new(RwLock::new(()));
    let _worker = site.braked_worker(brake.clone());
    // The queue counts from 1 again if it is lost, and must not catch up by chance.
    (0..8).for_each(|_| site.prove_one(&server));

    // One job is with the worker, one is in the queue, and more requests wait behind them.
    let held = brake.blocking_write();
    let before = site.nodes.queue().0.state.last_sequence;
    put(&server, 6);
    let node = wait_for("a job to wait in the queue", || {
        let (queue, node) = site.nodes.queue();
        (queue.state.last_sequence >= before + 2).then_some(node)
    });
    site.nodes.kill(node);
    site.nodes.revive(node);
    drop(held);
    site.assert_all_verified();
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn workers_go_on_and_the_operator_starts_while_the_queues_node_is_down() {
    let mut site = Site::new(NO_LIMITS);
    let server = site.serve(NO_LOCAL);
    let _worker = site.worker("worker");
    site.prove_one(&server);
    let (queue, node) = site.nodes.queue();
    site.nodes.kill(node);
    site.prove_one(&server);
    assert_eq!(queue.config.num_replicas, 3);

    server.stop();
    let server = site.serve(NO_LOCAL);
    put(&server, 1);
    site.assert_all_verified();
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_queue_with_room_for_one_replica_moves_off_a_node_that_is_down() {
    let mut site = Site::new("max_memory: 100KB, max_bytes_required: true");
    let server = site.serve(NO_LOCAL);
    let _worker = site.worker("worker");
    site.prove_one(&server);
    let (queue, node) = site.nodes.queue();
    // Newer servers count an account's room once for all replicas.
    let alone = queue.config.num_replicas == 1;
    assert_eq!(server.log().contains("rests on one node"), alone);
    site.nodes.kill(node);
    put(&server, 1);
    site.assert_all_verified();
    assert!(!alone || server.log().contains("does not flow; nothing is proven"));
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn the_operator_proves_and_starts_while_two_nodes_are_down() {
    let mut site = Site::new(NO_LIMITS);
    let server = site.serve(&[]);
    let _worker = site.worker("worker");
    site.prove_one(&server);
    let (_, node) = site.nodes.queue();
    let down = [node, (node + 1) % 3];
    down.into_iter().for_each(|node| site.nodes.kill(node));
    site.assert_falls_back(&server, "");
    server.stop();
    let server = site.serve(&[]);
    site.assert_falls_back(&server, "");
    down.into_iter().for_each(|node| site.nodes.revive(node));
    site.assert_recovers(&server);
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn the_operator_proves_while_jetstreams_memory_is_full() {
    let site = Site::new("max_memory: 1MB");
    let server = site.serve(&[]);
    let _worker = site.worker("worker");
    site.prove_one(&server);
    let filler = Config {
        name: "filler".into(),
        storage: StorageType::Memory,
        ..Config::default()
    };
    wait_for("the memory to fill", || {
        site.nodes.ask(async |jetstream| {
            jetstream.create_stream(filler.clone()).await.ok()?;
            for bytes in [1 << 16, 1 << 11, 1 << 6] {
                let send = async || {
                    jetstream
                        .publish("filler", vec![0; bytes].into())
                        .await?
                        .await
                };
                let error = loop {
                    if let Err(error) = send().await {
                        break error;
                    }
                };
                error.to_string().contains(FULL).then_some(())?;
            }
            Some(())
        })
    });
    // Nodes tell each other of an account's use only now and then. Until they agree, one may take
    // a job that another drops, and then no refusal names the cause.
    wait_for("the queue to stall", || {
        site.prove_one(&server);
        (metric(server.metrics, STALLED) == 1.0).then_some(())
    });
    assert!(metric(server.metrics, LOCAL_PROOFS) > 0.0);
    assert!(server.log().contains("check JetStream's nodes and memory"));
    wait_for("the memory to be freed", || {
        site.nodes.ask(async |jetstream| {
            _ = jetstream.delete_stream("filler").await;
            let gone = jetstream.get_stream("filler").await.err()?;
            gone.to_string().contains("stream not found").then_some(())
        })
    });
    site.assert_recovers(&server);
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn the_operator_proves_while_no_worker_may_use_jetstream() {
    let site = Site::new(NO_LIMITS);
    let server = site.serve(&[]);
    let barred = site.worker("no-api");
    site.assert_falls_back(&server, "$JS.API.>");
    assert!(barred.log().contains("cannot take jobs from the queue"));
    assert!(server.log().contains("a worker cannot reach the job queue"));
    assert_eq!(site.service.status()["workers"][0]["threads"], 0);
    let _allowed = site.worker("worker");
    site.assert_recovers(&server);
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn the_queue_fits_an_account_that_limits_pending_acks_and_wants_a_size() {
    let site = Site::new("max_memory: 8MB, max_bytes_required: true, max_ack_pending: 10");
    let server = site.serve(NO_LOCAL);
    let _worker = site.worker("worker");
    put(&server, 3);
    site.assert_all_verified();
    assert_eq!(site.nodes.queue().0.config.num_replicas, 3);
    assert!(!server.log().contains("does not flow"));
}
