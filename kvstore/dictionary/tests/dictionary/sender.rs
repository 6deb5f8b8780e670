//! Each request runs once and in order, whatever others do and whatever the sequencer says.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use sumac_client::dictionary::{Reply, Request, Sender};
use sumac_client::{Endpoint, Error, Fr};
use sumac_dictionary::{Outcome, Receipt, Rule};
use sumac_dictionary_server::Server;
use sumac_primitives::Response;
use tonic::Status;

use crate::proxy::{Passing, proxy};
use crate::site::{
    Call, Site, WINDOW, assert_fails, assert_sums, caller, run, settle, sign, soon, url,
};

const CHAIN: [Call; 3] = [("add", 1, 1), ("add", 1, 10), ("add", 1, 100)];
const SUMS: [u64; 3] = [1, 11, 111];

/// Makes as many blocks as it takes for all that is signed to expire.
async fn pass_window(site: &Site, sequencer: &Server) {
    site.blocks(sequencer, [9; WINDOW as usize]).await;
}

fn receipts(replies: &[Reply]) -> Vec<&Receipt> {
    replies.iter().map(Reply::receipt).collect()
}

/// Adds 5 to cell 1 through the server at `url`, and counts the transactions that this takes.
async fn call(site: &Site, url: String) -> (Result<Reply, Error>, usize) {
    let endpoint = Endpoint::new(url).patience(Duration::from_secs(60));
    let client = endpoint.dictionary(None, &[]).await.unwrap();
    let (args, mut signed) = ([1, 5].map(Fr::from), 0);
    let request = Request::new(site.runner.schema(), caller(), "add", &args).unwrap();
    let mut sender = Sender::new(&client, &site.runner).unwrap();
    let reply = soon(sender.call(request, |_| signed += 1)).await;
    (reply, signed)
}

#[tokio::test]
async fn a_chain_that_expires_while_others_make_blocks_is_signed_anew_and_runs_once() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let mut sender = site.sender(&[url(&sequencer)]);
    let expired = sign(&mut sender, &CHAIN).await.unwrap();
    pass_window(&site, &sequencer).await;
    assert!(settle(&mut sender, &expired).await.is_empty());
    assert_sums(&run(&mut sender, &CHAIN).await, &SUMS);
    assert!(settle(&mut sender, &expired).await.is_empty());
    assert_eq!(site.cells(&sequencer, 2).await, [(1, 111)].into());
}

#[tokio::test]
async fn a_chain_runs_in_the_last_block_before_it_expires_and_is_found_there() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let mut sender = site.sender(&[url(&sequencer)]);
    let chain = sign(&mut sender, &CHAIN).await.unwrap();
    site.blocks(&sequencer, [1; WINDOW as usize - 1]).await;
    let replies = settle(&mut sender, &chain).await;
    assert_sums(&replies, &SUMS.map(|sum| sum + u64::from(WINDOW) - 1));
    assert_eq!(sequencer.head().number(), chain[0].terms.expiry);
    let again = settle(&mut sender, &chain).await;
    assert_eq!(receipts(&again), receipts(&replies));
}

#[tokio::test]
async fn stale_contexts_are_fetched_anew_for_the_same_transaction() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let rules = Arc::new(Mutex::new(Vec::new()));
    let seen = rules.clone();
    let watched = proxy(&sequencer, move |passing| {
        if let Passing::Submitted(reply) = passing {
            seen.lock().push(reply.rule);
        }
        Ok(())
    });
    let mut stale = site.sender(&[watched.await]);
    sign(&mut stale, &CHAIN).await.unwrap();
    site.blocks(&sequencer, [9; WINDOW as usize + 1]).await;
    let chain = sign(&mut site.sender(&[url(&sequencer)]), &CHAIN).await;
    assert_sums(&settle(&mut stale, &chain.unwrap()).await, &SUMS);
    assert_eq!(*rules.lock(), [Rule::Recent as u32, 0]);
}

#[tokio::test]
async fn a_request_whose_key_changes_is_retried_and_the_rest_of_its_chain_waits() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    site.run(&sequencer, &[("put", 0, 2)]).await;
    let calls = [("add", 4, 1), ("add_via", 0, 10), ("add", 3, 100)];
    let mut sender = site.sender(&[url(&sequencer)]);
    let chain = sign(&mut sender, &calls).await.unwrap();
    assert_eq!(chain.len(), 3);
    site.run(&sequencer, &[("put", 0, 3)]).await;

    assert_sums(&settle(&mut sender, &chain).await, &[1]);
    assert_eq!(site.cells(&sequencer, 5).await, [(0, 3), (4, 1)].into());
    // Nor does the rest run for a sender that has only the chain to go by.
    let again = settle(&mut site.sender(&[url(&sequencer)]), &chain).await;
    assert_sums(&again, &[1]);
    assert_sums(&run(&mut sender, &calls[1..]).await, &[10, 110]);
    let cells = [(0, 3), (3, 110), (4, 1)].into();
    assert_eq!(site.cells(&sequencer, 5).await, cells);
}

#[tokio::test]
async fn a_write_that_turns_into_a_deletion_is_retried() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let (mut sender, clear) = (site.sender(&[url(&sequencer)]), [("put", 1, 0)]);
    let chain = sign(&mut sender, &clear).await.unwrap();
    site.blocks(&sequencer, [1]).await;
    assert!(settle(&mut sender, &chain).await.is_empty());
    run(&mut sender, &clear).await;
    assert_eq!(site.cells(&sequencer, 2).await, [].into());
}

#[tokio::test]
async fn settling_a_chain_again_soon_or_long_after_finds_its_receipts_and_runs_nothing() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    site.blocks(&sequencer, [9; 5]).await;
    let mut sender = site.sender(&[url(&sequencer)]);
    let chain = sign(&mut sender, &CHAIN).await.unwrap();
    let mut replies = settle(&mut sender, &chain[..1]).await;
    replies.extend(settle(&mut sender, &chain).await.drain(1..));
    assert_sums(&replies, &SUMS);
    for _ in 0..3 {
        let head = sequencer.head();
        let again = settle(&mut site.sender(&[url(&sequencer)]), &chain).await;
        assert_eq!(receipts(&again), receipts(&replies));
        assert_eq!(sequencer.head(), head);
        pass_window(&site, &sequencer).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn callers_who_race_for_one_cell_each_count_once() {
    let site = Arc::new(Site::new());
    let sequencer = site.sequencer().await;
    let callers = (0..3).map(|_| {
        let (site, urls) = (site.clone(), [url(&sequencer)]);
        tokio::spawn(async move {
            let (mut sender, mut sums) = (site.sender(&urls), Vec::new());
            for _ in 0..4 {
                let replies = run(&mut sender, &[("add", 1, 1); 2]).await;
                sums.extend(replies.iter().map(|reply| reply.result().unwrap()[0]));
            }
            sums
        })
    });
    let mut all = Vec::new();
    for caller in Vec::from_iter(callers) {
        let sums = caller.await.unwrap();
        assert!(sums.is_sorted());
        all.extend(sums);
    }
    all.sort();
    assert!(all.into_iter().eq((1..=24).map(Fr::from)));
}

#[tokio::test]
async fn a_rejection_is_an_answer_and_the_chain_goes_on() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let calls = [("add", 1, 1), ("add", 1, u64::MAX), ("add", 1, 1)];
    let replies = site.run(&sequencer, &calls).await;
    assert_eq!(replies[1].result(), Err("Overflow"));
    assert_sums(&replies[2..], &[2]);
}

#[tokio::test]
async fn lost_answers_have_the_same_transaction_sent_again() {
    let site = Site::new();
    let (sequencer, answers) = (site.sequencer().await, AtomicUsize::new(0));
    let lossy = proxy(&sequencer, move |passing| match passing {
        Passing::Submitted(_) if answers.fetch_add(1, Relaxed) < 2 => Err(Status::unavailable("")),
        _ => Ok(()),
    });
    let (reply, signed) = call(&site, lossy.await).await;
    assert_sums(&[reply.unwrap()], &[5]);
    assert_eq!((signed, sequencer.head().header.transactions), (1, 1));
}

#[tokio::test]
async fn a_false_refusal_of_a_transaction_that_has_run_never_has_it_signed_anew() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let rules = [Rule::Timely, Rule::Once, Rule::Recent, Rule::Opens];
    for (count, rule) in (1..).zip(rules) {
        let liar = proxy(&sequencer, move |passing| {
            if let Passing::Submitted(reply) = passing {
                (reply.receipts, reply.rule) = (Vec::new(), rule as u32);
            }
            Ok(())
        });
        let (reply, signed) = call(&site, liar.await).await;
        match rule {
            Rule::Timely | Rule::Once => assert_sums(&[reply.unwrap()], &[5 * count]),
            Rule::Recent => assert_fails(reply, "went stale"),
            _ => assert_fails(reply, "refuses a valid transaction"),
        }
        assert_eq!((signed, sequencer.head().header.transactions), (1, count));
    }
}

#[tokio::test]
async fn a_sequencer_that_holds_a_transaction_back_is_not_believed_or_waited_for() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    for (rule, words) in [
        (Rule::Timely as u32, "refuses a valid transaction"),
        (0, "neither runs nor refuses"),
    ] {
        let liar = proxy(&sequencer, move |passing| {
            match passing {
                Passing::Submitting(request) => request.bundles.clear(),
                Passing::Submitted(reply) => reply.rule = rule,
                _ => {}
            }
            Ok(())
        });
        let (reply, signed) = call(&site, liar.await).await;
        assert_fails(reply, words);
        assert_eq!(signed, 1);
    }
}

#[tokio::test]
async fn a_sequencer_that_hides_the_block_of_an_expired_chain_cannot_have_it_signed_anew() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let mut sender = site.sender(&[url(&sequencer)]);
    let chain = sign(&mut sender, &CHAIN).await.unwrap();
    settle(&mut sender, &chain).await;
    pass_window(&site, &sequencer).await;
    let liar = proxy(&sequencer, |passing| {
        if let Passing::Read(_, reply) = passing {
            reply.parts.remove(0);
        }
        Ok(())
    });
    let liar = liar.await;
    let alone = site
        .sender(std::slice::from_ref(&liar))
        .settle(&chain)
        .await;
    assert_fails(alone, "another block for block 1");
    let mut helped = site.sender(&[liar, url(&sequencer)]);
    assert_sums(&settle(&mut helped, &chain).await, &SUMS);
}

#[tokio::test]
async fn a_forged_receipt_is_not_believed() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let other = site.run(&sequencer, &[("add", 2, 5)]).await[0].clone();
    let other = other.receipt().clone();
    let rejected = Outcome::Ran {
        response: Response::Rejected(0),
        outputs: Vec::new(),
    };
    for (forged, words) in [
        (Some(Outcome::Undeclared), "does not have the receipt"),
        (Some(rejected), "does not have the receipt"),
        (None, "for another transaction"),
    ] {
        let other = other.clone();
        let liar = proxy(&sequencer, move |passing| {
            if let Passing::Submitted(reply) = passing {
                let mut receipt = Receipt::from_bytes(&reply.receipts[0]).unwrap();
                match &forged {
                    Some(outcome) => receipt.outcome = outcome.clone(),
                    None => receipt = other.clone(),
                }
                reply.receipts = vec![receipt.to_bytes()];
            }
            Ok(())
        });
        let (reply, signed) = call(&site, liar.await).await;
        assert_fails(reply, words);
        assert_eq!(signed, 1);
    }
}

#[tokio::test]
async fn a_block_without_room_has_the_transaction_sent_again() {
    let site = Site::new();
    let (sequencer, is_first) = (site.sequencer().await, AtomicBool::new(true));
    let full = proxy(&sequencer, move |passing| {
        if let Passing::Submitting(request) = passing
            && is_first.swap(false, Relaxed)
        {
            request.bundles.clear();
        }
        Ok(())
    });
    let mut sender = site.sender(&[full.await]);
    let chain = sign(&mut sender, &CHAIN).await.unwrap();
    site.blocks(&sequencer, [9]).await;
    assert_sums(&settle(&mut sender, &chain).await, &SUMS);
}
