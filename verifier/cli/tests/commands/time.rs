//! Verdicts on traces that state a time.

use serde_json::json;
use sumac_client::ReceiptFile;
use sumac_trace::internal::system_time;

use crate::stand_in::{Operator, Plan, genesis};
use crate::{Desk, assert_has};

/// A trace whose one request was rejected at `time`, with its receipt and an auditor's key.
fn desk(time: u64) -> Desk {
    let mut operator = Operator::new(genesis(&Plan::timed().release(), 1));
    let receipt = operator.call_at(time);
    operator.audit();
    let desk = Desk::of(&operator);
    ReceiptFile::create(desk.path("receipt"))
        .unwrap()
        .write(&receipt)
        .unwrap();
    desk.run("keygen key", 0);
    let service = operator.service();
    desk.write(
        "network.toml",
        format!("[[service]]\nid = '{service}'\ntrace = 'trace'"),
    );
    desk
}

#[test]
fn verdicts_and_published_values_say_as_of_when() {
    let (desk, date) = (desk(1_700_000_000), "2023-11-14T22:13:20Z");
    let as_of = format!("audited through seq 1 as of {date}");
    for command in [
        "trace trace --html page",
        "receipt receipt trace",
        "reconcile network.toml",
        "attest trace --key key --out attestation",
    ] {
        desk.says(command, 0, &[&as_of]);
    }
    assert!(
        String::from_utf8(desk.read("page"))
            .unwrap()
            .matches(date)
            .count()
            > 1
    );
    assert_has(
        &desk.json("trace trace", 0),
        json!({ "as_of": 1_700_000_000, "future": null }),
    );
    desk.says(
        "outputs trace",
        0,
        &[&format!("issued,summed,0,true,{date}\n")],
    );
}

#[test]
fn a_time_in_the_future_exits_3_and_is_not_attested() {
    for time in [system_time() + 3_600, u64::MAX] {
        let desk = desk(time);
        for command in [
            "trace trace",
            "trace trace --through 1",
            "outputs trace",
            "receipt receipt trace",
            "attest trace --key key --out attestation",
        ] {
            desk.says(command, 3, &["by this machine's clock has not come"]);
        }
        desk.says("reconcile network.toml", 3, &["a time in the future"]);
        assert_has(
            &desk.json("trace trace", 3),
            json!({ "status": "short", "future": time }),
        );
        assert!(!desk.path("attestation").exists());
    }
}
