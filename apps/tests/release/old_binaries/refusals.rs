//! What they cannot read, they never call valid, and leave as it was.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use sumac_circuits::prelude::*;
use sumac_kvstore::Disk;
use sumac_operator::{Options, Recovered, Service, read_signing_key};
use sumac_proving::{Keys, Pool, PoolOptions};
use sumac_trace::Change;

use crate::common::{keys, keys_of};
use crate::registry::{self, AT};
use crate::site::{FIRST_KEYS, FIRST_SERVICE, Site, fields};
use crate::{spartan, timed};

const TOO_OLD: &str = "needs a newer Sumac";

/// Their commands on the stopped `service`, and on a `receipt` of it.
fn require_folder_refused(site: &Site) {
    let trace = site.read("service/trace");
    for (line, code) in [
        ("sumac-0.1.0 serve service --listen 127.0.0.1:0", 2),
        ("sumac-0.1.0 status service", 2),
        ("sumac-0.1.0 backup service old-backup", 2),
        ("sumac-verify-0.1.0 trace service/trace", 1),
        ("sumac-verify-0.1.0 outputs service/trace", 1),
        ("sumac-verify-0.1.0 receipt receipt service/trace", 1),
        ("sumac-verify-0.1.0 compare service/trace service/trace", 1),
    ] {
        site.says(line, code, TOO_OLD);
    }
    assert_eq!(site.read("service/trace"), trace);
    site.require_whole("service");
}

/// Their commands on a service that runs.
fn require_server_refused(site: &Site, call: &str) {
    site.says(&format!("sumac-0.1.0 call {call} --as ann"), 2, TOO_OLD);
    site.says("sumac-verify-0.1.0 trace $SUMAC_SERVER", 1, TOO_OLD);
}

#[test]
#[ignore = "needs the first release; .ci/release runs it"]
fn they_refuse_a_spartan_service_and_its_keys() {
    let mut site = timed::site();
    site.says("sumac-0.1.0 init other --keys keys", 2, "upgrade Sumac");
    require_folder_refused(&site);
    let _server = site.serve("sumac serve service");
    require_server_refused(&site, "balance asset=BTC");
    site.says("sumac-0.1.0 submit rows.csv", 2, TOO_OLD);
    site.says("sumac-verify-0.1.0 fetch $SUMAC_SERVER copy", 2, TOO_OLD);
    assert_eq!(site.run("sumac audit service")["audited"], 35);
    site.run("sumac-verify receipt receipt service/trace");
}

#[test]
#[ignore = "needs the first release; .ci/release runs it"]
fn they_refuse_a_groth16_service_whose_genesis_names_a_registry() {
    let mut site = Site::with(&[]);
    site.copy(FIRST_KEYS, "keys");
    let _registry = registry::serve(&mut site);
    site.init(&format!("sumac init service --keys keys {AT}"));
    let server = site.serve("sumac serve service");
    site.run("sumac call put key=1 value=7 --as ann --receipt receipt");
    require_server_refused(&site, "get key=1");
    super::stop(server);
    require_folder_refused(&site);
    let _server = site.serve("sumac serve service");
    let reply = site.run("sumac call get key=1 --as ann");
    assert_eq!(fields(&reply, ["seq", "result"]), json!([2, "7"]));
}

/// Returns the time.
#[method]
fn stamp(cx: &Cx) -> Var<u64> {
    cx.now()
}

/// Serves in this process, since the `sumac` binary lacks the upgraded program.
async fn serve(site: &mut Site, keys: &Arc<Keys>) -> Service {
    let without_tables = PoolOptions {
        table_bytes: 0,
        ..PoolOptions::default()
    };
    let pool = Arc::new(Pool::new(keys.clone(), without_tables).unwrap());
    let mut options = Options::default();
    options.server.listen = ([127, 0, 0, 1], 0).into();
    let recovered = Recovered::open(&site.path("service"), options).unwrap();
    let running = recovered.start(keys, pool).await.unwrap();
    site.set("SUMAC_SERVER", &format!("http://{}", running.address()));
    running
}

/// The upgrade is the trace's last entry, which they must not cut off as a torn write.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs the first release; .ci/release runs it"]
async fn they_refuse_a_service_from_its_upgrade_to_a_release_of_version_2() {
    let open = |folder: &Path, program: &Program| Arc::new(Keys::open(folder, program).unwrap());
    let (kv, mut site) = (sumac_apps::kv::program, Site::with(&[]));
    let (first, timed) = (keys("kv", Suite::Poseidon), kv().method::<stamp>());
    let second = keys_of("kv-timed", &timed, Suite::Poseidon);
    let next = open(&second, &timed);
    site.set("KEYS", first.to_str().unwrap());
    site.init("sumac-0.1.0 init service --keys $KEYS");

    let running = serve(&mut site, &open(&first, &kv())).await;
    site.run("sumac-0.1.0 call put key=1 value=7 --as ann --receipt receipt");
    let governor = read_signing_key(&Disk::real(), &site.path("service/governor.key")).unwrap();
    let folder = sumac_operator::Folder::open(&Disk::real(), &site.path("service")).unwrap();
    folder.add_keys(&next).unwrap();
    let upgrade = Change::Upgrade(next.release().clone());
    let governed = running.govern(|chain| chain.sign_amendment(&governor, upgrade));
    governed.await.unwrap();
    running.ended().await;
    running.shutdown().await.unwrap();
    require_folder_refused(&site);

    let running = serve(&mut site, &next).await;
    site.run("sumac call stamp --as ann --receipt timed.receipt");
    site.run("sumac audit service");
    require_server_refused(&site, "get key=1");
    let rest = format!("service/trace --accept-upgrade {}", next.release().hash());
    site.says(&format!("sumac-verify-0.1.0 trace {rest}"), 1, TOO_OLD);
    site.says(
        &format!("sumac-verify-0.1.0 receipt timed.receipt {rest}"),
        1,
        TOO_OLD,
    );
    site.run(&format!("sumac-verify receipt timed.receipt {rest}"));
    running.shutdown().await.unwrap();
}

#[test]
#[ignore = "needs the first release; .ci/release runs it"]
fn they_refuse_a_groth16_release_of_version_2_in_a_genesis_and_as_keys() {
    let mut site = Site::with(&["0.1.1/groth16"]);
    site.set("SUMAC_SERVICE", timed::GROTH16_SERVICE);
    site.says("sumac-verify-0.1.0 trace timed.trace", 1, TOO_OLD);
    site.says(
        "sumac-verify-0.1.0 receipt timed.receipt timed.trace",
        1,
        TOO_OLD,
    );
    let timed = sumac_apps::kv::program().method::<stamp>();
    site.set(
        "KEYS",
        keys_of("kv-timed", &timed, Suite::Poseidon)
            .to_str()
            .unwrap(),
    );
    site.says("sumac-0.1.0 init other --keys $KEYS", 2, "manifest.json");
    assert!(!site.path("other").exists());
}

#[test]
#[ignore = "needs the first release; .ci/release runs it"]
fn they_take_no_new_file_for_one_that_they_know() {
    let mut site = Site::with(&["0.1.1"]);
    site.set("SUMAC_SERVICE", FIRST_SERVICE);
    let verify = |words: &str| format!("sumac-verify-0.1.0 {words} groth16/service/trace");
    for file in ["groth16/disclosure", "spartan/attestation"] {
        site.says(
            &verify(&format!("receipt {file}")),
            2,
            "not a sumac-receipt",
        );
    }
    site.says(&verify("trace --checkpoint registry/cache"), 2, TOO_OLD);
    let wallet = "sumac-0.1.0 wallet address spartan/auditor.key ann";
    site.says(wallet, 2, "not a sumac-wallet");
    for folder in ["registry/registry", "dictionary/sequencer", "vault/v/0"] {
        let serve = format!("sumac-0.1.0 serve {folder} --listen 127.0.0.1:0");
        site.says(&serve, 2, "holds no service");
    }

    site.set("SUMAC_SERVICE", spartan::SERVICE);
    for system in ["spartan", "registry", "dictionary"] {
        let evidence = format!("sumac-verify-0.1.0 evidence {system}/fork.evidence");
        site.says(&evidence, 1, TOO_OLD);
    }
    let checkpoint = site.read("spartan/checkpoint");
    let resume = "sumac-verify-0.1.0 trace spartan/service/trace --checkpoint spartan/checkpoint";
    site.says(resume, 1, TOO_OLD);
    assert_eq!(site.read("spartan/checkpoint"), checkpoint);
    for copy in ["mirror", "backup"] {
        let restore = format!("sumac-0.1.0 restore spartan/{copy} restored --risk-reusing-seq");
        site.says(&restore, 2, TOO_OLD);
        site.require_whole(&format!("spartan/{copy}"));
    }
}
