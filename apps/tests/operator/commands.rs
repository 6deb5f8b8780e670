//! `init`, `serve`, `status` and `audit`, as an operator meets them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::common::{Service, Suite, failure, json, keys, sumac, wait_for};
use crate::local::Variant;
use crate::under;

fn progress(status: &Value) -> [u64; 3] {
    ["executed", "proven", "audited"].map(|name| status[name].as_u64().unwrap())
}

under!(poseidon, spartan: a_service_goes_on_after_a_kill_and_after_sigterm);

fn a_service_goes_on_after_a_kill_and_after_sigterm(variant: Variant) {
    let service = variant.init("kv");
    assert_eq!(progress(&service.status()), [0, 0, 0]);
    let server = service.serve(&["--batch-wait", "3600000", "--audit-interval", "0"]);
    server.call("ann", &["put", "key=1", "value=7"]);
    assert!(service.status()["running"].is_object());
    assert_eq!(service.status()["backend"], variant.backend.to_string());

    let address = server.kill();
    let status = service.status();
    assert_eq!(
        (progress(&status), &status["running"]),
        ([1, 0, 0], &Value::Null)
    );
    assert!(failure(&mut service.command(&["audit"])).contains("not running"));

    let server = service.serve_on(address, &["--audit-interval", "1"]);
    assert_eq!(server.call("bob", &["get", "key=1"])["result"], "7");
    wait_for("the timer's audit", || {
        (progress(&service.status()) == [2, 2, 2]).then_some(())
    });
    server.stop();
    assert_eq!(progress(&service.status()), [2, 2, 2]);
    assert_eq!(service.verify().audited, 2);
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let keys = keys("kv", Suite::Poseidon);
    let serve = |flags: &[&str]| {
        failure(
            service
                .command(&["serve", "--listen", "127.0.0.1:0"])
                .args(flags),
        )
    };
    let expect = |error: String, cause: &str| assert!(error.contains(cause), "{error}");

    expect(
        failure(service.command(&["init"]).arg("--keys").arg(&keys)),
        "not empty",
    );
    let new = service.path("new");
    expect(
        failure(
            sumac()
                .arg("init")
                .arg(&new)
                .arg("fee=1")
                .arg("--keys")
                .arg(&keys),
        ),
        "fee",
    );
    assert!(!new.exists());
    expect(failure(sumac().arg("status").arg(&new)), "holds no service");
    expect(serve(&["--max-backlog", "1000000"]), "backlog is from 1 to");
    let other_keys = crate::common::keys("kv", Suite::Mimc);
    expect(
        serve(&["--keys", other_keys.to_str().unwrap()]),
        "these keys are of release",
    );

    let _running = service.serve(&[]);
    expect(serve(&[]), "in use");
    assert!(service.status()["running"].is_object());
}

under!(poseidon, spartan: secrets_are_private_and_stay_out_of_logs_and_metrics);

fn secrets_are_private_and_stay_out_of_logs_and_metrics(variant: Variant) {
    const VALUE: &str = "918273645546372819";
    let service = variant.init("kv");
    let server = service.serve(&[
        "--metrics",
        "127.0.0.1:0",
        "--log",
        "trace",
        "--log-format",
        "json",
    ]);
    server.call("ann", &["put", "key=1", &format!("value={VALUE}")]);
    assert_eq!(service.audit(), 1);

    let metrics = server.scrape();
    for line in [
        "sumac_requests_executed_total 1\n",
        "sumac_requests_refused_total{cause=\"disk\"} 0\n",
        "sumac_backlog 0\n",
        "sumac_audited 1\n",
        "sumac_audit_lag 0\n",
        "sumac_batch_seconds_count 1\n",
        "sumac_disk_free_bytes ",
        "sumac_stage_cpu_seconds_total{stage=\"commit\"} 0.",
    ] {
        assert!(metrics.contains(line), "{line}: {metrics}");
    }

    let log = server.log();
    assert!(
        log.lines()
            .all(|line| serde_json::from_str::<Value>(line).is_ok()),
        "{log}"
    );
    assert!(log.contains("closed an epoch") && !log.contains(VALUE));
    let secrets = fs::read_dir(service.dir.join("secrets"))
        .unwrap()
        .map(|file| file.unwrap().path());
    for path in secrets.chain(["governor.key", "endpoint"].map(|name| service.dir.join(name))) {
        assert_eq!(
            fs::metadata(&path).unwrap().permissions().mode() & 0o777,
            0o600
        );
        let text = fs::read_to_string(&path).unwrap();
        let secret = text
            .split([' ', '"'])
            .find(|word| word.len() == 64)
            .unwrap();
        assert!(
            !log.contains(secret) && !metrics.contains(secret),
            "{path:?}"
        );
    }
}

under!(poseidon, spartan: an_audit_of_nothing_closes_no_epoch);

fn an_audit_of_nothing_closes_no_epoch(variant: Variant) {
    let service = variant.init("kv");
    let server = service.serve(&[]);
    assert_eq!(service.audit(), 0);
    server.call("ann", &["get", "key=1"]);
    assert_eq!([service.audit(), service.audit()], [1, 1]);
    assert_eq!(json(&mut service.command(&["status"]), 0)["epochs"], 1);
}
