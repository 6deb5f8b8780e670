use std::fs;

use sumac_kvstore::Disk;
use tempfile::{TempDir, tempdir};

use super::files::Retention;
use super::*;
use crate::journal::Payload;

const RETENTION: Retention = Retention {
    per_file: 4,
    remembered: 10,
};

/// Ids with two fingerprints between them, so that every search meets collisions.
fn id(seq: u64) -> RequestId {
    let mut bytes = [seq as u8 % 2; 32];
    bytes[31] = seq as u8;
    RequestId::from_bytes(bytes)
}

fn open(folder: &TempDir, pruned: u64, durable: u64) -> Result<Replies> {
    Replies::open(files(folder), pruned, durable)
}

fn files(folder: &TempDir) -> ReplyFiles {
    ReplyFiles {
        disk: Disk::real(),
        folder: folder.path().into(),
        retention: RETENTION,
        service: None,
    }
}

fn run_through(replies: &Replies, last: u64) {
    for seq in replies.last() + 1..=last {
        let payload = Payload {
            opening: vec![seq as u8],
            ..Payload::default()
        };
        replies.push(Arc::new(Reply::new(id(seq), payload)));
        replies.spill(seq).unwrap();
    }
}

fn found(replies: &Replies) -> Vec<u64> {
    let find = |wanted| match replies.search(id(wanted)).unwrap() {
        Search::Found(seq, reply) => {
            assert!(reply.is_opened_by(&[wanted as u8]) && !reply.is_opened_by(&[0]));
            Some(seq)
        }
        Search::NotThrough(_) => None,
    };
    (1..40).filter_map(find).collect()
}

#[test]
fn old_replies_are_forgotten_and_the_rest_survive_a_restart() {
    let folder = tempdir().unwrap();
    let replies = open(&folder, 0, 0).unwrap();
    run_through(&replies, 23);
    assert_eq!(found(&replies), Vec::from_iter(13..=23));
    assert_eq!(replies.memory.lock().index.len(), 11);
    assert_eq!(replies.memory.lock().recent.len(), 3);

    replies.save(22).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    let replies = open(&folder, 22, 23).unwrap();
    assert_eq!(found(&replies), Vec::from_iter(13..=22));
    run_through(&replies, 30);
    assert_eq!(found(&replies), Vec::from_iter(21..=30));
}

#[test]
fn a_twin_committed_after_the_search_is_seen() {
    let folder = tempdir().unwrap();
    let replies = open(&folder, 0, 0).unwrap();
    run_through(&replies, 2);
    let Search::NotThrough(through) = replies.search(id(3)).unwrap() else {
        panic!("request 3 has not run");
    };
    assert!(!replies.may_follow(id(3), through));
    run_through(&replies, 3);
    assert!(replies.may_follow(id(3), through));
}

#[test]
fn missing_or_damaged_files_and_a_stale_journal_are_refused() {
    let folder = tempdir().unwrap();
    run_through(&open(&folder, 0, 0).unwrap(), 8);
    assert!(matches!(open(&folder, 0, 7), Err(Error::Stale { .. })));

    let first = files(&folder).path(0);
    let whole = fs::read(&first).unwrap();
    for index in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[index] ^= 0x40;
        fs::write(&first, bytes).unwrap();
        let search = |replies: Replies| replies.search(id(39)).and(replies.search(id(38)));
        assert!(
            open(&folder, 8, 8).and_then(search).is_err(),
            "byte {index}"
        );
        assert_eq!(files(&folder).check(8, || 8).unwrap().len(), 1);
    }

    fs::remove_file(first).unwrap();
    let error = open(&folder, 8, 8).err().unwrap().to_string();
    assert!(error.contains("from seq 1 are missing"), "{error}");
    assert_eq!(
        open(&folder, 0, 8).unwrap().last(),
        0,
        "the journal still has them"
    );
}

fn flip_last_byte(path: &std::path::Path) {
    let mut bytes = fs::read(path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_damaged_reply_keeps_the_journal_from_being_pruned_and_is_made_again_from_it() {
    let folder = tempdir().unwrap();
    let replies = open(&folder, 0, 0).unwrap();
    run_through(&replies, 9);
    flip_last_byte(&files(&folder).path(4));
    assert!(replies.secure(0, 9).is_err());

    let replies = open(&folder, 0, 9).unwrap();
    assert_eq!(replies.last(), 7);
    run_through(&replies, 9);
    replies.secure(0, 9).unwrap();
    assert_eq!(found(&replies), Vec::from_iter(1..=9));
}

#[test]
fn a_lost_reply_still_keeps_its_request_from_running_and_is_forgotten_in_time() {
    let folder = tempdir().unwrap();
    let replies = open(&folder, 0, 0).unwrap();
    run_through(&replies, 2);
    replies.secure(0, 2).unwrap();
    flip_last_byte(&files(&folder).path(0));

    let replies = open(&folder, 2, 2).unwrap();
    assert!(matches!(replies.search(id(1)), Ok(Search::Found(1, _))));
    assert!(replies.search(id(2)).is_err());
    run_through(&replies, 8);
    assert!(open(&folder, 8, 8).unwrap().search(id(2)).is_err());
    fs::remove_file(files(&folder).path(0)).unwrap();
    run_through(&replies, 14);
    assert_eq!(found(&replies), Vec::from_iter(5..=14));
}
