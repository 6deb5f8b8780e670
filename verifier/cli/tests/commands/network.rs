//! `reconcile`.

use serde_json::json;

use crate::stand_in::{Operator, genesis};
use crate::{Desk, PAYMENTS, assert_has, audited_operator};

/// A desk with `net/network.toml`, for two banks that have audited these calls.
fn network(north: &[(&str, u64)], south: &[(&str, u64)]) -> Desk {
    let (desk, mut file) = (Desk::of(&audited_operator()), String::new());
    std::fs::create_dir(desk.path("net")).unwrap();
    for (code, name, calls) in [(1, "north", north), (2, "south", south)] {
        let mut bank = Operator::new(genesis(&PAYMENTS, code));
        bank.call("issue", &[0.into(), 600.into()]);
        calls
            .iter()
            .for_each(|(method, tag)| drop(bank.call(method, &[(*tag).into()])));
        bank.audit();
        desk.write(&format!("net/{name}.trace"), &bank.trace);
        file += &format!(
            "[[service]]\nname = '{name}'\nid = '{}'\ntrace = '{name}.trace'\n",
            bank.service()
        );
    }
    desk.write("net/network.toml", file);
    desk
}

const RECONCILE: &str = "reconcile net/network.toml";

#[test]
fn matched_payments_pass_with_their_sums() {
    let desk = network(&[("debit", 1), ("debit", 2)], &[("credit", 1)]);
    let expected =
        json!({ "status": "valid", "matched": 1, "in_flight": 1, "sums": { "issued": "1200" } });
    assert_has(&desk.json(RECONCILE, 0), expected);
    desk.says(
        RECONCILE,
        0,
        &[
            "1 matched, 1 in flight",
            "issued 1,200",
            "Warning: one party",
        ],
    );

    let mut trace = desk.read("net/south.trace");
    *trace.last_mut().unwrap() ^= 1;
    desk.write("net/south.trace", trace);
    desk.says(RECONCILE, 1, &["south", "V33"]);
}

#[test]
fn a_forged_credit_exits_3_and_a_duplicate_or_a_cycle_exits_1() {
    network(&[], &[("credit", 1)]).says(
        RECONCILE,
        3,
        &["unmatched as of these cuts", "south at seq 2"],
    );
    network(&[("debit", 1)], &[("credit", 1), ("credit", 1)]).says(
        RECONCILE,
        1,
        &["consumed twice"],
    );
    let cycle = network(
        &[("credit", 2), ("debit", 1)],
        &[("credit", 1), ("debit", 2)],
    );
    assert_eq!(cycle.json(RECONCILE, 1)["conflicts"][0]["kind"], "cycle");
}

#[test]
fn a_bad_network_file_is_named() {
    let desk = Desk::of(&audited_operator());
    let service = format!("[[service]]\nid = '{}'\ntrace = 'trace'\n", desk.service);
    for (file, status, phrase) in [
        (service.repeat(2), 2, "twice"),
        (service.replace("id =", "ident ="), 2, "ident"),
        (format!("version = 2\n{service}"), 2, "version 1"),
        ("service = []".to_owned(), 2, "no service"),
        (
            format!("releases = ['{}']\n{service}", "0".repeat(64)),
            1,
            "not approved",
        ),
    ] {
        desk.write("network.toml", file);
        desk.says("reconcile network.toml", status, &[phrase]);
    }
}
