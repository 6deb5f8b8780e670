//! The time and the later types through the command lines, on a custodian.

use std::fs;

use serde_json::json;
use sumac_trace::internal::system_time;

use crate::common::{Auditor, Backend, Service, Suite, failure, json, lines, wait_for};

pub(crate) fn custodian(backend: Backend) -> Service {
    Service::init_with(
        "custody",
        Suite::Poseidon,
        backend,
        &["founder=sue", "delay=0"],
    )
}

under_each_backend!(a_customer_is_paid_withdraws_and_shows_its_balance);

fn a_customer_is_paid_withdraws_and_shows_its_balance(backend: Backend) {
    let (service, start) = (custodian(backend), system_time());
    let (server, file) = (service.serve(&[]), service.path("day.csv"));
    let id = "4a5E1e4b".repeat(8);
    let rows = format!(
        "caller,method,role,to,asset,fee_rate,limit,transaction,index,amount,max_fee,id
sue,appoint,teller,tom,,,,,,,,
sue,list,,,BTC,1000000000000000,500,,,,,
tom,deposit,,ann,BTC,,,{id},0,9000,,
tom,deposit,,ann,BTC,,,0x{id},0,9000,,
ann,transfer,,bob,BTC,,,,,1001,,
ann,transfer,,bob,BTC,,,,,1001,1,
ann,withdraw,,=DE89 3704 0044 0532 0130 00,BTC,,,,,500,,7
"
    );
    fs::write(&file, rows).unwrap();
    let replies = lines(server.client().arg("submit").arg(&file));
    let of = |row: usize, name: &str| replies[row][name].clone();
    assert_eq!(
        [of(3, "rejected"), of(4, "result"), of(5, "rejected")],
        ["AlreadyCredited", "2", "FeeTooHigh"]
    );
    assert!(of(4, "time").is_null() && of(6, "time").as_u64() >= Some(start));
    let state = service
        .command(&["state"])
        .arg("destinations")
        .output()
        .unwrap()
        .stdout;
    assert!(
        String::from_utf8(state)
            .unwrap()
            .ends_with(",7,'=DE89 3704 0044 0532 0130 00\n")
    );

    let call = |words: &[&str]| {
        let mut command = server.client();
        command.args(["call", "--as", "ann"]).args(words);
        command
    };
    let early = failure(&mut call(&[
        "release",
        "id=7",
        "--earliest",
        "2999-01-01T00:00:00Z",
    ]));
    assert!(
        early.contains("may not run before 2999-01-01T00:00:00Z"),
        "{early}"
    );
    assert!(
        failure(&mut call(&[
            "release",
            "id=7",
            "--earliest",
            "1",
            "--latest",
            "2"
        ]))
        .contains("expired")
    );
    assert!(
        failure(&mut call(&["cancel", "owner=ann", "id=7", "--latest", "2"]))
            .contains("does not read the time")
    );
    let payout = server.call("ann", &["release", "id=7"]);
    assert_eq!(
        payout["result"],
        json!(["BTC", "500", "=DE89 3704 0044 0532 0130 00"])
    );
    let again = json(&mut call(&["release", "id=7"]), 1);
    assert!(again["rejected"] == "NotPending" && again["time"].as_u64() >= payout["time"].as_u64());

    let answer = json(
        server
            .client()
            .args(["query", "balance", "asset=BTC", "--as", "ann"]),
        0,
    );
    assert_eq!(
        answer["result"],
        json!({ "held": "7497", "frozen": false, "as_of": answer["time"].to_string() })
    );
    assert_eq!(
        server.call("sue", &["liabilities", "asset=BTC"])["published"]["owed"],
        "8498"
    );
    let disclosure = service.path("balance.disclosure");
    let shown = json(
        call(&["balance", "asset=BTC", "--disclosure"]).arg(disclosure),
        0,
    );
    service.audit();
    let auditor = Auditor::of(&service, "auditor");
    assert_eq!(auditor.attest(&server)["as_of"], shown["time"]);
    let checked = auditor.check(&server, "balance.disclosure", 0);
    assert_eq!(
        (&checked["result"]["held"], &checked["time"]),
        (&json!("7497"), &shown["time"])
    );
    assert_eq!(checked["attestation"]["as_of"], shown["time"]);
}

#[test]
fn after_a_long_stop_the_time_waits_for_the_operator() {
    let service = custodian(Backend::Spartan);
    let server = service.serve(&[]);
    let time = server.call("ann", &["balance", "asset=BTC"])["time"]
        .as_u64()
        .unwrap();
    server.stop();
    let stopped = system_time();
    wait_for("the stop to be long", || {
        (system_time() > stopped + 3).then_some(())
    });

    let server = service.serve(&["--max-clock-jump", "2"]);
    for command in ["call", "query"] {
        let refused =
            failure(
                server
                    .client()
                    .args([command, "balance", "asset=BTC", "--as", "ann"]),
            );
        assert!(
            refused.contains("accept it with `sumac clock`"),
            "{refused}"
        );
    }
    assert!(json(&mut service.command(&["clock"]), 1)["jump"]["now"].as_u64() > Some(time));
    let accepted = json(&mut service.command(&["clock", "--accept"]), 0);
    let after = server.call("ann", &["balance", "asset=BTC"]);
    assert!(accepted["jump"].is_null() && after["time"].as_u64() >= accepted["accepted"].as_u64());
}
