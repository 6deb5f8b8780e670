//! Whatever happens to workers, NATS or the operator, the trace ends verified.

use std::future::{pending, ready};
use std::sync::Arc;

use futures_util::{FutureExt, StreamExt};
use rustix::process::Signal;
use sumac_primitives::groth16::DigestBlinding;
use sumac_proving::{
    Inputs, Job, Keys, NatsError, NatsOptions, Pool, PoolOptions, Prover, Proving, Worker,
};
use sumac_trace::internal::groth16::Proof;
use tokio::runtime::Runtime;

use crate::cluster::{Cluster, NO_LOCAL, metric, put};
use crate::common::{PATIENCE, Suite, keys, wait_for};

pub(crate) const LOCAL_PROOFS: &str = "sumac_local_proof_seconds_count";

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_worker_killed_mid_proof_loses_no_job() {
    let cluster = Cluster::new();
    let server = cluster.serve(NO_LOCAL);
    let mut sent = 0;
    // On a busy machine the proof may be done before the signal arrives.
    wait_for("a worker to die with a job in its hands", || {
        let mut doomed = cluster.worker("doomed", &[]);
        put(&server, 1);
        sent += 1;
        wait_for("a job to be taken", || {
            doomed.log().contains("took a job").then_some(())
        });
        doomed.signal(Signal::KILL);
        assert_eq!(doomed.exit(), None);
        (!doomed.log().contains("proved a job")).then_some(())
    });
    assert!(cluster.service.status()["proven"].as_u64().unwrap() < sent);
    let _heir = cluster.worker("heir", &[]);
    cluster.assert_verified_through(sent);
}

/// Answers each job with what its closure makes of it.
pub(crate) struct Scripted<F>(pub(crate) F);

impl<F: Fn(Job) -> Proving + Send + Sync> Prover for Scripted<F> {
    fn prove(&self, job: Job) -> Proving {
        self.0(job)
    }

    fn capacity(&self) -> usize {
        1
    }
}

pub(crate) fn kv_keys() -> Arc<Keys> {
    let opened = Keys::open(&keys("kv", Suite::Poseidon), &sumac_apps::kv::program());
    Arc::new(opened.unwrap())
}

/// Runs a worker named `liar` until the operator refuses it.
pub(crate) fn lie_until_refused(
    cluster: &Cluster,
    keys: Arc<Keys>,
    lie: impl Fn(Job) -> Proving + Send + Sync + 'static,
) {
    let options = NatsOptions::new(cluster.nats.url());
    let ended = Runtime::new().unwrap().block_on(async {
        let worker = Worker::connect(&options, "liar", keys, Arc::new(Scripted(lie)), 1).await;
        tokio::time::timeout(PATIENCE, worker.unwrap().run(pending())).await
    });
    let Ok(Err(NatsError::Refused(reason))) = ended else {
        panic!("{ended:?}");
    };
    assert!(
        reason.starts_with("worker liar returned 3 invalid proofs"),
        "{reason}"
    );
    assert_eq!(cluster.status_of("liar")["refused"], reason);
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_bad_proof_is_refused_and_its_job_goes_to_another_worker() {
    let cluster = Cluster::new();
    let server = cluster.serve(NO_LOCAL);
    put(&server, 1);
    lie_until_refused(&cluster, kv_keys(), |_| {
        let junk = Proof::from_bytes([7; Proof::BYTES]);
        ready(Ok(sumac_proving::Proof::Groth16(junk))).boxed()
    });
    assert_eq!(cluster.service.status()["proven"], 0);
    assert!(
        server
            .log()
            .contains("local proving is off, so it goes out again")
    );

    let _honest = cluster.worker("honest", &[]);
    cluster.assert_verified_through(1);
    assert_eq!(metric(server.metrics, "sumac_jobs_failing_total"), 1.0);
    assert_eq!(metric(server.metrics, LOCAL_PROOFS), 0.0);
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_good_proof_under_another_blinding_is_refused_and_its_job_is_proven_locally() {
    let cluster = Cluster::new();
    // Before the server starts, which waits for a worker only so long.
    let keys = kv_keys();
    let pool = Pool::new(keys.clone(), PoolOptions::default()).unwrap();
    let server = cluster.serve(&[]);
    put(&server, 1);
    lie_until_refused(&cluster, keys.clone(), move |job| {
        let job = job.as_groth16().unwrap();
        let Inputs::Batch(mut batch) = job.inputs().clone() else {
            panic!("no audit has begun");
        };
        batch.blinding = DigestBlinding::from_uniform_bytes(&[5; 64]);
        let (machine, size) = (keys.machine(), job.circuit().size());
        let statement = batch.statement(machine.schema(), machine.suite()).unwrap();
        pool.prove(Job::batch(
            size,
            batch,
            statement.public_inputs(size).unwrap(),
        ))
    });
    cluster.wait_until_proven(1);
    assert!(
        server
            .log()
            .contains("a job has failed 3 times on workers; proving it here")
    );
    let invalid = "sumac_job_setbacks_total{cause=\"invalid\"}";
    assert_eq!(metric(server.metrics, invalid), 3.0);
    assert_eq!(metric(server.metrics, LOCAL_PROOFS), 1.0);

    let _honest = cluster.worker("honest", &[]);
    cluster.assert_verified_through(1);
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_result_delivered_twice_is_taken_once() {
    const RESULTS: &str = "sumac.default.results";
    let cluster = Cluster::new();
    let server = cluster.serve(NO_LOCAL);
    let runtime = Runtime::new().unwrap();
    runtime.block_on(async {
        let connect = async_nats::ConnectOptions::new().no_echo();
        let client = connect.connect(cluster.nats.url()).await.unwrap();
        let mut results = client.subscribe(RESULTS).await.unwrap();
        client.flush().await.unwrap();
        tokio::spawn(async move {
            while let Some(result) = results.next().await {
                client.publish(RESULTS, result.payload).await.unwrap();
            }
        });
    });
    let worker = cluster.worker("only", &[]);
    put(&server, 4);
    cluster.assert_verified_through(4);

    let made = metric(worker.metrics, LOCAL_PROOFS);
    assert!(made >= 2.0);
    assert_eq!(cluster.status_of("only")["proofs"].as_f64(), Some(made));
    wait_for("each copy to be ignored", || {
        (metric(server.metrics, "sumac_results_ignored_total") == made).then_some(())
    });
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn jobs_that_nats_forgot_in_a_restart_go_out_again() {
    let mut cluster = Cluster::new();
    let server = cluster.serve(NO_LOCAL);
    let worker = cluster.worker("only", &[]);
    put(&server, 1);
    cluster.wait_until_proven(1);

    // The worker is held still, so that the restart finds a job that is not done.
    let runtime = Runtime::new().unwrap();
    let mut jobs = runtime.block_on(async {
        let client = async_nats::connect(cluster.nats.url()).await.unwrap();
        let jobs = client.subscribe("sumac.default.jobs").await.unwrap();
        client.flush().await.unwrap();
        jobs
    });
    worker.signal(Signal::STOP);
    put(&server, 1);
    runtime.block_on(jobs.next()).unwrap();
    server.call("ann", &["get", "key=0"]);
    runtime.block_on(jobs.next()).unwrap();
    cluster.nats = cluster.nats.restart_empty();
    put(&server, 1);
    worker.signal(Signal::CONT);

    cluster.assert_verified_through(4);
    assert!(server.log().contains("lost the connection to NATS"));
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn workers_outlast_a_restart_of_the_operator() {
    let cluster = Cluster::new();
    let server = cluster.serve(NO_LOCAL);
    let worker = cluster.worker("only", &[]);
    put(&server, 1);
    cluster.wait_until_proven(1);
    // It wakes up with a job of an operator that is gone.
    worker.signal(Signal::STOP);
    put(&server, 4);
    server.kill();

    let server = cluster.serve(NO_LOCAL);
    assert_eq!(cluster.service.status()["proven"], 1);
    worker.signal(Signal::CONT);
    put(&server, 1);
    cluster.assert_verified_through(6);
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn without_a_worker_jobs_wait_or_are_proven_locally_as_the_operator_chose() {
    let (strict, lenient) = (Cluster::new(), Cluster::new());
    let (waiting, proving) = (strict.serve(NO_LOCAL), lenient.serve(&[]));
    put(&waiting, 3);
    put(&proving, 3);
    lenient.assert_verified_through(3);
    assert!(proving.log().contains("there is no worker; proving here"));
    assert!(
        waiting
            .log()
            .contains("there is no worker; nothing is proven")
    );
    assert_eq!(strict.service.status()["proven"], 0);

    let _late = [&strict, &lenient].map(|cluster| cluster.worker("late", &[]));
    strict.assert_verified_through(3);
    lenient.status_of("late");
    let proven_here = metric(proving.metrics, LOCAL_PROOFS);
    put(&proving, 1);
    lenient.assert_verified_through(4);
    assert_eq!(metric(proving.metrics, LOCAL_PROOFS), proven_here);
}
