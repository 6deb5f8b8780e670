//! Servers that stop, freeze, lose their data or run out of room.

use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use sumac_client::vault::{Settings, Vault};
use sumac_kvstore::{Disk, put_frame};
use tokio::time::timeout;

use super::site::{HANG, Site, label};
use crate::{Cipher, Server, make_key};

async fn put(vault: &Vault, value: u8) {
    vault.put(&label("a"), &[value]).await.unwrap();
}

async fn get(vault: &Vault) -> u8 {
    vault.get(&label("a")).await.unwrap().unwrap()[0]
}

async fn failure(vault: &Vault) -> String {
    vault.get(&label("a")).await.unwrap_err().to_string()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_party_that_is_down_is_named_and_a_client_that_waits_for_it_loses_nothing() {
    let mut site = Site::serving().await;
    let (patient, impatient) = (site.client(1).await, site.impatient(1).await);
    for party in 0..3 {
        put(&patient, party as u8).await;
        site.stop(party).await.unwrap();
        let error = failure(&impatient).await;
        let named = format!("no answer from party {party} of the vault");
        assert!(error.starts_with(&named), "{error}");
        let (value, ()) = tokio::join!(get(&patient), site.start(party));
        assert_eq!(value, party as u8);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_frozen_party_is_named_and_serves_again_when_it_thaws() {
    let mut site = Site::new(Cipher::LowMc);
    let mut own = tokio::runtime::Builder::new_multi_thread();
    let own = own.worker_threads(1).enable_all().build().unwrap();
    let server = own.spawn(Server::start(site.folder(1), site.options[1].clone()));
    let server = server.await.unwrap().unwrap();
    site.start(0).await;
    site.start(2).await;
    let patient = site.client(1).await;
    put(&patient, 7).await;

    let hasty = Settings {
        token: None,
        timeout: Duration::from_secs(1),
        patience: Duration::ZERO,
    };
    let hasty = site.client_with(1, &hasty).await;
    let ((freeze, frozen), (thaw, thawed)) = (tokio::sync::oneshot::channel(), mpsc::channel());
    own.spawn(async move { (freeze.send(()), thawed.recv()) });
    frozen.await.unwrap();
    let error = failure(&hasty).await;
    thaw.send(()).unwrap();
    let value = get(&patient).await;
    server.shutdown().await.unwrap();
    own.shutdown_background();
    assert!(error.starts_with("no answer from party 1 of"), "{error}");
    assert_eq!(value, 7);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_data_folder_and_then_a_party_with_a_new_key_are_refilled() {
    let mut site = Site::serving().await;
    put(&site.client(1).await, 7).await;
    site.stop(0).await.unwrap();
    fs::remove_dir_all(site.root(0).join("data")).unwrap();
    site.start(0).await;
    assert_eq!(get(&site.client(1).await).await, 7);

    site.stop_all().await;
    fs::remove_dir_all(site.root(2)).unwrap();
    let address = site.file.parties[2].address.clone();
    site.file.parties[2] = make_key(&Disk::real(), &site.root(2), &address).unwrap();
    (0..3).for_each(|party| site.hand_out_file(party));
    site.start_all().await;
    assert_eq!(get(&site.client(1).await).await, 7);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_party_with_a_full_disk_says_so_and_serves_again_once_it_has_room() {
    let site = Site::serving().await;
    let (patient, impatient) = (site.client(1).await, site.impatient(1).await);
    put(&patient, 7).await;
    site.disks[1].fill();
    assert!(impatient.put(&label("b"), b"").await.is_err());
    let told = async {
        while !failure(&impatient)
            .await
            .contains("party 1: its disk is full")
        {}
    };
    timeout(HANG, told).await.unwrap();
    site.disks[1].make_room();
    assert_eq!(get(&patient).await, 7);
}

#[tokio::test(flavor = "multi_thread")]
async fn parties_that_disagree_say_so_until_all_have_the_new_limit() {
    let mut site = Site::new(Cipher::LowMc);
    site.file.max_records *= 2;
    site.hand_out_file(2);
    for party in 0..3 {
        site.start(party).await;
    }
    site.until_says(0, "party 2 has another `cipher`").await;
    for party in [0, 1] {
        site.stop(party).await.unwrap();
        site.hand_out_file(party);
    }
    site.start_all().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_party_stops_by_itself_at_a_file_of_a_later_version() {
    let mut site = Site::new(Cipher::LowMc);
    let (data, mut later) = (site.root(0).join("data"), Vec::new());
    put_frame(&mut later, 0, |out| out.extend(b"SUMACVLT\x02\0\0\0"));
    fs::create_dir(&data).unwrap();
    let path = data.join(format!("generation-0000000001-0-{}", "0".repeat(32)));
    fs::write(&path, later).unwrap();
    for party in 0..3 {
        site.start(party).await;
    }
    timeout(HANG, site.server(0).ended()).await.unwrap();
    let error = site.stop(0).await.unwrap_err().to_string();
    assert!(error.contains("upgrade Sumac") && path.exists(), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_second_server_cannot_take_a_folder_that_is_in_use() {
    let mut site = Site::new(Cipher::LowMc);
    site.start(0).await;
    let second = Server::start(site.folder(0), site.options[1].clone()).await;
    let error = second.err().unwrap().to_string();
    assert!(error.contains("in use"), "{error}");
}
