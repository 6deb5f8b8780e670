//! Which folder serves as what, and finding damage in one.

use std::fs;
use std::path::Path;

use sumac_dictionary_server::{ArchiveOptions, check, init};
use sumac_kvstore::{Disk, Findings};

use crate::site::{
    Site, assert_fails, caught_up, init_options, quick_disk, sign, soon, url, validate,
};

fn findings(root: &Path) -> Vec<String> {
    let Findings { vital, spare } = check(&Disk::real(), root);
    vital
        .iter()
        .chain(&spare)
        .map(|it| it.to_string())
        .collect()
}

#[tokio::test]
async fn a_full_archive_with_the_key_takes_the_place_of_the_sequencer() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    site.blocks(&sequencer, 0..5).await;
    let mut validator = site.validator("validator", &[url(&sequencer)]).await;
    validate(&mut validator, 5).await.unwrap();
    for (name, share) in [("full", "all"), ("odd", "1/2")] {
        let archive = site.archive(name, &sequencer, share).await;
        archive.shutdown().await.unwrap();
        let keyless = site.sequencer_in(name, quick_disk()).await;
        assert_fails(keyless, "has no sequencer.key");
        let key = "sequencer.key";
        fs::copy(site.root.join(key), site.path(name).join(key)).unwrap();
    }
    sequencer.shutdown().await.unwrap();
    drop(validator);

    let partial = site.sequencer_in("odd", quick_disk()).await;
    assert_fails(partial, "a sequencer needs all");
    let heir = site.sequencer_in("full", quick_disk()).await.unwrap();
    site.run(&heir, &[("put", 0, 0), ("put", 1, 0), ("add", 4, 1)])
        .await;
    assert_eq!(site.cells(&heir, 5).await, [(2, 1), (3, 1), (4, 2)].into());
    let mut validator = site.validator("validator", &[url(&heir)]).await;
    validate(&mut validator, 6).await.unwrap();
}

#[tokio::test]
async fn a_folder_in_use_or_of_another_role_or_share_is_refused() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let (urls, disk) = ([url(&sequencer)], quick_disk);
    let own = || site.following(&urls);
    let archive = site.archive("archive", &sequencer, "0/2").await;
    let validator = site.validator("validator", &urls).await;
    let validator_in = |name| site.validator_in(name, disk(), &urls, None);
    assert_fails(site.sequencer_in("sequencer", disk()).await, "in use");
    assert_fails(site.archive_in("archive", disk(), own()).await, "in use");
    assert_fails(validator_in("validator").await, "in use");
    archive.shutdown().await.unwrap();
    drop(validator);

    assert_fails(validator_in("archive").await, "one of its own");
    assert_fails(validator_in("sequencer").await, "one of its own");
    let as_archive = site.archive_in("validator", disk(), own()).await;
    assert_fails(as_archive, "a validator's folder");
    let as_sequencer = site.sequencer_in("validator", disk()).await;
    assert_fails(as_sequencer, "not the sequencer's folder");
    let missing = site.sequencer_in("missing", disk()).await;
    assert_fails(missing, "sumac dictionary init");
    let program = site.runner.describe().clone();
    let again = init(&disk(), &site.root, program, init_options());
    assert_fails(again, "not empty");

    let share = Some("1/2".parse().unwrap());
    let other = site.archive_in("archive", disk(), ArchiveOptions { share, ..own() });
    assert_fails(other.await, "keeps the buckets 0/2");
    let archive = site.archive_in("archive", disk(), own()).await.unwrap();
    assert_eq!(archive.share().to_string(), "0/2");
}

#[tokio::test]
async fn a_folder_a_key_or_a_server_of_another_dictionary_is_refused() {
    let (site, other) = (Site::new(), Site::new());
    let (sequencer, others) = (site.sequencer().await, other.sequencer().await);
    let urls = [url(&others)];
    let new = site.archive_in("new", quick_disk(), site.following(&urls));
    assert_fails(new.await, "check the address and the id");
    assert!(!site.path("new").exists());

    drop(site.validator("validator", &[url(&sequencer)]).await);
    fs::rename(site.path("validator"), other.path("moved")).unwrap();
    let moved = other.validator_in("moved", quick_disk(), &urls, None).await;
    assert_fails(moved, "choose another folder");
    let moved = other.archive_in("moved", quick_disk(), other.following(&urls));
    assert_fails(moved.await, "choose another folder");

    sequencer.shutdown().await.unwrap();
    let key = "sequencer.key";
    fs::copy(other.root.join(key), site.root.join(key)).unwrap();
    let started = site.sequencer_in("sequencer", quick_disk()).await;
    assert_fails(started, "not the key that the genesis names");
}

#[tokio::test]
async fn an_unfinished_folder_is_made_again_unless_it_has_a_key_or_a_strange_file() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    site.blocks(&sequencer, [1]).await;
    let urls = [url(&sequencer)];
    let unfinished = |name: &str, file: &str| {
        fs::create_dir_all(site.path(name).join("store")).unwrap();
        for file in ["is-incomplete", "store/head.tmp", file] {
            fs::write(site.path(name).join(file), "torn").unwrap();
        }
    };
    unfinished("archive", "blocks");
    let archive = site.archive_in("archive", quick_disk(), site.following(&urls));
    caught_up(&archive.await.unwrap(), &sequencer).await;
    unfinished("validator", "validator.state.tmp");
    let mut validator = site.validator("validator", &urls).await;
    validate(&mut validator, 1).await.unwrap();

    for file in ["sequencer.key", "notes.txt"] {
        unfinished(file, file);
        let archive = site.archive_in(file, quick_disk(), site.following(&urls));
        assert_fails(archive.await, "was not finished");
        assert!(site.path(file).join(file).exists());
    }
}

#[tokio::test]
async fn a_sequencer_whose_blocks_are_removed_under_it_acknowledges_nothing_more() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let mut sender = site.sender(&[url(&sequencer)]);
    let chain = sign(&mut sender, &[("add", 1, 1)]).await.unwrap();
    fs::remove_file(site.root.join("blocks")).unwrap();
    assert_fails(soon(sender.settle(&chain)).await, "no answer");
    assert_fails(sequencer.shutdown().await, "removed while in use");
}

#[tokio::test]
async fn a_sequencer_with_blocks_cut_short_does_not_start_and_is_warned_off_older_copies() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    site.blocks(&sequencer, 0..2).await;
    sequencer.shutdown().await.unwrap();
    let path = site.root.join("blocks");
    let blocks = fs::read(&path).unwrap();
    fs::write(&path, &blocks[..blocks.len() - 1]).unwrap();
    for words in ["is damaged", "never an older copy"] {
        assert_fails(site.sequencer_in("sequencer", quick_disk()).await, words);
    }
}

#[tokio::test]
async fn check_finds_a_flipped_byte_in_each_kind_of_file_and_nothing_in_a_sound_folder() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    site.blocks(&sequencer, 0..5).await;
    let mut validator = site.validator("validator", &[url(&sequencer)]).await;
    validate(&mut validator, 5).await.unwrap();
    sequencer.shutdown().await.unwrap();

    for (folder, file) in [
        ("sequencer", "dictionary.genesis"),
        ("sequencer", "sequencer.key"),
        ("sequencer", "blocks"),
        ("sequencer", "store/checkpoint"),
        ("sequencer", "store/snapshot-0000000000"),
        ("sequencer", "store/journal-0000000001"),
        ("validator", "dictionary.genesis"),
        ("validator", "validator.state"),
    ] {
        let (root, path) = (site.path(folder), site.path(folder).join(file));
        let sound = fs::read(&path).unwrap();
        assert_eq!(findings(&root), [""; 0]);
        for at in (0..=8).map(|eighth| (sound.len() - 1) * eighth / 8) {
            let mut bytes = sound.clone();
            bytes[at] ^= 0x10;
            fs::write(&path, bytes).unwrap();
            assert!(!findings(&root).is_empty(), "byte {at} of {path:?}");
        }
        fs::write(&path, &sound[..sound.len() / 2]).unwrap();
        assert!(!findings(&root).is_empty(), "half of {path:?}");
        fs::write(&path, sound).unwrap();
    }
}
