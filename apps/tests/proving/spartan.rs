//! A Spartan service whose requests, opens and drops are proven by workers.

use std::sync::Arc;

use sumac_primitives::Fr;
use sumac_primitives::spartan::blinding_base;
use sumac_proving::{Job, Keys, Pool, PoolOptions, Prover};

use crate::cluster::{Cluster, NO_LOCAL, Worker, metric, put};
use crate::common::{Backend, Suite, keys};
use crate::faults::{LOCAL_PROOFS, lie_until_refused};

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn workers_alone_prove_requests_opens_and_drops_over_several_epochs() {
    let cluster = Cluster::with(Backend::Spartan);
    let server = cluster.serve(NO_LOCAL);
    let workers = ["one", "two"].map(|name| cluster.worker(name, &[]));
    put(&server, 3);
    // A key that is only read is opened, and dropped again.
    server.call("ann", &["get", "key=9"]);
    cluster.assert_verified_through(4);
    put(&server, 2);
    cluster.assert_verified_through(6);

    let logs = workers.each_ref().map(Worker::log).concat();
    for circuit in ["put", "get", "audit.open", "audit.drop"] {
        assert!(
            logs.contains(&format!(r#""circuit":"{circuit}""#)),
            "{circuit}: {logs}"
        );
    }
    assert_eq!(metric(server.metrics, LOCAL_PROOFS), 0.0);
    assert_eq!(
        metric(
            server.metrics,
            "sumac_job_setbacks_total{cause=\"invalid\"}"
        ),
        0.0
    );

    let groth16 = Worker::start(
        &cluster.nats.url(),
        &keys("kv", Suite::Poseidon),
        "old",
        &[],
    );
    assert!(groth16.error().contains("other keys"));
}

/// Such a proof would enter the trace and verify, and then the epoch could never close.
#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_good_proof_of_a_total_under_another_blinding_is_refused() {
    let cluster = Cluster::with(Backend::Spartan);
    let keys = Arc::new(Keys::open(&cluster.keys, &sumac_apps::kv::program()).unwrap());
    let pool = Pool::new(keys.clone(), PoolOptions::default()).unwrap();
    let server = cluster.serve(NO_LOCAL);
    put(&server, 1);
    lie_until_refused(&cluster, keys, move |job| {
        let Job::Spartan(mut job) = job else {
            panic!("{job:?} is for another backend");
        };
        job.total_blinding += Fr::from(1);
        job.statement.total = (job.statement.total.decompress().unwrap() + blinding_base()).into();
        pool.prove(Job::Spartan(job))
    });
    assert_eq!(cluster.service.status()["proven"], 0);

    let _honest = cluster.worker("honest", &[]);
    cluster.assert_verified_through(1);
}
