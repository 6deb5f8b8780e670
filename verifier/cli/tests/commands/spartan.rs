//! What the commands say of a service that has no keys.

use serde_json::json;

use crate::stand_in::{Operator, genesis, spartan_without_rows};
use crate::{Desk, PAYMENTS, assert_has, audited_operator};

/// A new service.
fn desk() -> Desk {
    let release = spartan_without_rows(PAYMENTS.schema(), PAYMENTS.suite());
    Desk::of(&Operator::new(genesis(&release, 1)))
}

#[test]
fn a_verdict_names_the_backend_and_calls_the_program_a_claim_but_has_no_warning() {
    let desk = desk();
    let network = format!(
        "[[service]]\nid = \"{}\"\ntrace = \"trace\"\n",
        desk.service
    );
    desk.write("network.toml", network);
    let verdict = desk.run("trace trace --html page.html", 0).0;
    let page = String::from_utf8(desk.read("page.html")).unwrap();
    for text in [verdict, page, desk.run("reconcile network.toml", 0).0] {
        for phrase in ["spartan", "no trusted setup", "claim", "sumac keys check"] {
            assert!(text.contains(phrase), "{phrase}: {text}");
        }
        assert!(
            !text.contains("Warning") && !text.contains("made by"),
            "{text}"
        );
    }
    let json = desk.json("trace trace", 0);
    let keys = json!({ "made_by": "no_setup" });
    assert_has(
        &json,
        json!({ "backend": "spartan", "keys": keys, "warnings": [] }),
    );
    assert_eq!(json["releases"][0]["backend"], "spartan");
    let groth16 = Desk::of(&audited_operator()).json("trace trace", 0);
    assert_eq!(groth16["backend"], "groth16");
}

#[test]
fn export_says_that_it_is_for_groth16() {
    let desk = desk();
    for words in ["export trace --list", "export trace out --seq 1"] {
        desk.says(words, 2, &["is for Groth16", "sumac-verify trace"]);
    }
    assert!(!desk.path("out").exists());
}
