//! No upgrade gives a signed request another meaning, changes the backend, or leaves the mirror short of keys.

use std::fs;

use sumac_apps::kv::{self, STORE};
use sumac_circuits::prelude::*;
use sumac_kvstore::Disk;
use sumac_operator::{Ending, MirrorChoice, check_folder};
use sumac_primitives::Fr;

use crate::common::{self, failure, sumac};
use crate::local::{FAR, Local, Variant, Version, result};
use crate::under;

/// As [`kv::put`], with its arguments the other way round.
#[method]
fn put(cx: &Cx, value: Var<u64>, key: Var<u64>) {
    cx.put(STORE, key, value);
}

fn swapped() -> Program {
    Program::new("kv").method::<kv::get>().method::<put>()
}

const SWAP: &str = "put(key: u64, value: u64) becomes put(value: u64, key: u64)";

under!(poseidon, spartan: async the_service_refuses_other_arguments_also_for_a_name_that_comes_back);

async fn the_service_refuses_other_arguments_also_for_a_name_that_comes_back(variant: Variant) {
    let local = Local::kv(variant);
    let swapped = Version::new("kv-swapped", &swapped(), variant);
    let read_only = Program::new("kv").method::<kv::get>();
    let read_only = Version::new("kv-read-only", &read_only, variant);
    local.prover().allow_all();
    read_only.prover.allow_all();
    let signed_long_ago = local.put(1, 2);

    for (running, next) in [(&local.version, &read_only), (&read_only, &local.version)] {
        let service = running.start(local.dir(), |_| {}).await;
        let refusal = local.upgrade(&service, &swapped).await.unwrap_err();
        assert!(refusal.to_string().contains(SWAP), "{refusal}");
        service.submit(local.get(1)).await.unwrap();
        local.upgrade(&service, next).await.unwrap();
        service.shutdown().await.unwrap();
    }

    let service = local.start().await;
    service.submit(signed_long_ago).await.unwrap();
    let read = service.submit(local.get(1)).await.unwrap();
    assert_eq!(result(&read), Fr::from(2));
    assert_eq!(service.audit().await.unwrap(), 4);
    let verifier = (local.verifier())
        .accept_upgrade(read_only.keys.release().hash())
        .accept_upgrade(local.version.keys.release().hash());
    assert_eq!({ verifier }.run().unwrap().audited, 4);
}

/// `sumac govern upgrade`, to the binary's own `kv`.
fn upgrade_command(local: &Local, variant: Variant) -> std::process::Command {
    let mut command = sumac();
    command.args(["govern", "upgrade"]).arg(local.dir());
    command.arg("--keys").arg(variant.keys("kv"));
    command
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_command_refuses_other_arguments_before_it_pauses_or_copies_keys() {
    let local = Local::new("kv-swapped", &swapped(), Suite::Poseidon);
    local.prover().allow_all();
    let service = local.start().await;
    let put = || local.sign(1, "put", &[2.into(), 1.into()], FAR);
    service.submit(put()).await.unwrap();

    let refusal = failure(&mut upgrade_command(&local, Variant::poseidon()));
    let swap = "put(value: u64, key: u64) becomes put(key: u64, value: u64)";
    assert!(refusal.contains(swap), "{refusal}");
    assert!(refusal.contains("has never had"), "{refusal}");
    // A pause would have closed an epoch.
    let status = service.status();
    assert_eq!((status.audited, status.amendments), (0, 0));
    let copies = fs::read_dir(local.dir().join("keys"));
    assert_eq!(copies.map_or(0, Iterator::count), 0);
    assert_eq!(service.submit(put()).await.unwrap().seq, 2);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_command_allows_another_result_and_says_what_clients_must_do() {
    /// Says only whether there is a value.
    #[method]
    fn get(cx: &Cx, key: Var<u64>) -> Var<bool> {
        cx.exists(STORE, key)
    }
    let program = Program::new("kv").method::<get>();
    let local = Local::new("kv-exists", &program, Suite::Poseidon);
    local.prover().allow_all();
    let service = local.start().await;
    let output = upgrade_command(&local, Variant::poseidon())
        .output()
        .unwrap();
    let notes = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{notes}");
    assert!(notes.contains("reasons of `get` have changed"), "{notes}");
    assert!(matches!(service.ended().await, Ending::Amended));
}

under!(poseidon, spartan: threaded the_mirror_is_whole_before_the_upgraded_service_starts_again);

async fn the_mirror_is_whole_before_the_upgraded_service_starts_again(variant: Variant) {
    let read_only = Program::new("kv").method::<kv::get>();
    let (local, scratch) = (
        Local::new("kv-read-only", &read_only, variant),
        tempfile::tempdir().unwrap(),
    );
    let mirror = MirrorChoice::At(scratch.path().into());
    let service = local.start_with(|options| options.mirror = mirror).await;
    common::json(&mut upgrade_command(&local, variant), 0);
    service.shutdown().await.unwrap();
    for side in [local.dir(), scratch.path()] {
        assert_eq!(check_folder(&Disk::real(), side).unwrap(), []);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_upgrade_to_the_other_backend_is_refused_and_the_service_goes_on() {
    let (groth16, spartan) = (Variant::poseidon(), Variant::spartan());
    for (from, to) in [(groth16, spartan), (spartan, groth16)] {
        let (local, next) = (Local::kv(from), Version::new("kv", &kv::program(), to));
        let service = local.start().await;
        let cause = format!(
            "changes the backend from {} to {}",
            from.backend, to.backend
        );
        for refusal in [
            failure(&mut upgrade_command(&local, to)),
            local
                .upgrade(&service, &next)
                .await
                .unwrap_err()
                .to_string(),
        ] {
            assert!(refusal.contains(&cause), "{refusal}");
        }
        assert_eq!(service.submit(local.put(1, 2)).await.unwrap().seq, 1);
        assert_eq!(service.status().amendments, 0);
    }
}
