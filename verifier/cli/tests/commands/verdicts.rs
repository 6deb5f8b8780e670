//! `trace` and `outputs` on files, and what all commands share.

use serde_json::json;
use sumac_primitives::Code;
use sumac_trace::{Change, Hash, KeyOrigin};

use crate::stand_in::{CALLER, Operator, Plan, genesis, key};
use crate::{Desk, assert_has, audited_operator};

#[test]
fn a_verdict_says_how_far_it_reaches_and_who_made_the_keys() {
    let mut operator = audited_operator();
    operator.transfers(1);
    let desk = Desk::of(&operator);
    desk.says(
        "trace trace",
        0,
        &[
            "VALID: audited through seq 2",
            "1 request lies beyond",
            "Warning: one party",
        ],
    );
    let expected = json!({
        "status": "valid", "audited": 2, "unaudited": 1,
        "keys": { "made_by": "one_party" }, "methods": { "transfer": 2 },
    });
    assert_has(&desk.json("trace trace --through 2", 0), expected);
    desk.says(
        "trace trace --through 3",
        3,
        &["VALID SO FAR", "does not reach seq 3"],
    );
}

#[test]
fn only_a_ceremony_of_several_goes_without_a_warning() {
    for (contributions, warnings) in [(1, 1), (3, 0)] {
        let origin = KeyOrigin::Ceremony {
            contributions,
            powers_of_tau: Hash::from_bytes([1; 32]),
        };
        let desk = Desk::of(&Operator::new(genesis(
            &Plan {
                origin,
                ..Plan::plain()
            }
            .release(),
            1,
        )));
        desk.says(
            "trace trace",
            0,
            &["nothing is audited yet", "claimed to be made by a ceremony"],
        );
        assert_eq!(
            desk.json("trace trace", 0)["warnings"]
                .as_array()
                .unwrap()
                .len(),
            warnings
        );
    }
}

#[test]
fn a_refusal_names_the_entry_and_the_rule() {
    let mut operator = audited_operator();
    let mut executed = operator.draft("transfer", &[]);
    operator.admit(&executed);
    executed.seq = executed.seq.next().unwrap();
    let entry = operator.admit(&executed);
    let desk = Desk::of(&operator);
    desk.says(
        "trace trace",
        1,
        &[
            &format!("INVALID: entry {entry} "),
            "V16",
            "audited through seq 2",
        ],
    );
    assert_has(
        &desk.json("trace trace", 1)["fault"],
        json!({ "entry": entry, "rule": "V16" }),
    );
    desk.says(
        &format!("trace trace --service {}", "0".repeat(64)),
        1,
        &["V3", &desk.service],
    );
    assert_eq!(desk.run("outputs trace", 1).0, "");
}

#[test]
fn a_torn_trace_is_short_unless_it_reaches_what_was_asked() {
    let operator = audited_operator();
    let desk = Desk::of(&operator);
    desk.write("trace", [&operator.trace[..], b"R\0\0"].concat());
    desk.says("trace trace", 3, &["3 bytes of an unfinished entry"]);
    desk.run("trace trace --through 2", 0);
}

#[test]
fn an_upgrade_stops_the_verifier_until_its_hash_is_accepted() {
    let mut operator = audited_operator();
    let release = Plan {
        size: 1,
        ..Plan::payments()
    }
    .release();
    operator.amend(Change::Upgrade(release.clone()));
    operator.transfers(1);
    operator.audit();
    let (desk, accept) = (
        Desk::of(&operator),
        format!("--accept-upgrade {}", release.hash()),
    );
    desk.says(
        "trace trace --follow --checkpoint mark",
        3,
        &[&accept, "1 request lies beyond"],
    );
    desk.run("trace trace --checkpoint mark", 3);
    assert_eq!(
        desk.json(&format!("trace trace --checkpoint mark {accept}"), 0)["audited"],
        3
    );
    desk.run("trace trace --checkpoint mark", 0);
}

#[test]
fn outputs_are_exact_and_only_of_closed_epochs() {
    let mut operator = audited_operator();
    let asset = |text: &str| text.parse::<Code>().unwrap().into();
    operator.call("issue", &[asset("1E5"), u128::MAX.into()]);
    operator.cut();
    operator.call("issue", &[asset("LATE"), 1.into()]);
    operator.audit();
    let (desk, caller) = (Desk::of(&operator), key(CALLER).public_key().address());
    let expected = format!(
        "seq,method,caller,output,role,value,maybe_rejected,time\n\
         3,issue,{caller},asset,plain,'1E5,false,\n\
         3,issue,{caller},issued,summed,{},false,\n",
        u128::MAX
    );
    assert_eq!(desk.run("outputs trace --through 4", 3).0, expected);
    let lines = desk.run("outputs trace --json", 0).0;
    let first = serde_json::from_str(lines.lines().next().unwrap()).unwrap();
    assert_has(
        &first,
        json!({ "seq": 3, "output": "asset", "value": "1E5" }),
    );
}

#[test]
fn a_request_that_published_only_zeros_is_marked_with_its_caller() {
    let mut operator = audited_operator();
    operator.call("issue", &["USD".parse::<Code>().unwrap().into(), 0.into()]);
    operator.call("issue", &[0.into(), 0.into()]);
    operator.audit();
    let (desk, caller) = (Desk::of(&operator), key(CALLER).public_key().address());
    let rows = desk.run("outputs trace", 0).0;
    let marks = rows.lines().skip(1).map(|row| row.ends_with(",true,"));
    assert_eq!(Vec::from_iter(marks), [false, false, true, true]);
    let lines = desk.run("outputs trace --json", 0).0;
    assert_eq!(lines.matches(r#""maybe_rejected":true"#).count(), 2);
    desk.run("trace trace --html page", 0);
    let mark = format!("Possibly rejected.</b> Called by <code>{caller}");
    let page = String::from_utf8(desk.read("page")).unwrap();
    assert_eq!(page.matches(&mark).count(), 2);
}

#[test]
fn an_attestation_replaces_only_its_own_kind_and_is_never_of_an_invalid_trace() {
    let operator = audited_operator();
    let (desk, attest) = (Desk::of(&operator), "attest trace --key key --out");
    desk.run("keygen key", 0);
    desk.says("keygen key", 2, &["never replaces"]);
    for file in ["key", "trace"] {
        desk.says(&format!("{attest} {file}"), 2, &["holds something else"]);
    }
    desk.says("attest trace --key trace --out out", 2, &["trace"]);
    let attest = format!("{attest} out --checkpoint checkpoint");
    assert_eq!(desk.json(&attest, 0)["audited"], 2);
    let signed = desk.read("out");
    desk.run("keygen other", 0);
    desk.run("attest trace --key other --out out", 2);

    // It is valid by itself, and not the history that this auditor has seen.
    let mut other = Operator::new(operator.chain.charter().genesis().clone()).fork();
    other.transfers(3);
    other.audit();
    desk.write("trace", &other.trace);
    desk.says(&attest, 1, &["signed both histories"]);
    assert_eq!(desk.read("out"), signed);
}

#[test]
fn bad_input_gets_a_cause_and_no_file_is_lost() {
    let operator = audited_operator();
    let desk = Desk::of(&operator);
    desk.write("empty", "");
    desk.write("notes", "dear diary");
    desk.says("trace missing", 2, &["missing", "No such file"]);
    desk.says("trace .", 2, &["directory"]);
    desk.says("trace empty", 2, &["ends before its genesis"]);
    desk.says("trace notes", 1, &["no trace"]);
    desk.says("trace trace --service abc", 2, &["64 hexadecimal digits"]);
    desk.says("trace trace --html trace", 2, &["holds something else"]);
    desk.says(
        "trace trace --html nowhere/report.html",
        2,
        &["cannot write"],
    );
    desk.says("trace trace --checkpoint trace", 2, &["name a new file"]);
    desk.says("receipt trace trace", 2, &["trace"]);
    desk.says("evidence notes", 1, &["convicts nobody"]);
    assert_eq!(desk.read("trace"), operator.trace);
}

#[test]
fn every_command_has_an_example_and_completions() {
    let desk = Desk::of(&audited_operator());
    let script = desk.run("completions bash", 0).0;
    let commands = "fetch trace receipt compare evidence reconcile outputs export completions";
    for command in commands.split(' ').chain([""]) {
        desk.says(
            &format!("{command} --help"),
            0,
            &["Example", &format!("  sumac-verify {command}")],
        );
        assert!(script.contains(command));
    }
}
