//! What a request can do, and what its parts and its reply show (clause O15).

use rand::{Rng, RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_client::vault::layout::{IF_ABSENT, RECORDS, REQUEST_BYTES, WRITE};

use super::model::{Map, Reply, Request, get, put, request};
use super::trio::{Trio, real, tiny};
use crate::fault::Fault;
use crate::{Error, Settings};

#[test]
fn any_bytes_are_a_request_that_does_what_the_layout_says() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut noise = |mode: u8| {
        let mut request = vec![0; REQUEST_BYTES];
        rng.fill_bytes(&mut request);
        request[0] = rng.r#gen::<u8>() & !3 | mode;
        request
    };
    let mut requests = Vec::from([1, 3, 2, 0].map(&mut noise));
    // Here all addresses are one, with the flag of a dummy and without it, or are those of spares.
    requests.extend([0xff, 0x7f, 0x01, 0x00, 0x03].map(|byte| vec![byte; REQUEST_BYTES]));
    let mut twins = requests[0].clone();
    twins[16] ^= 0x80;
    requests.push(twins);

    let (mut trio, mut map) = (Trio::new(1, tiny(40)), Map::default());
    for _ in 0..2 {
        let expected = Vec::from_iter(requests.iter().map(|it| map.run(it)));
        assert!(trio.replies(&requests) == expected);
    }
}

#[test]
fn a_write_if_absent_changes_all_records_or_none() {
    let if_absent = |present, fill| request(WRITE | IF_ABSENT, 0, present, fill);
    let requests = [if_absent(2, 1), if_absent(RECORDS, 2), get(0)];
    let replies = Trio::new(2, tiny(40)).replies(&requests);
    assert!(replies[0].has_written && !replies[1].has_written);
    assert_eq!(replies[2].present(), 2);
    assert_eq!(replies[2].old[..2], Reply::of_get(1).old[..2]);
}

#[test]
fn a_batch_of_no_request_or_of_too_many_is_refused() {
    for batch in [vec![], vec![vec![0; 5]], vec![get(0); 9]] {
        let run = Trio::new(3, tiny(40)).run(&[batch]);
        assert!((run.0.iter()).all(|side| matches!(side.error, Some(Error::Invalid(_)))));
    }
}

/// Of the parts of eight replies, how many start with a share that another party has too.
fn parts_that_show_a_share(planted: Option<Fault>) -> usize {
    let mut trio = Trio::new(4, real());
    trio.planted = planted;
    let run = trio.run(&[vec![put(0, 1); 8]]);
    let of_each = run.0.iter().map(|side| {
        // A request sends two products, and the second is a share of whether it writes.
        let shares = side.notes.to_previous.iter().rev().step_by(2);
        let parts = side.answers[0].parts.iter().rev();
        (parts.zip(shares).filter(|(part, it)| part[..1] == it[..])).count()
    });
    of_each.sum()
}

#[test]
fn a_part_of_a_reply_is_no_share_that_another_party_knows() {
    assert!(parts_that_show_a_share(None) <= 2);
    assert_eq!(parts_that_show_a_share(Some(Fault::UnmaskedReplies)), 24);
}

/// A vault for 512 records with 255 of them, just cleansed, to which 272 more are sent in two batches.
fn flooded(planted: Option<Fault>) -> (Trio, Vec<Reply>) {
    let mut settings = Settings {
        max_records: 512,
        ..tiny(24)
    };
    settings.params.least_size = 256;
    let mut trio = Trio::new(5, settings);
    trio.planted = planted;
    let puts = Vec::from_iter((0..31).map(|label| put(label, label)));
    let in_batches = |puts: &[Request]| Vec::from_iter(puts.chunks(8).map(<[_]>::to_vec));
    trio.run(&in_batches(&puts[..15]));
    trio.run(&[]);
    let replies = trio.run(&in_batches(&puts[15..])).replies().concat();
    (trio, replies)
}

/// The second restart cleanses all that the first has replayed.
fn size_after_cleansing(trio: &mut Trio) -> u64 {
    trio.run(&[]);
    trio.run(&[]).0[0].size
}

#[test]
fn a_full_vault_stores_nothing_more_and_tears_no_value_until_some_are_deleted() {
    let (mut trio, replies) = flooded(None);
    let written = Vec::from_iter(replies.iter().map(|it| it.has_written));
    assert_eq!(written, [[true; 8], [false; 8]].concat());
    assert_eq!(size_after_cleansing(&mut trio), 512);

    // Only the last of its records is present.
    let mut sly = request(WRITE, 0, 0, 9);
    sly[REQUEST_BYTES - 257] = 1;
    let replies = trio.replies(&[put(0, 9), sly, get(0), get(22), get(23)]);
    assert!(replies[..3].iter().all(|it| *it == Reply::of_get(0)));
    assert!(replies[3] == Reply::of_get(22) && replies[4].present() == 0);

    let deletions = Vec::from_iter((0..8).map(|label| request(WRITE, label, 0, 0)));
    assert!(trio.replies(&deletions).iter().all(|it| it.has_written));
    assert_eq!(size_after_cleansing(&mut trio), 256);
    assert!(trio.replies(&[put(0, 9)])[0].has_written);
}

#[test]
fn a_vault_outgrows_its_limit_if_it_ignores_it_or_cleanses_within_a_batch() {
    for fault in [Fault::FullIgnored, Fault::LateCleansing] {
        let (mut trio, _) = flooded(Some(fault));
        assert_eq!(size_after_cleansing(&mut trio), 1024, "{fault:?}");
    }
}
