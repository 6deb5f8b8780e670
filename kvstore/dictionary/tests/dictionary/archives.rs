//! Archives that lie, lag or withhold, and clients that go on with another server.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use sumac_client::dictionary::Dictionary;
use sumac_dictionary::{Ask, Base, Delta, Proofs};
use sumac_dictionary_server::Server;
use sumac_proto::Refusal;
use sumac_proto::dictionary::v1::{DescribeRequest, Part, ReadRequest};
use sumac_trace::Hash;

use crate::program::key_of;
use crate::proxy::{Passing, grpc, proxy};
use crate::site::{Cells, Site, assert_fails, caught_up, quick_disk, read, url, validate};

const BLOCKS: u64 = 5;

/// A sequencer with a block for each of the first cells, and those cells.
async fn start() -> (Site, Server, Cells) {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    site.blocks(&sequencer, 0..BLOCKS).await;
    (site, sequencer, (0..BLOCKS).map(|it| (it, 1)).collect())
}

#[track_caller]
fn assert_fault(client: &Dictionary, url: &str, has_lied: bool, words: &str) {
    let faults = client.faults();
    let is_named = matches!(&faults[..], [fault]
        if fault.url == url && fault.has_lied == has_lied && fault.detail.contains(words));
    assert!(is_named, "{faults:?}");
}

#[tokio::test]
async fn an_archive_with_a_forged_value_is_named_and_the_next_server_asked() {
    let (site, sequencer, cells) = start().await;
    let archive = site.archive("archive", &sequencer, "all").await;
    let key = key_of(&site.genesis, 2);
    archive.forge_for_demo(&key, vec![9]).unwrap();
    let client = site.client(&[url(&sequencer), url(&archive)]);
    assert_eq!(read(&client, 6, BLOCKS).await.unwrap(), cells);
    assert_fault(&client, &url(&archive), true, "D11");
    let alone = site.client(&[url(&archive)]);
    assert_fails(read(&alone, 6, BLOCKS).await, "cannot be trusted");
}

#[tokio::test]
async fn a_false_absence_is_not_believed() {
    let (site, sequencer, cells) = start().await;
    // The slot before the key is shown as it is, or as if the key did not follow it.
    for (is_relinked, rule) in [(false, "D9"), (true, "D11")] {
        let liar = proxy(&sequencer, move |passing| {
            if let Passing::Proved(reply) = passing {
                let mut proofs = Proofs::from_bytes(&reply.proofs).unwrap();
                proofs.list[2].context = proofs.list[1].context.clone();
                if is_relinked {
                    proofs.list[2].context.slot.next = proofs.list[3].ask.key;
                }
                reply.proofs = proofs.to_bytes();
            }
            Ok(())
        });
        let liar = liar.await;
        let client = site.client(&[url(&sequencer), liar.clone()]);
        assert_eq!(read(&client, 6, BLOCKS).await.unwrap(), cells);
        assert_fault(&client, &liar, true, rule);
    }
}

#[tokio::test]
async fn a_true_proof_for_another_key_answers_nothing() {
    let (site, sequencer, cells) = start().await;
    let other = Ask::covering(key_of(&site.genesis, 99)).to_bytes();
    let liar = proxy(&sequencer, move |passing| {
        if let Passing::Proving(request) = passing {
            request.asks = vec![other.clone()];
        }
        Ok(())
    });
    let client = site.client(&[url(&sequencer), liar.await]);
    assert_eq!(read(&client, 6, BLOCKS).await.unwrap(), cells);
}

#[tokio::test]
async fn an_archive_with_a_stale_state_is_named_and_then_asked_last() {
    let (site, sequencer, mut cells) = start().await;
    let client = site.client(&[url(&sequencer)]);
    let asks = (0..6).map(|cell| Ask::covering(key_of(&site.genesis, cell)));
    let proven = client.prove(asks, BLOCKS).await.unwrap();
    let old = Proofs {
        head: sequencer.head(),
        list: proven.into_iter().map(|it| it.proof).collect(),
    };
    site.blocks(&sequencer, [2]).await;
    cells.insert(2, 2);
    for (head, has_lied, words) in [(old.head, false, "behind"), (sequencer.head(), true, "D10")] {
        let (list, calls) = (old.list.clone(), Arc::new(AtomicUsize::new(0)));
        let (proofs, counted) = (Proofs { head, list }.to_bytes(), calls.clone());
        let stale = proxy(&sequencer, move |passing| {
            if let Passing::Proved(reply) = passing {
                reply.proofs = proofs.clone();
                counted.fetch_add(1, Relaxed);
            }
            Ok(())
        });
        let stale = stale.await;
        let client = site.client(&[url(&sequencer), stale.clone()]);
        for _ in 0..2 {
            assert_eq!(read(&client, 6, BLOCKS + 1).await.unwrap(), cells);
        }
        assert_fault(&client, &stale, has_lied, words);
        assert_eq!(calls.load(Relaxed), 1);
    }
}

#[tokio::test]
async fn an_archive_that_is_overloaded_for_ever_is_passed_over() {
    let (site, sequencer, cells) = start().await;
    for retry_after in [700, 3_600_000].map(Duration::from_millis) {
        let busy = proxy(&sequencer, move |_| {
            Err(Refusal::Overloaded { retry_after }.status("busy"))
        });
        let busy = busy.await;
        let client = site.client(&[url(&sequencer), busy.clone()]);
        assert_eq!(read(&client, 6, BLOCKS).await.unwrap(), cells);
        assert_fault(&client, &busy, false, "overloaded");
    }
}

#[tokio::test]
async fn spoiled_and_withheld_blocks_name_their_server_and_convict_nobody() {
    let (site, sequencer, _) = start().await;
    type Spoil = fn(&mut Vec<Vec<u8>>);
    let lies: [(Spoil, &str); 5] = [
        (|parts| *parts[1].last_mut().unwrap() ^= 1, "D2"),
        (|parts| parts[1][20] ^= 1, "D1"),
        (|parts| parts[1].truncate(9), "block"),
        (|parts| parts.swap(1, 2), "another block"),
        (Vec::clear, "withholds block 1"),
    ];
    for (index, (spoil, words)) in lies.into_iter().enumerate() {
        let liar = proxy(&sequencer, move |passing| {
            if let Passing::Read(Part::Block, reply) = passing {
                spoil(&mut reply.parts);
            }
            Ok(())
        });
        let urls = [liar.await, url(&sequencer)];
        let mut validator = site.validator(&index.to_string(), &urls).await;
        validate(&mut validator, BLOCKS).await.unwrap();
        assert_eq!(*validator.validator().head(), sequencer.head());
        assert_fault(validator.dictionary(), &urls[0], true, words);
    }
}

/// A server that says at once that there is no block after the present one. It counts its answers.
async fn stuck(sequencer: &Server) -> (String, Arc<AtomicUsize>) {
    let (head, calls) = (sequencer.head().to_bytes(), Arc::new(AtomicUsize::new(0)));
    let counted = calls.clone();
    let stuck = proxy(sequencer, move |passing| {
        match passing {
            Passing::Reading(request) => request.wait_ms = 0,
            Passing::Read(_, reply) => {
                (reply.parts, reply.head) = (Vec::new(), head.clone());
                counted.fetch_add(1, Relaxed);
            }
            _ => {}
        }
        Ok(())
    });
    (stuck.await, calls)
}

#[tokio::test]
async fn a_source_that_denies_new_blocks_stalls_neither_an_archive_nor_a_validator() {
    let (site, sequencer, _) = start().await;
    let archive = site.archive("archive", &sequencer, "all").await;
    archive.shutdown().await.unwrap();
    let urls = [stuck(&sequencer).await.0, url(&sequencer)];
    let mut validator = site.validator("validator", &urls[1..]).await;
    validate(&mut validator, BLOCKS).await.unwrap();
    drop(validator);
    site.blocks(&sequencer, [0]).await;

    let archive = site.archive_in("archive", quick_disk(), site.following(&urls));
    caught_up(&archive.await.unwrap(), &sequencer).await;
    let mut validator = site.validator("validator", &urls).await;
    validate(&mut validator, BLOCKS + 1).await.unwrap();
}

#[tokio::test]
async fn a_server_that_does_not_wait_for_a_block_causes_no_busy_loop() {
    let (site, sequencer, _) = start().await;
    let (stuck, calls) = stuck(&sequencer).await;
    let (client, started) = (site.client(&[stuck]), Instant::now());
    for _ in 0..3 {
        let news = client.blocks(BLOCKS + 1..=u64::MAX, true).await.unwrap();
        assert!(news.blocks.is_empty());
    }
    // A slow machine only adds to the time.
    assert!(started.elapsed() >= Duration::from_millis(100) * calls.load(Relaxed) as u32);
}

#[tokio::test]
async fn a_server_that_stops_answers_those_who_wait_for_a_block() {
    let (_site, sequencer, _) = start().await;
    let (mut waiting, head) = (grpc(&sequencer).await, sequencer.head());
    let mut other = waiting.clone();
    let wait = waiting.read(ReadRequest {
        part: Part::Block.into(),
        from: BLOCKS + 1,
        count: 1,
        wait_ms: u32::MAX,
    });
    // The calls share a connection, so by the end of these the first has arrived.
    let stop = async {
        for _ in 0..3 {
            other.describe(DescribeRequest {}).await.unwrap();
        }
        sequencer.shutdown().await.unwrap();
    };
    let (reply, ()) = tokio::join!(wait, stop);
    assert_eq!(reply.unwrap().into_inner().head, head.to_bytes());
}

#[tokio::test]
async fn a_validator_joins_from_the_digest_of_any_block_and_agrees_from_then_on() {
    let (site, sequencer, _) = start().await;
    for calls in [
        [0, 1, 2].map(|it| ("put", it, 0)),
        [7, 8, 9].map(|it| ("put", it, 1)),
    ] {
        site.run(&sequencer, &calls).await;
    }
    let partial = site.archive("partial", &sequencer, "1/2").await;
    let (urls, head) = ([url(&partial)], sequencer.head());
    let blocks = site.client(&urls).blocks(0..=u64::MAX, false).await;
    let blocks = blocks.unwrap().blocks;
    assert_eq!(blocks.len() as u64, BLOCKS + 3);
    for block in blocks {
        let (name, digest) = (block.head.number().to_string(), block.head.header.digest());
        let joined = site.validator_in(&name, quick_disk(), &urls, Some(digest));
        let mut validator = joined.await.unwrap();
        assert_eq!(*validator.validator().head(), block.head);
        validate(&mut validator, head.number()).await.unwrap();
        let state = validator.validator();
        assert_eq!((state.head(), state.keys()), (&head, 5));
        validator.check_passed(block.head.digest()).await.unwrap();
    }
}

#[tokio::test]
async fn an_altered_state_or_an_unknown_digest_is_not_joined_from() {
    let (site, sequencer, _) = start().await;
    let (digest, honest) = (sequencer.head().header.digest(), [url(&sequencer)]);
    let first = site.validator("first", &honest).await;
    let first = first.validator().base().clone();
    for lie in 0..4 {
        let first = first.clone();
        let liar = proxy(&sequencer, move |passing| {
            match (lie, passing) {
                (0, Passing::Joined(reply)) => reply.base = first.to_bytes(),
                (1, Passing::Joined(reply)) => {
                    let mut base = Base::from_bytes(&reply.base).unwrap();
                    base.commitments.0.swap(0, 1);
                    reply.base = base.to_bytes();
                }
                (2, Passing::Read(Part::Delta, reply)) => {
                    reply.parts = vec![Delta::default().to_bytes()];
                }
                (3, Passing::Read(Part::Header, reply)) => reply.parts = vec![reply.head.clone()],
                _ => {}
            }
            Ok(())
        });
        let urls = [liar.await, url(&sequencer)];
        let alone = site.validator_in("new", quick_disk(), &urls[..1], Some(digest));
        assert_fails(alone.await, "cannot be trusted");
        let client = site.client(&urls);
        assert_eq!(*client.join(digest).await.unwrap().head(), sequencer.head());
        assert_fault(&client, &urls[0], true, "block");
    }
    // The index has only the start of a digest.
    let mut unknown = digest.to_bytes();
    unknown[31] ^= 1;
    let joined = site.validator_in(
        "new",
        quick_disk(),
        &honest,
        Some(Hash::from_bytes(unknown)),
    );
    assert_fails(joined.await, "no server has a block with the digest");
    assert!(!site.path("new").exists());
}
