//! A change of the operator's key, and an upgrade of the program.

use std::fs::{self, File};

use sumac_apps::ledger::{self, BALANCES};
use sumac_circuits::prelude::*;
use sumac_kvstore::{Disk, Fault, FaultKind, Simulation};
use sumac_operator::{Control, Ending, Folder, Options, Recovered, read_signing_key};
use sumac_primitives::Fr;
use sumac_proto::Refusal;
use sumac_trace::{Change, Receipt, SigningKey, Verifier};

use crate::common::{self, Service, failure, json, sumac};
use crate::local::{FAR, Local, Variant, Version, address, code, key, result, until};
use crate::under;

/// Tells the caller whether it holds any of an asset.
#[method]
fn holds(cx: &Cx, asset: Var<Code>) -> Var<bool> {
    cx.exists(BALANCES, (asset, cx.caller()))
}

/// The ledger's tables with few of its methods, so that its keys are quick to make.
fn small_ledger() -> Program {
    Program::new("ledger")
        .method::<ledger::create>()
        .method::<ledger::issue>()
}

fn governor(folder: &Folder) -> SigningKey {
    read_signing_key(&Disk::real(), &folder.governor_key()).unwrap()
}

async fn amend(service: sumac_operator::Service, governor: &SigningKey, change: Change) {
    service
        .govern(|chain| chain.sign_amendment(governor, change))
        .await
        .unwrap();
    assert!(matches!(service.ended().await, Ending::Amended));
    service.shutdown().await.unwrap();
}

under!(mimc, poseidon, spartan: async balances_carry_over_an_upgrade_and_a_new_key_and_only_the_governor_decides);

async fn balances_carry_over_an_upgrade_and_a_new_key_and_only_the_governor_decides(
    variant: Variant,
) {
    let local = Local::new("small-ledger", &small_ledger(), variant);
    let next = Version::new("small-ledger-2", &small_ledger().method::<holds>(), variant);
    let folder = Folder::open(&Disk::real(), local.dir()).unwrap();
    let (governor, usd) = (governor(&folder), code("USD"));
    local.prover().allow_all();
    next.prover.allow_all();

    let service = local.start().await;
    service
        .submit(local.sign(1, "create", &[usd], FAR))
        .await
        .unwrap();
    let issue = local.sign(1, "issue", &[usd, address(2), 5.into()], FAR);
    let issued = service.submit(issue.clone()).await.unwrap();
    let (upgrade, new_key) = (
        next.keys.release().clone(),
        folder.new_operator_key().unwrap(),
    );
    for change in [
        Change::Upgrade(upgrade.clone()),
        Change::OperatorKey(new_key),
    ] {
        let refused = service
            .govern(|chain| chain.sign_amendment(&key(9), change))
            .await;
        assert!(
            refused
                .unwrap_err()
                .to_string()
                .contains("not signed by this service's governor")
        );
    }
    let unheld = service
        .govern(|chain| chain.sign_amendment(&governor, Change::OperatorKey(key(9).public_key())));
    assert!(
        unheld
            .await
            .unwrap_err()
            .to_string()
            .contains("does not hold the new key")
    );
    amend(service, &governor, Change::Upgrade(upgrade.clone())).await;

    let stale = Recovered::open(local.dir(), Options::default()).unwrap();
    assert!(
        stale
            .start(&local.version.keys, local.version.prover.clone())
            .await
            .is_err()
    );
    let service = next.start(local.dir(), |_| {}).await;
    let holds = |caller| next.sign(local.id, caller, "holds", &[usd], FAR);
    assert_eq!(
        result(&service.submit(holds(2)).await.unwrap()),
        Fr::from(1)
    );
    amend(service, &governor, Change::OperatorKey(new_key)).await;

    let service = next.start(local.dir(), |_| {}).await;
    let reply = service.submit(holds(1)).await.unwrap();
    assert_eq!(result(&reply), Fr::from(0));
    assert!(
        Receipt::from_bytes(&reply.receipt)
            .unwrap()
            .is_signed_by(new_key)
    );
    assert!(service.submit(issue).await.unwrap() == issued);
    assert_eq!(service.audit().await.unwrap(), 4);

    let wary = local.verify();
    assert_eq!((wary.audited, wary.upgrade.as_ref()), (2, Some(&upgrade)));
    let verdict = local
        .verifier()
        .accept_upgrade(upgrade.hash())
        .run()
        .unwrap();
    assert_eq!((verdict.audited, verdict.charter.operator()), (4, new_key));
}

under!(poseidon, spartan: async admission_pauses_for_the_governor_and_goes_on_if_it_hangs_up_or_the_service_stops);

async fn admission_pauses_for_the_governor_and_goes_on_if_it_hangs_up_or_the_service_stops(
    variant: Variant,
) {
    let local = Local::kv(variant);
    let folder = Folder::open(&Disk::real(), local.dir()).unwrap();
    let mut service = local.start().await;
    service.submit(local.put(1, 1)).await.unwrap();
    for restart in [false, true] {
        let control = Control::connect(&folder).await.unwrap();
        let governing = tokio::spawn(async move { control.pause(None).await.map(drop) });
        until(|| service.status().running.unwrap().paused).await;
        let refused = service.submit(local.get(1)).await.unwrap_err();
        assert!(matches!(
            Refusal::of(&refused),
            Some(Refusal::Overloaded { .. })
        ));
        if restart {
            service.shutdown().await.unwrap();
            service = local.start().await;
        } else {
            governing.abort();
        }
        until(|| !service.status().running.unwrap().paused).await;
        service.submit(local.get(1)).await.unwrap();
    }
    assert_eq!(
        (service.status().executed, service.status().amendments),
        (3, 0)
    );
}

#[test]
fn the_commands_replace_the_key_and_the_release_under_a_running_server() {
    let safe = tempfile::tempdir().unwrap();
    let [governor, stranger] = ["governor", "stranger"].map(|name| {
        let path = safe.path().join(name).to_str().unwrap().to_owned();
        json(sumac().args(["govern", "new-key", &path]), 0);
        path
    });
    assert!(failure(sumac().args(["govern", "new-key", &governor])).contains("exists already"));
    let service = Service::init("kv", Suite::Poseidon, &["--governor", &governor]);
    assert!(!service.dir.join("governor.key").exists());
    let server = service.serve(&[]);
    server.call("ann", &["put", "key=1", "value=7"]);

    let refused =
        failure(&mut service.command(&["govern", "operator-key", "--governor", &stranger]));
    assert!(refused.contains("not the key of this service's governor"));
    let replaced = json(
        &mut service.command(&["govern", "operator-key", "--governor", &governor]),
        0,
    );
    assert_eq!(service.status()["operator"], replaced["operator"]);

    let upgrade = |keys| {
        let mut command = service.command(&["govern", "upgrade", "--governor", &governor]);
        command.arg("--keys").arg(keys);
        command
    };
    assert!(
        failure(&mut upgrade(common::keys("kv", Suite::Mimc))).contains("changes the hash suite")
    );
    let remade = common::keys_of("kv-again", &sumac_apps::kv::program(), Suite::Poseidon);
    let upgraded = json(&mut upgrade(remade), 0);
    assert_eq!(upgraded["running"], true);

    assert_eq!(server.call("ann", &["get", "key=1"])["result"], "7");
    assert_eq!(service.audit(), 2);
    let release = upgraded["release"].as_str().unwrap().parse().unwrap();
    let verifier = Verifier::new(File::open(service.trace()).unwrap(), service.id);
    assert_eq!(verifier.accept_upgrade(release).run().unwrap().audited, 2);
    server.stop();
}

under!(poseidon, spartan: async a_binary_without_the_new_program_stops_at_the_upgrade_and_one_with_it_goes_on);

async fn a_binary_without_the_new_program_stops_at_the_upgrade_and_one_with_it_goes_on(
    variant: Variant,
) {
    /// Returns the key.
    #[method]
    fn echo(_cx: &Cx, key: Var<u64>) -> Var<u64> {
        key
    }
    let next = Version::new("kv-2", &sumac_apps::kv::program().method::<echo>(), variant);
    let service = variant.init("kv");
    let mut server = service.serve(&[]);
    server.call("ann", &["put", "key=1", "value=7"]);

    // What `sumac govern upgrade` does in the new binary.
    let folder = Folder::open(&Disk::real(), &service.dir).unwrap();
    folder.add_keys(&next.keys).unwrap();
    let (governor, change) = (
        governor(&folder),
        Change::Upgrade(next.keys.release().clone()),
    );
    let control = Control::connect(&folder).await.unwrap();
    let paused = control.pause(None).await.unwrap();
    let amendment = paused.chain.sign_amendment(&governor, change);
    paused.enact(&amendment).await.unwrap();
    drop(control);
    assert_eq!(server.exit().code(), Some(2));
    assert!(server.log().contains("needs a binary and keys for kv"));

    fs::remove_file(folder.governor_key()).unwrap();
    let running = next.start(&service.dir, |_| {}).await;
    for (method, expected) in [("get", 7), ("echo", 1)] {
        let reply = running
            .submit(next.sign(service.id, 1, method, &[1.into()], FAR))
            .await;
        assert_eq!(result(&reply.unwrap()), Fr::from(expected));
    }
}

under!(poseidon, spartan: async a_replaced_key_may_be_deleted_and_its_requests_still_run_once);

async fn a_replaced_key_may_be_deleted_and_its_requests_still_run_once(variant: Variant) {
    let local = Local::kv(variant);
    local.prover().allow_all();
    let folder = Folder::open(&Disk::real(), local.dir()).unwrap();
    let (service, request) = (local.start().await, local.put(1, 1));
    service.submit(request.clone()).await.unwrap();
    let (old, new) = (
        service.status().operator,
        folder.new_operator_key().unwrap(),
    );
    amend(service, &governor(&folder), Change::OperatorKey(new)).await;

    fs::remove_file(local.dir().join(format!("secrets/operator-{old}.key"))).unwrap();
    let service = local.start().await;
    let refused = service.submit(request).await.unwrap_err();
    assert_eq!(refused.code(), tonic::Code::AlreadyExists);
    assert_eq!(service.submit(local.get(1)).await.unwrap().seq, 2);
}

#[tokio::test]
async fn a_power_cut_at_any_write_of_a_change_leaves_the_old_key_or_the_new() {
    let local = Local::kv(Suite::Poseidon);
    local.prover().allow_all();
    let governor = governor(&Folder::open(&Disk::real(), local.dir()).unwrap());
    let (mut seen, mut after) = (Vec::new(), 0);
    for round in 0..300 {
        let simulation = Simulation::new(round);
        let service = local
            .start_with(|options| options.disk = simulation.disk())
            .await;
        service.audit().await.unwrap();
        let reply = service.submit(local.put(1, round)).await.unwrap();
        assert_eq!(reply.seq, round + 1);
        let old = service.status().operator;
        assert!(
            Receipt::from_bytes(&reply.receipt)
                .unwrap()
                .is_signed_by(old)
        );

        simulation.inject(Fault {
            kind: FaultKind::Crash,
            operation: None,
            file: "",
            after,
        });
        let change = async {
            let new = Folder::open(&simulation.disk(), local.dir())?.new_operator_key()?;
            service
                .govern(|chain| chain.sign_amendment(&governor, Change::OperatorKey(new)))
                .await
        };
        let confirmed = tokio::select! {
            changed = change => changed.is_ok(),
            () = until(|| simulation.has_crashed()) => false,
        };
        simulation.crash();
        _ = service.shutdown().await;
        simulation.cut_power().unwrap();

        let recovered = Recovered::open(local.dir(), Options::default()).unwrap();
        seen.push((confirmed, recovered.charter().operator() != old));
        // The number of writes varies with timing, so a sweep can step over the last few.
        after = match confirmed {
            true if seen.contains(&(false, true)) => break,
            true => after.saturating_sub(8),
            false => after + 1,
        };
    }
    assert_eq!(seen.last(), Some(&(true, true)));
    assert!(!seen.contains(&(true, false)), "{seen:?}");
    assert!(
        seen.contains(&(false, false)) && seen.contains(&(false, true)),
        "{seen:?}"
    );
    assert_eq!(local.verify().audited, seen.len() as u64);
}
