//! Who may work for a service, and how they reach it.

use std::fs;

use rustix::process::Signal;
use serde_json::Value;

use crate::cluster::{Cluster, NO_LOCAL, Worker, metric, put};
use crate::common::{Service, Suite, failure, keys};
use crate::nats::Nats;

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn two_workers_share_the_jobs_and_strangers_are_refused_by_name() {
    let cluster = Cluster::new();
    let mut workers = ["one", "two"].map(|name| cluster.worker(name, &[]));
    let elsewhere = cluster.worker("elsewhere", &["--nats-namespace", "other"]);
    let server = cluster.serve(NO_LOCAL);
    for (name, program, suite, cause) in [
        (
            "keys",
            "kv",
            Suite::Mimc,
            "worker keys has other keys for kv",
        ),
        (
            "app",
            "ledger",
            Suite::Poseidon,
            "the program ledger and the service runs kv",
        ),
    ] {
        let error = Worker::start(&cluster.nats.url(), &keys(program, suite), name, &[]).error();
        assert!(error.contains(cause), "{error}");
        assert!(
            cluster.status_of(name)["refused"]
                .as_str()
                .unwrap()
                .contains(cause)
        );
        assert!(server.log().contains(cause));
    }
    assert_eq!(metric(server.metrics, "sumac_workers_refused "), 2.0);

    put(&server, 20);
    cluster.assert_verified_through(20);
    for (worker, name) in workers.iter().zip(["one", "two"]) {
        let made = metric(worker.metrics, "sumac_local_proof_seconds_count");
        assert!(made > 0.0);
        assert_eq!(cluster.status_of(name)["proofs"].as_f64(), Some(made));
        let log = worker.log();
        let mut lines = log
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        assert!(lines.any(|line| line["message"] == "proved a job" && line["circuit"].is_string()));
    }
    assert_eq!(metric(elsewhere.metrics, "sumac_worker_admitted"), 0.0);

    workers[0].signal(Signal::TERM);
    assert_eq!(workers[0].exit(), Some(0));
    assert_eq!(metric(server.metrics, "sumac_workers "), 1.0);
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn with_tls_and_credentials_a_worker_needs_all_of_them() {
    const PASSWORD: &str = "correct-horse";
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let file = |name: &str, text: &str| {
        fs::write(service.path(name), text).unwrap();
        service.path(name).to_str().unwrap().to_owned()
    };
    let identity = |name: &str| {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = file(&format!("{name}.key"), &made.signing_key.serialize_pem());
        (file(name, &made.cert.pem()), key)
    };
    let ((nats_cert, nats_key), (cert, key)) = (identity("nats"), identity("client"));
    let tls = [
        "--tlsverify",
        "--tlscert",
        &nats_cert,
        "--tlskey",
        &nats_key,
        "--tlscacert",
        &cert,
    ];
    let nats = Nats::start(&[&["-js", "--user", "sumac", "--pass", PASSWORD], &tls[..]].concat());

    let right = file("right", &format!("sumac:{PASSWORD}\n"));
    let wrong = ["--nats-credentials", &file("wrong", "sumac:battery-staple")];
    let secret: &[&str] = &["--nats-credentials", &right];
    let authority: &[&str] = &["--nats-ca", &nats_cert];
    let client: &[&str] = &["--nats-cert", &cert, "--nats-key", &key];
    let cluster = Cluster {
        service,
        nats,
        keys: keys("kv", Suite::Poseidon),
    };
    for flags in [
        [secret, authority].concat(),
        [secret, client].concat(),
        [authority, client].concat(),
        [&wrong, authority, client].concat(),
    ] {
        let error = cluster.worker("stranger", &flags).error();
        assert!(error.contains("cannot connect to NATS"), "{error}");
        assert!(
            !error.contains(PASSWORD) && !error.contains("staple"),
            "{error}"
        );
    }

    let all = [secret, authority, client].concat();
    let server = cluster.serve(&[&all, NO_LOCAL, &["--log", "trace"]].concat());
    let worker = cluster.worker("member", &all);
    put(&server, 1);
    cluster.assert_verified_through(1);
    assert!(!(server.log() + &worker.log()).contains(PASSWORD));
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_token_or_an_nkey_seed_lets_a_worker_in() {
    let scratch = tempfile::tempdir().unwrap();
    let file = |name: &str, text: &str| {
        fs::write(scratch.path().join(name), text).unwrap();
        scratch.path().join(name).to_str().unwrap().to_owned()
    };
    let (user, keys) = (nkeys::KeyPair::new_user(), keys("kv", Suite::Poseidon));
    let by_nkey = format!("users: [{{ nkey: {} }}]", user.public_key());
    for (rule, secret) in [
        ("token: sesame", "sesame"),
        (&by_nkey, &user.seed().unwrap()),
    ] {
        let nats = Nats::start(&[
            "-c",
            &file("config", &format!("authorization {{ {rule} }}")),
        ]);
        let error = Worker::start(&nats.url(), &keys, "stranger", &[]).error();
        assert!(error.contains("authorization violation"), "{error}");
        let flags = ["--nats-credentials", &file("secret", secret)];
        let member = Worker::start(&nats.url(), &keys, "member", &flags);
        assert!(member.metrics.is_some(), "it did not start");
    }
}

#[test]
#[ignore = "needs nats-server; .ci/run runs it"]
fn a_server_without_jetstream_or_without_tls_is_named_as_the_cause() {
    let (service, nats) = (Service::init("kv", Suite::Poseidon, &[]), Nats::start(&[]));
    for (url, advice) in [
        (nats.url(), "start nats-server with JetStream"),
        (
            format!("tls://127.0.0.1:{}", nats.port),
            "it must offer TLS",
        ),
    ] {
        let mut serve = service.command(&["serve", "--listen", "127.0.0.1:0", "--nats", &url]);
        let error = failure(&mut serve);
        assert!(error.contains(advice), "{error}");
    }
}
