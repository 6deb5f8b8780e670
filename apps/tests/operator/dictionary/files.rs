//! Request files, while processes die.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::process::{ChildStdout, Stdio};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::Site;
use crate::common::{json, lines};
use crate::scratch::Process;

/// A ledger's file in which order matters, and the balances that it leaves.
struct Payments {
    text: String,
    balances: BTreeMap<String, u128>,
}

impl Payments {
    /// Each of `holders` gets money, and then some pay, often all that they have.
    fn new(holders: usize, transfers: usize) -> Self {
        let (mut rng, mut balances) = (ChaCha8Rng::seed_from_u64(7), BTreeMap::new());
        let mut text = "caller,method,asset,to,amount\nbank,create,USD,,\n".to_owned();
        for holder in (0..holders).map(|number| format!("holder{number}")) {
            let amount: u128 = rng.gen_range(1..1 << 70);
            text += &format!("bank,issue,USD,{holder},{amount}\n");
            balances.insert(holder, amount);
        }
        let mut payer = "holder0".to_owned();
        for _ in 0..transfers {
            let payee = format!("holder{}", rng.gen_range(0..holders));
            let all = balances[&payer];
            let amount = if rng.gen_bool(0.7) {
                all
            } else {
                all.div_ceil(2)
            };
            text += &format!("{payer},transfer,USD,{payee},{amount}\n");
            balances.insert(payer, all - amount);
            *balances.get_mut(&payee).unwrap() += amount;
            payer = payee;
        }
        Self { text, balances }
    }

    fn rows(&self) -> usize {
        self.text.lines().count() - 1
    }

    /// Reads a few of the balances that are left, and a few that are emptied.
    fn assert_proven(&self, site: &Site, flags: &[&str]) {
        for is_empty in [false, true] {
            let chosen = self
                .balances
                .iter()
                .filter(|(_, left)| (**left == 0) == is_empty);
            let chosen = Vec::from_iter(chosen.step_by(5).take(6));
            assert!(chosen.len() > 1);
            for (holder, left) in chosen {
                let read = json(site.getting(&["balances", "USD", holder]).args(flags), 0);
                let value = (!is_empty).then(|| left.to_string());
                assert_eq!(
                    [&read["value"], &read["present"]],
                    [&json!(value), &json!(!is_empty)]
                );
            }
        }
    }
}

/// A `submit` under way, whose replies are read as they come.
fn submitting(site: &Site, flags: &[&str]) -> (Process, Lines<BufReader<ChildStdout>>) {
    let mut submit = site.sumac(&["submit", "payments.csv", "--json"]);
    let submit = submit
        .args(flags)
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut process = Process(submit.spawn().unwrap());
    let replies = BufReader::new(process.0.stdout.take().unwrap()).lines();
    (process, replies)
}

fn assert_ran_once_in_order(replies: &[Value], rows: usize) {
    assert_eq!(replies.len(), rows);
    for (seq, reply) in (1..).zip(replies) {
        assert_eq!((&reply["seq"], reply.get("rejected")), (&json!(seq), None));
    }
}

#[test]
fn a_file_runs_through_archives_of_which_one_is_killed_and_a_validator_agrees() {
    let (mut site, payments) = (Site::new(&[]), Payments::new(1100, 250));
    fs::write(site.scratch.path("payments.csv"), &payments.text).unwrap();
    let _sequencer = site.serve(&[]);
    let (whole, whole_url) = site.archive("whole", &[]);
    let (_even, even_url) = site.archive("even", &["--buckets", "0/2"]);
    let (follower, started) =
        (site.scratch).start(&mut site.sumac(&["validate", "validator", "--follow"]));
    assert_eq!(started["block"], 0);

    let (mut submit, replies) =
        submitting(&site, &["--archive", &whole_url, "--archive", &even_url]);
    let mut replies = replies.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut all = Vec::from_iter(replies.by_ref().take(300));
    drop((whole, follower));
    all.extend(replies);
    assert!(submit.0.wait().unwrap().success());
    assert_ran_once_in_order(&all, payments.rows());

    // Both go on from wherever they were killed.
    let (last, (_whole, whole_url)) = (&all[all.len() - 1], site.archive("whole", &[]));
    let block = last["block"].to_string();
    let validate = [
        "validate",
        "validator",
        "--server",
        &whole_url,
        "--through",
        &block,
    ];
    let verdict = json(&mut site.sumac(&validate), 0);
    assert_eq!(verdict["digest"], last["digest"]);
    assert_eq!(verdict["transactions"], payments.rows());
    let holders = payments.balances.values().filter(|left| **left > 0).count();
    assert_eq!(verdict["keys"], holders + 2);
    payments.assert_proven(&site, &["--server", &whole_url, "--at-least", &block]);
    payments.assert_proven(&site, &["--archive", &even_url]);

    let trusted = all[600]["digest"].as_str().unwrap();
    let joined = json(&mut site.sumac(&["validate", "late", "--from", trusted]), 0);
    assert_eq!(joined, verdict);
}

#[test]
fn no_row_runs_twice_or_out_of_order_when_the_client_and_the_sequencer_are_killed() {
    // With so short a window, what was signed before a kill expires as others go on.
    let (mut site, payments) = (Site::new(&["--window", "2"]), Payments::new(20, 1000));
    fs::write(site.scratch.path("payments.csv"), &payments.text).unwrap();
    let (mut sequencer, mut others) = (site.serve(&[]), 0);
    for (seen, are_both) in [(200, true), (256, false), (600, true)] {
        let (submit, mut replies) = submitting(&site, &[]);
        replies.nth(seen - 1).unwrap().unwrap();
        drop(sequencer);
        sequencer = site.serve(&[]);
        if !are_both {
            // It outlasts the outage.
            replies.nth(100).unwrap().unwrap();
        }
        drop(submit);
        for _ in 0..3 {
            site.call("other", &["balance", "asset=USD"], 0);
            others += 1;
        }
    }
    let replies = lines(&mut site.sumac(&["submit", "payments.csv"]));
    assert_eq!(replies.len(), payments.rows());
    assert!(replies.iter().all(|reply| reply.get("rejected").is_none()));
    assert!(replies.is_sorted_by(|a, b| a["seq"].as_u64() < b["seq"].as_u64()));
    let verdict = json(&mut site.sumac(&["validate", "validator"]), 0);
    assert_eq!(verdict["transactions"], payments.rows() + others);
    for (holder, left) in payments
        .balances
        .iter()
        .filter(|(_, left)| **left > 0)
        .take(5)
    {
        let read = json(&mut site.getting(&["balances", "USD", holder]), 0);
        assert_eq!(read["value"], left.to_string());
    }
}

#[test]
fn a_finished_file_is_sent_again_only_as_far_as_that_is_asked_for() {
    let mut site = Site::new(&[]);
    let _sequencer = site.serve(&[]);
    let rows = "caller;method;asset;to;amount\r\nbank;create;USD;;\r\nann;transfer;USD;bob;5\r\n\
                bank;issue;USD;ann;7\r\n";
    fs::write(site.scratch.path("payments.csv"), rows).unwrap();
    let submit = |flags: &[&str]| lines(site.sumac(&["submit", "payments.csv"]).args(flags));
    let seqs =
        |replies: Vec<Value>| Vec::from_iter(replies.iter().map(|it| it["seq"].as_u64().unwrap()));
    assert_eq!(submit(&["--check"])[0]["requests"], 3);

    let first = submit(&[]);
    assert_eq!(first[1]["rejected"], "InsufficientFunds");
    assert_ran_once_in_order(&first[..1], 1);
    assert_eq!(seqs(submit(&[])), [1, 2, 3]);
    let strict = site.sumac(&["submit", "payments.csv", "--strict"]).output();
    assert_eq!(strict.unwrap().status.code(), Some(1));
    assert_eq!(seqs(submit(&["--retry-rejected"])), [1, 3, 4]);
    assert_eq!(
        json(&mut site.getting(&["balances", "USD,bob"]), 0)["value"],
        "5"
    );
    assert_eq!(seqs(submit(&["--again"])), [5, 6, 7]);
}
