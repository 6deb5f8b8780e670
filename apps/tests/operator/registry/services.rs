//! Services that publish their closes, and one auditor who demands the registry.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Process, Site};
use crate::common::{
    Auditor, Backend, Server, Service, Suite, failure, files_under, json, lines, sumac, wait_for,
};

/// No epoch closes unasked.
const ON_DEMAND: &[&str] = &["--audit-interval", "0"];

fn with<'a>(flags: &'a [String], more: &[&'a str]) -> Vec<&'a str> {
    flags
        .iter()
        .map(String::as_str)
        .chain(more.iter().copied())
        .collect()
}

fn create(server: &Server, asset: &str, more: &[&str]) {
    server.call(
        "bank",
        &[&["create", &format!("asset={asset}")], more].concat(),
    );
}

fn publish(service: &Service) {
    json(service.command(&["audit"]).arg("--published"), 0);
}

/// `sumac-verify WORDS…`, with the registry's flags.
fn demanding(auditor: &Auditor, site: &Site, words: &[&str]) -> Command {
    let mut command = auditor.command(words);
    command.args(site.flags());
    command
}

fn audited(auditor: &Auditor, site: &Site, trace: &str, code: i32) -> Value {
    json(&mut demanding(auditor, site, &["trace", trace]), code)["audited"].clone()
}

fn one_auditor_alone_tells_the_published_history_from_all_others(backend: Backend) {
    let mut site = Site::new(&[]);
    let registry = site.serve();
    site.put(&["before", "00"]);
    let service = Service::init_with("ledger", Suite::Mimc, backend, &with(&site.flags(), &[]));
    let (auditor, server) = (Auditor::of(&service, "auditor"), service.serve(ON_DEMAND));
    create(&server, "USD", &[]);
    publish(&service);
    fs::copy(service.trace(), service.path("old.trace")).unwrap();
    server.stop();
    let twin = Service::copy_of(&service.path(""), service.id);

    // While the registry is down, requests and audits go on, and are not audited to anyone.
    drop(registry);
    let server = service.serve(ON_DEMAND);
    let [receipt, disclosure] =
        ["receipt", "disclosure"].map(|it| service.path(it).display().to_string());
    create(
        &server,
        "EUR",
        &["--receipt", &receipt, "--disclosure", &disclosure],
    );
    server.call("bank", &["supply", "asset=EUR"]);
    assert_eq!(service.audit(), 3);
    wait_for("the trouble", || {
        service.status()["running"]["publication"]["error"]
            .as_str()
            .map(drop)
    });
    server.stop();
    let _registry = site.serve();
    let network = format!(
        "[[service]]\nid = \"{}\"\ntrace = \"service/trace\"\n",
        service.id
    );
    fs::write(service.path("network.toml"), network).unwrap();
    let run = |words: &[&str], code| json(&mut demanding(&auditor, &site, words), code);
    let commands = |trace| {
        [
            vec!["trace", trace, "--through", "3"],
            vec!["receipt", "receipt", trace],
            vec!["disclosure", "disclosure", "--trace", trace],
            vec![
                "attest",
                trace,
                "--through",
                "3",
                "--key",
                "auditor",
                "--out",
                "attestation",
            ],
        ]
    };
    let rows = || {
        lines(&mut demanding(
            &auditor,
            &site,
            &["outputs", "service/trace"],
        ))
        .len()
    };
    let reconciled =
        || run(&["reconcile", "network.toml"], 0)["services"][0]["trace"]["audited"].clone();
    let verdict = run(&["trace", "service/trace"], 0);
    assert_eq!(
        (&verdict["audited"], &verdict["unaudited"]),
        (&json!(1), &json!(2))
    );
    assert_eq!(
        (&verdict["publication"]["closed"], &verdict["methods"]),
        (&json!(3), &json!({ "create": 1 }))
    );
    commands("service/trace")
        .iter()
        .for_each(|words| _ = run(words, 3));
    let rows_before = rows();
    assert_eq!(reconciled(), 1);

    let server = service.serve(ON_DEMAND);
    publish(&service);
    commands(&server.url)
        .iter()
        .for_each(|words| _ = run(words, 0));
    assert!(rows() > rows_before && reconciled() == 3);
    assert_eq!(
        run(&["trace", "old.trace"], 3)["publication"]["missing_epoch"],
        2
    );

    // Without the flags nothing counts, and nothing is attested.
    fs::remove_file(service.path("attestation")).unwrap();
    for words in commands("service/trace")
        .into_iter()
        .chain([vec!["reconcile", "network.toml"]])
    {
        json(&mut auditor.command(&words), 3);
    }
    assert!(!service.path("attestation").exists());

    // A copy of the service closes the same epoch otherwise, and sees that it is one.
    let other = twin.serve(ON_DEMAND);
    create(&other, "CHF", &[]);
    twin.audit();
    let stuck = || {
        twin.status()["running"]["publication"]["error"]
            .as_str()
            .map(str::to_owned)
    };
    assert!(wait_for("the copy's complaint", stuck).contains("stale copy"));
    for (number, words) in commands(&other.url).iter().enumerate() {
        let evidence = format!("{number}.evidence");
        run(&[&words[..], &["--evidence", &evidence]].concat(), 1);
        assert_eq!(
            json(&mut auditor.command(&["evidence", &evidence]), 0)["fraud"],
            "fork"
        );
    }
    assert_eq!(run(&["trace", &other.url], 1)["fault"]["rule"], "V72");

    let mut elsewhere = Site::new(&[]);
    elsewhere.url.clone_from(&site.url);
    let error = failure(&mut demanding(
        &auditor,
        &elsewhere,
        &["trace", "service/trace"],
    ));
    assert!(error.contains("genesis names the registry"), "{error}");
    server.stop();
    let error = failure(service.command(&["serve"]).args(elsewhere.flags()));
    assert!(error.contains("genesis names the registry"), "{error}");
}
under_each_backend!(one_auditor_alone_tells_the_published_history_from_all_others);

#[test]
fn an_older_service_publishes_and_changes_its_key_while_the_registry_is_down() {
    let mut site = Site::new(&[]);
    let registry = site.serve();
    let service = Service::init_with("ledger", Suite::Mimc, Backend::Spartan, &[]);
    let (auditor, mirror) = (Auditor::of(&service, "auditor"), service.path("mirror"));
    let server = service.serve(ON_DEMAND);
    create(&server, "USD", &[]);
    service.audit();
    assert_eq!(audited(&auditor, &site, &server.url, 0), 0);
    server.stop();

    let flags = site.flags();
    let flags = with(
        &flags,
        &[
            "--audit-interval",
            "0",
            "--mirror",
            mirror.to_str().unwrap(),
        ],
    );
    let server = service.serve(&flags);
    let mut follow = demanding(
        &auditor,
        &site,
        &["trace", &server.url, "--follow", "--json"],
    );
    follow
        .args(["--through", "4", "--cache", "cache"])
        .stdout(Stdio::piped());
    publish(&service);
    let mut follower = Process(follow.stderr(Stdio::null()).spawn().unwrap());
    let mut verdicts = BufReader::new(follower.0.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&verdicts.next().unwrap().unwrap()).unwrap();
    assert_eq!(next()["audited"], 1);
    fs::copy(service.trace(), service.path("old.trace")).unwrap();

    drop(registry);
    for asset in ["EUR", "CHF"] {
        json(&mut service.command(&["govern", "operator-key"]), 0);
        create(&server, asset, &[]);
    }
    create(&server, "JPY", &[]);
    service.audit();
    // The mirror has all that it takes to go on, without the governor.
    let address = server.kill();
    fs::remove_dir_all(&service.dir).unwrap();
    json(sumac().arg("restore").arg(&mirror).arg(&service.dir), 0);
    fs::remove_file(service.dir.join("governor.key")).unwrap();
    let _registry = site.serve();
    let server = service.serve_on(address, ON_DEMAND);
    publish(&service);

    let last = next();
    assert_eq!(
        (&last["audited"], &last["methods"]),
        (&json!(4), &json!({ "create": 4 }))
    );
    assert_eq!(follower.0.wait().unwrap().code(), Some(0));
    let old = json(&mut demanding(&auditor, &site, &["trace", "old.trace"]), 3);
    assert_eq!(
        old["publication"]["missing_key"],
        service.status()["operator"]
    );
    assert_eq!(
        json(&mut auditor.command(&["trace", &server.url]), 0)["audited"],
        4
    );
    server.stop();

    for path in files_under(&service.dir.join("registry")) {
        let whole = fs::read(&path).unwrap();
        fs::write(&path, &whole[1..]).unwrap();
        assert_eq!(
            json(&mut service.command(&["check"]), 1)["damaged"],
            json!([path])
        );
        fs::write(&path, whole).unwrap();
    }
}

#[test]
fn a_governor_elsewhere_appoints_the_writer_with_the_new_key() {
    let mut site = Site::new(&[]);
    let _registry = site.serve();
    let governor = json(&mut site.sumac(&["govern", "new-key", "governor"]), 0);
    let flags = site.flags();
    let flags = with(
        &flags,
        &["--governor-public", governor["governor"].as_str().unwrap()],
    );
    let service = Service::init_with("ledger", Suite::Mimc, Backend::Spartan, &flags);
    let server = service.serve(ON_DEMAND);
    create(&server, "USD", &[]);
    service.audit();
    let stuck = || {
        service.status()["running"]["publication"]["error"]
            .as_str()
            .map(str::to_owned)
    };
    assert!(wait_for("the complaint", stuck).contains("sumac govern operator-key"));

    let (proposal, mut propose) = (
        site.path("proposal"),
        service.command(&["govern", "operator-key"]),
    );
    propose
        .arg("--propose")
        .arg(&proposal)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut proposing = Process(propose.spawn().unwrap());
    let file: Value = wait_for("the proposal", || {
        serde_json::from_slice(&fs::read(&proposal).ok()?).ok()
    });
    let bytes = file["proposal"].as_str().unwrap();
    let mut sign = site.sumac(&["govern", "sign", "proposal", "--governor", "governor"]);
    sign.args([
        "--service",
        &service.id.to_string(),
        "--operator-key",
        &bytes[bytes.len() - 64..],
    ]);
    json(&mut sign, 0);
    assert!(proposing.0.wait().unwrap().success());
    publish(&service);
    assert_eq!(
        audited(&Auditor::of(&service, "auditor"), &site, &server.url, 0),
        1
    );
}

#[test]
#[ignore = "needs python; .ci/run runs it"]
fn the_python_client_calls_a_service_whose_genesis_names_a_registry() {
    let mut site = Site::new(&[]);
    let _registry = site.serve();
    let flags = site.flags();
    let service = Service::init_with("ledger", Suite::Mimc, Backend::Spartan, &with(&flags, &[]));
    let (server, id) = (service.serve(ON_DEMAND), service.id.to_string());
    let mut python = Command::new("sumac-python");
    python.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../clients/python/examples/ledger.py"
    ));
    python.args(["--server", &server.url, "--service", &id, "--asset", "EUR"]);
    let ran = python
        .arg("--wallet")
        .arg(&service.wallet)
        .arg("--receipt")
        .arg(service.wallet.with_extension("receipt"))
        .output()
        .unwrap();
    assert!(ran.status.success(), "{ran:?}");
    publish(&service);
    let auditor = Auditor::of(&service, "auditor");
    assert_eq!(audited(&auditor, &site, &server.url, 0), 6);
}
