//! The log, held against another implementation of RFC 6962.

use sumac_trace::Hash;
use tlog_tiles::{check_tree, node_hash, record_hash};

use crate::internal::{Log, record};

fn theirs(hash: Hash) -> tlog_tiles::Hash {
    tlog_tiles::Hash(hash.to_bytes())
}

fn their_root(records: &[Vec<u8>]) -> tlog_tiles::Hash {
    if let [only] = records {
        return record_hash(only);
    }
    let (left, right) = records.split_at(records.len().next_power_of_two() / 2);
    node_hash(their_root(left), their_root(right))
}

#[test]
fn roots_and_proofs_of_consistency_are_those_of_tlog_tiles() {
    let (mut log, mut records) = (Log::default(), Vec::new());
    for commit in 0..40 {
        let root = Hash::from_bytes([commit as u8; 32]);
        log.append(root);
        records.push(record(commit, root));
    }
    let root = |size| theirs(log.root(0..size));
    for new in 1..=40 {
        assert_eq!(root(new), their_root(&records[..new as usize]));
        assert_eq!(log.consistency(0, new), []);
        for old in 1..=new {
            let proof = log.consistency(old, new).into_iter().map(theirs).collect();
            check_tree(&proof, new, root(new), old, root(old)).unwrap();
        }
    }
}
