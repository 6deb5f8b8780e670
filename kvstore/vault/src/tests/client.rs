//! What a client can store, through real servers.

use std::os::unix::fs::PermissionsExt;

use ring::hmac;
use sumac_client::vault::layout::{ADDRESS_BYTES, READ, RECORDS, VALUE_BYTES, WRITE};
use sumac_client::vault::{Disclosures, MAX_VALUE_BYTES, Parties};
use sumac_client::{Disclosure, Error, Receipt, ServiceId, Wallet};
use sumac_kvstore::Disk;
use sumac_primitives::{Blinding, Commitment, Response, Seq};
use sumac_trace::SignedRequest;
use tokio::task::JoinSet;

use super::model::{Reply, Request, put};
use super::site::{Site, label};
use super::trio::{Trio, real};
use crate::Cipher;

fn bytes(length: usize) -> Vec<u8> {
    (0..length).map(|at| (at % 251 + 1) as u8).collect()
}

/// A request for the records of a wallet's name, made without the client.
fn by_hand(mode: u8, wallet: u8, name: &str, values: &[Option<Vec<u8>>]) -> Request {
    let (key, mut request) = (hmac::Key::new(hmac::HMAC_SHA256, &[wallet; 32]), vec![mode]);
    for record in 0..RECORDS {
        let message = format!("sumac/v1/vault-address\0{record}/{name}");
        request.extend(&hmac::sign(&key, message.as_bytes()).as_ref()[..ADDRESS_BYTES]);
        match values.get(record) {
            Some(Some(value)) => request.extend([&[1], &value[..]].concat()),
            _ => request.extend([0; VALUE_BYTES]),
        }
    }
    request
}

async fn run(site: &Site, request: Request) -> Reply {
    let parties = Parties::connect(&site.file, &site.settings).await.unwrap();
    Reply::decode(&parties.run(&request).await.unwrap().0)
}

fn disclosure(number: u64, arguments: u64) -> Disclosure {
    let key = Wallet::from_secret([9; 32]).key("ann").unwrap();
    let (service, commitment) = (ServiceId::from_bytes([1; 32]), Commitment::default());
    let request = SignedRequest::sign(&key, service, "pay", commitment, number);
    let id = request.id(service);
    let receipt = Receipt::sign(&key, service, Seq::FIRST, id, commitment, Vec::new());
    let opening = (
        Blinding::default(),
        (0..arguments).map(Into::into).collect(),
    );
    Disclosure::new(request, opening, Response::Rejected(0), receipt)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_value_of_up_to_4096_bytes_comes_back_and_leaves_no_record_when_it_shrinks() {
    let site = Site::serving().await;
    let (vault, name) = (site.client(1).await, label("note"));
    let records = async || {
        run(&site, by_hand(READ, 1, "value/note", &[]))
            .await
            .present()
    };
    assert_eq!(vault.get(&name).await.unwrap(), None);
    for (length, expected) in [(MAX_VALUE_BYTES, 17), (226, 2), (225, 1), (1, 1), (0, 1)] {
        vault.put(&name, &bytes(length)).await.unwrap();
        assert_eq!(vault.get(&name).await.unwrap(), Some(bytes(length)));
        assert_eq!(records().await, expected);
    }
    let too_long = vault.put(&name, &bytes(MAX_VALUE_BYTES + 1)).await;
    assert!(matches!(too_long, Err(Error::Input(_))));
    assert_eq!(vault.get(&name).await.unwrap(), Some(Vec::new()));
    for _ in 0..2 {
        vault.delete(&name).await.unwrap();
    }
    assert_eq!(vault.get(&name).await.unwrap(), None);
    assert_eq!(records().await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_wallets_at_once_each_see_their_own_value_of_one_label() {
    let (site, mut clients) = (Site::serving().await, JoinSet::new());
    for wallet in 0..12 {
        let vault = site.client(wallet).await;
        clients.spawn(async move {
            let (name, value) = (label("note"), vec![wallet; 300]);
            vault.put(&name, &value).await.unwrap();
            (vault, value)
        });
    }
    let mut readers = JoinSet::new();
    for (vault, value) in clients.join_all().await {
        readers.spawn(async move { vault.get(&label("note")).await.unwrap() == Some(value) });
    }
    assert_eq!(readers.join_all().await, [true; 12]);
    let stranger = site.client(99).await;
    assert_eq!(stranger.get(&label("note")).await.unwrap(), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_value_that_is_altered_cut_short_or_moved_is_refused_and_can_be_replaced() {
    let site = Site::serving().await;
    let vault = site.client(1).await;
    vault.put(&label("a"), &bytes(300)).await.unwrap();
    let stored = run(&site, by_hand(READ, 1, "value/a", &[])).await.old;
    let mut altered = stored.clone();
    altered[1].as_mut().unwrap()[0] ^= 1;
    for (name, records) in [("a", &altered[..]), ("a", &stored[..1]), ("b", &stored)] {
        run(&site, by_hand(WRITE, 1, &format!("value/{name}"), records)).await;
        let read = vault.get(&label(name)).await;
        assert!(matches!(read, Err(Error::BadAnswer(_))), "{read:?}");
    }
    vault.put(&label("a"), b"new").await.unwrap();
    assert_eq!(vault.get(&label("a")).await.unwrap().unwrap(), b"new");
}

#[tokio::test(flavor = "multi_thread")]
async fn disclosures_that_are_appended_at_once_all_come_back_however_long() {
    let (site, mut writers) = (Site::serving().await, JoinSet::new());
    let all = [(1, 0), (2, 1), (3, 512), (4, 130)].map(|(id, length)| disclosure(id, length));
    assert!(all[2].to_bytes().len() > 4 * MAX_VALUE_BYTES);
    let mut ends = Vec::new();
    for _ in &all {
        ends.push(Disclosures::end_of(site.client(1).await).await.unwrap());
    }
    for (mut end, disclosure) in ends.into_iter().zip(all.clone()) {
        writers.spawn(async move { end.append(&disclosure).await.unwrap() });
    }
    writers.join_all().await;

    let (vault, mut found) = (site.client(1).await, Vec::new());
    while let Some(next) = Disclosures::get(&vault, found.len() as u64).await.unwrap() {
        found.push(next);
    }
    assert!(found.len() == all.len() && all.iter().all(|it| found.contains(it)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_vault_with_aes_keeps_a_value_over_a_restart_in_files_that_only_its_user_reads() {
    let mut site = Site::new(Cipher::Aes);
    (site.options.iter_mut()).for_each(|options| options.disk = Disk::real());
    site.start_all().await;
    let vault = site.client(1).await;
    vault.put(&label("a"), b"kept").await.unwrap();
    site.stop_all().await;
    site.start_all().await;
    assert_eq!(vault.get(&label("a")).await.unwrap().unwrap(), b"kept");

    for folder in [site.root(0), site.root(0).join("data")] {
        let entries = Vec::from_iter(folder.read_dir().unwrap().map(Result::unwrap));
        assert!(entries.len() >= 2);
        for entry in entries {
            let metadata = entry.metadata().unwrap();
            let private = if metadata.is_dir() { 0o700 } else { 0o600 };
            assert_eq!(metadata.permissions().mode() & 0o777, private, "{entry:?}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_vault_tells_its_client_so_and_still_reads_and_deletes() {
    // Small merges fill it faster, and leave files that a memory of any sizes restores.
    let mut quick = real();
    quick.params.cache = 80;
    let (mut trio, mut site) = (Trio::new(1, quick), Site::new(Cipher::LowMc));
    let puts = Vec::from_iter((0..248).map(|label| put(label, 1)));
    trio.run(&Vec::from_iter(puts.chunks(8).map(<[_]>::to_vec)));
    for party in 0..3 {
        std::fs::rename(trio.data(party), site.root(party).join("data")).unwrap();
    }
    site.start_all().await;

    let (vault, name) = (site.client(1).await, label("a"));
    let refusal = vault.put(&name, b"").await.unwrap_err().to_string();
    assert!(refusal.contains("it is full"), "{refusal}");
    assert_eq!(vault.get(&name).await.unwrap(), None);
    vault.delete(&name).await.unwrap();
    let end = Disclosures::end_of(vault).await;
    assert!(matches!(end, Err(Error::VaultRefused(_))));
}
