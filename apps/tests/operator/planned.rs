//! Upgrades that are checked beforehand, and a governor on another machine.

use std::fs::{self, File};
use std::process::Stdio;

use serde_json::{Value, json};
use sumac_apps::{kv, ledger};
use sumac_circuits::prelude::*;
use sumac_trace::Verifier;

use crate::common::{self, Service, failure, json, sumac, wait_for};
use crate::local::{FAR, Local, Variant, Version, result};
use crate::under;

mod older {
    use super::*;

    /// The binary's `get` takes a `u64`.
    #[method]
    pub(super) fn get(cx: &Cx, key: Var<u32>) -> Var<u32> {
        cx.get(Table::<u32, u32>::new(1), key)
    }
}

/// A service that runs `program`, which the binary holds in another version.
fn service_of(label: &str, program: &Program, variant: Variant) -> Local {
    let local = Local::new(label, program, variant);
    fs::remove_file(local.dir().join("governor.key")).unwrap();
    local
}

fn check(service: &Local, flags: &[&str], code: i32) -> Value {
    let mut command = sumac();
    command
        .args(["govern", "upgrade", "--check"])
        .arg(service.dir());
    json(command.args(flags), code)
}

#[test]
fn a_check_needs_no_keys_and_no_server_and_names_every_obstacle() {
    for variant in [Variant::poseidon(), Variant::spartan()] {
        let service = service_of("kv-get", &Program::new("kv").method::<kv::get>(), variant);
        let found = check(&service, &[], 0);
        assert_eq!(
            (&found["passes"], &found["suite"]),
            (&json!(true), &json!("poseidon"))
        );
        let other = check(&service, &["--program", ledger::program().name()], 1);
        assert_eq!(
            other["notes"],
            json!(["`get` is gone, and calls of it are refused."])
        );

        let service = service_of(
            "kv-narrow",
            &Program::new("kv").method::<older::get>(),
            variant,
        );
        let found = check(&service, &[], 1);
        let causes = [
            "packs records differently",
            "table 1 from u32 → u32 to u64 → u64",
            "get(key: u32) becomes",
        ];
        let obstacles = found["obstacles"].as_array().unwrap();
        assert_eq!(obstacles.len(), causes.len(), "{found}");
        for (obstacle, cause) in obstacles.iter().zip(causes) {
            assert!(obstacle.as_str().unwrap().contains(cause), "{obstacle}");
        }
    }
}

under!(poseidon, spartan: async a_service_with_room_takes_a_wider_table_and_keeps_its_state);

async fn a_service_with_room_takes_a_wider_table_and_keeps_its_state(variant: Variant) {
    /// Moves a value of the first table to one with a long key and two blocks.
    #[method]
    fn promote(cx: &Cx, key: Var<u64>) -> Var<i128> {
        const WIDE: Table<LongKey, [i128; 2]> = Table::new(2);
        let value = -cx.get(kv::STORE, key).to_signed::<i128>();
        cx.put(WIDE, cx.long_key(key), [value; 2]);
        -value
    }
    let first = Program::new("roomy").method::<kv::put>().reserve(208, 2);
    let next = Version::new("roomy-2", &first.clone().method::<promote>(), variant);
    let local = Local::new("roomy", &first, variant);
    local.prover().allow_all();
    next.prover.allow_all();
    let service = local.start().await;
    service.submit(local.put(1, 7)).await.unwrap();
    local.upgrade(&service, &next).await.unwrap();
    service.shutdown().await.unwrap();

    let service = next.start(local.dir(), |_| {}).await;
    let reply = service.submit(next.sign(local.id, 1, "promote", &[1.into()], FAR));
    assert_eq!(result(&reply.await.unwrap()), 7.into());
    service.audit().await.unwrap();
    let mut verifier = local.verifier().accept_upgrade(next.keys.release().hash());
    assert_eq!(verifier.run().unwrap().audited, 2);
}

#[test]
fn a_governor_elsewhere_signs_only_what_it_names_and_a_pause_without_it_ends() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let governor = service.path("governor.key");
    fs::rename(service.dir.join("governor.key"), &governor).unwrap();
    let server = service.serve(&[]);
    server.call("ann", &["put", "key=1", "value=7"]);
    json(
        sumac().args(["govern", "upgrade", "--check", &server.url]),
        0,
    );

    let keys = common::keys_of("kv-again", &kv::program(), Suite::Poseidon);
    let release = sumac_proving::Manifest::read(&keys)
        .unwrap()
        .release()
        .hash();
    let propose = |name: &str, wait: &str| {
        let mut command = service.command(&["govern", "upgrade", "--wait", wait]);
        command
            .arg("--keys")
            .arg(&keys)
            .arg("--propose")
            .arg(service.path(name));
        command
    };
    let sign = |name: &str, id: &str, release: &str| {
        let mut command = sumac();
        command.args(["govern", "sign", "--service", id, "--release", release]);
        command
            .arg("--governor")
            .arg(&governor)
            .arg(service.path(name));
        command
    };
    let (id, hash, other) = (service.id.to_string(), release.to_string(), "11".repeat(32));

    assert!(failure(&mut propose("first", "1")).contains("did not come, and nothing has changed"));
    server.call("ann", &["put", "key=1", "value=8"]);
    assert!(failure(&mut propose("first", "1")).contains("exists"));
    json(&mut sign("first", &id, &hash), 0);

    let (mut waiting, log) = (propose("second", "600"), service.path("waiting.log"));
    waiting
        .stdout(Stdio::null())
        .stderr(File::create(&log).unwrap());
    let mut waiting = waiting.spawn().unwrap();
    wait_for("the proposal", || {
        service.path("second").exists().then_some(())
    });
    assert_eq!(service.status()["running"]["paused"], true);
    assert!(failure(&mut sign("second", &other, &hash)).contains("nothing was signed"));
    assert!(failure(&mut sign("second", &id, &other)).contains("not what you named"));

    // The signature for the earlier head is passed over.
    fs::rename(service.path("first.signed"), service.path("second.signed")).unwrap();
    let is_told = || {
        fs::read_to_string(&log)
            .unwrap()
            .contains("not the governor's signature")
    };
    wait_for("the complaint", || is_told().then_some(()));
    fs::remove_file(service.path("second.signed")).unwrap();
    assert_eq!(json(&mut sign("second", &id, &hash), 0)["audited"], 2);
    assert!(waiting.wait().unwrap().success());

    assert_eq!(server.call("ann", &["get", "key=1"])["result"], "8");
    service.audit();
    let verifier = Verifier::new(File::open(service.trace()).unwrap(), service.id);
    assert_eq!(verifier.accept_upgrade(release).run().unwrap().audited, 3);
}
