//! What each command prints, and how it refuses.

use std::fs;
use std::io::{self, Write};
use std::net::TcpStream;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::Site;
use crate::common::{failure, json};
use crate::scratch::Scratch;

#[test]
fn a_call_answers_as_a_service_does_and_a_read_proves_what_it_has_left() {
    let mut site = Site::new(&[]);
    let _sequencer = site.serve(&[]);
    site.call("bank", &["create", "asset=USD"], 0);
    site.call("bank", &["issue", "asset=USD", "to=ann", "amount=9"], 0);
    let refused = site.call("bob", &["retire", "asset=USD", "amount=1"], 1);
    assert_eq!(refused["rejected"], "InsufficientFunds");
    let supply = site.call("bob", &["supply", "asset=USD"], 0);
    assert_eq!([&supply["seq"], &supply["block"]], [4, 4]);
    assert_eq!(
        supply["published"],
        json!({ "asset": "USD", "supply": "9" })
    );

    let read = json(&mut site.getting(&["balances", "USD", "ann"]), 0);
    assert_eq!(
        [&read["value"], &read["digest"]],
        [&json!("9"), &supply["digest"]]
    );
    assert!((300..600).contains(&read["proof_bytes"].as_u64().unwrap()));
    assert!(
        read["warnings"][0]
            .as_str()
            .unwrap()
            .contains("could forge")
    );
    let (key, address) = (read["key"].to_string(), read["key"][1].as_str().unwrap());
    for words in [["Balances", &key], ["3", &format!("USD, {address}")]] {
        assert_eq!(
            json(site.getting(&words).env_remove("SUMAC_WALLET"), 0),
            read
        );
    }
    assert_eq!(
        json(&mut site.getting(&["supplies", "EUR"]), 0)["value"],
        Value::Null
    );
    let early = json(
        &mut site.getting(&["supplies", "USD", "--at-least", "5"]),
        3,
    );
    assert_eq!([&early["value"], &early["block"]], [&json!("9"), &json!(4)]);

    assert!(failure(&mut site.getting(&["balance", "USD"])).contains("only issuers, supplies"));
    assert!(failure(&mut site.getting(&["balances", "USD"])).contains("a key of balances is"));
    assert!(failure(&mut site.sumac(&["call", "pay", "--as", "ann"])).contains("only create"));
    let other = ["supplies", "USD", "--dictionary", &"7".repeat(64)];
    assert!(failure(&mut site.getting(&other)).contains("check the address and the id"));
}

#[test]
fn a_program_that_searches_or_reads_the_time_is_refused_and_leaves_no_folder() {
    let scratch = Scratch::new();
    for (program, cause) in [("dark_pool", "takes a hint"), ("custody", "cx.now()")] {
        let programs = sumac_apps::programs();
        let named = programs
            .iter()
            .find(|it| it.name().replace('-', "_") == program);
        let error =
            failure(&mut scratch.sumac(&["dictionary", "init", "d", named.unwrap().name()]));
        assert!(error.contains(cause), "{error}");
    }
    let not_ptau = ["dictionary", "init", "d", "kv", "--ptau", "wallet"];
    assert!(failure(&mut scratch.sumac(&not_ptau)).contains("not a .ptau file"));
    assert!(!scratch.path("d").exists());
}

#[test]
fn only_sending_needs_the_token_and_only_the_sequencer_takes_it() {
    let mut site = Site::new(&[]);
    fs::write(site.scratch.path("tokens"), "a-token-of-some-length\n").unwrap();
    let flags = ["--tokens", "tokens", "--metrics", "127.0.0.1:0"];
    let (mut sequencer, started) = site.serve_from("sequencer", &flags);
    let (_archive, archive) = site.archive("archive", &[]);
    let create = || site.sumac(&["call", "create", "asset=USD", "--as", "bank"]);
    assert!(failure(&mut create()).contains("valid token"));
    assert!(failure(create().args(["--server", &archive])).contains("is an archive"));
    json(create().env("SUMAC_TOKEN", "a-token-of-some-length"), 0);
    json(
        &mut site.getting(&["issuers", "USD", "--server", &archive, "--at-least", "1"]),
        0,
    );

    let mut scrape = TcpStream::connect(started["metrics"].as_str().unwrap()).unwrap();
    scrape.write_all(b"GET /metrics HTTP/1.1\r\n\r\n").unwrap();
    let metrics = io::read_to_string(scrape).unwrap();
    assert!(metrics.contains("sumac_dictionary_block 1"), "{metrics}");
    assert!(failure(&mut site.serving("sequencer", &[])).contains("in use"));
    assert!(failure(&mut site.serving("archive", &[])).contains("not the sequencer's"));
    kill_process(Pid::from_child(&sequencer.0), Signal::TERM).unwrap();
    assert!(sequencer.0.wait().unwrap().success());

    // The archive answers alone.
    let read = json(
        &mut site.getting(&["issuers", "USD", "--archive", &archive]),
        0,
    );
    assert_eq!(read["present"], true);
    json(&mut site.scratch.sumac(&["check", "archive"]), 0);
    let backup = failure(&mut site.scratch.sumac(&["backup", "sequencer", "copy"]));
    assert!(backup.contains("backups are its archives"), "{backup}");
    let blocks = site.scratch.path("sequencer/blocks");
    let mut bytes = fs::read(&blocks).unwrap();
    bytes[700] ^= 1;
    fs::write(&blocks, bytes).unwrap();
    let found = json(&mut site.scratch.sumac(&["check", "sequencer"]), 1);
    assert_eq!(found["damaged"], json!(["sequencer/blocks"]));
}

#[test]
fn the_demo_catches_both_liars_and_its_evidence_convicts_only_its_own_sequencer() {
    let scratch = Scratch::new();
    let told = json(
        &mut scratch.sumac(&["dictionary", "demo", "--keep", "story"]),
        0,
    );
    assert!(told["archive_caught"].as_str().unwrap().contains("D11"));
    let (id, block) = (
        told["dictionary"].as_str().unwrap(),
        told["block"].as_u64().unwrap() + 1,
    );
    let evidence = format!("story/validator/block-{block}.evidence");
    let check = |file: &str, id: &str, code| {
        json(
            &mut scratch.sumac(&["dictionary", "evidence", file, "--dictionary", id]),
            code,
        )
    };
    assert_eq!(check(&evidence, id, 0)["rule"], told["sequencer_caught"]);
    check(&evidence, &"7".repeat(64), 1);
    check("wallet", id, 1);

    // Any validator of that sequencer finds the same.
    let mut site = Site {
        scratch,
        id: id.into(),
        url: "http://127.0.0.1:0".into(),
    };
    let _sequencer = site.serve_from("story/sequencer", &[]);
    let verdict = json(&mut site.sumac(&["validate", "validator"]), 1);
    assert_eq!(
        [&verdict["block"], &verdict["rule"]],
        [&json!(block), &json!("D15")]
    );
    json(
        &mut site.sumac(&["evidence", verdict["evidence"].as_str().unwrap()]),
        0,
    );
    json(&mut site.scratch.sumac(&["dictionary", "demo", "kv"]), 0);
}
