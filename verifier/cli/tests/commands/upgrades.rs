//! What the commands say of an upgrade that changes arguments, and of one that is not accepted.

use serde_json::json;
use sumac_client::ReceiptFile;
use sumac_primitives::{Member, Type};
use sumac_trace::{Change, Release};

use crate::stand_in::{Operator, Plan, genesis, method};
use crate::{Desk, PAYMENTS, assert_has, audited_operator};

/// A program with `transfer` and, if it is given arguments, `set`.
fn release(set: Option<&[(&str, Type)]>) -> Release {
    let mut plan = Plan::plain();
    plan.schema.methods.extend(set.map(|args| {
        let mut set = method("set", &[]);
        set.args = (args.iter())
            .map(|(name, ty)| Member::new(name, ty.clone()))
            .collect();
        set
    }));
    plan.release()
}

const KEY: (&str, Type) = ("key", Type::Uint(64));
const VALUE: (&str, Type) = ("value", Type::Uint(64));

/// A trace with one audited request under each release, and the flags that accept its upgrades.
fn history(releases: &[Release]) -> (Desk, String) {
    let (mut operator, mut accept) = (Operator::new(genesis(&releases[0], 1)), String::new());
    for (index, release) in releases.iter().enumerate() {
        if index > 0 {
            operator.amend(Change::Upgrade(release.clone()));
            accept += &format!(" --accept-upgrade {}", release.hash());
        }
        operator.transfers(1);
        operator.audit();
    }
    (Desk::of(&operator), accept)
}

#[test]
fn a_trace_whose_upgrade_swaps_arguments_is_valid_with_a_warning_in_every_form() {
    let releases = [release(Some(&[KEY, VALUE])), release(Some(&[VALUE, KEY]))];
    let (desk, accept) = history(&releases);
    let warning = "from seq 2, set(key: u64, value: u64) becomes set(value: u64, key: u64)";
    // The auditor hears of it before accepting the upgrade, and ever after.
    for (flags, status) in [("", 3), (&accept[..], 0)] {
        let words = format!("trace trace --html page {flags}");
        desk.says(&words, status, &[warning, "Warning: an upgrade changes"]);
        let page = String::from_utf8(desk.read("page")).unwrap();
        assert!(page.contains(warning));
        let json = desk.json(&words, status);
        assert!(json["warnings"][1].as_str().unwrap().contains(warning));
        let redefined = json!([{ "method": "set", "from_seq": 2 }]);
        assert_eq!(json["redefined"], redefined);
        desk.says(&format!("outputs trace {flags}"), status, &[warning]);
    }
    desk.run(&format!("trace trace --checkpoint mark {accept}"), 0);
    desk.says("trace trace --checkpoint mark", 0, &[warning]);

    let [old, new] = releases.map(|release| release.hash());
    let service = format!("name = 'north'\nid = '{}'\ntrace = 'trace'", desk.service);
    let network = format!("releases = ['{old}', '{new}']\n[[service]]\n{service}");
    desk.write("network.toml", network);
    desk.says("reconcile network.toml", 0, &["at north", warning]);
}

#[test]
fn names_order_and_types_count_and_so_does_a_name_that_comes_back() {
    let (first, without) = (release(Some(&[KEY, VALUE])), release(None));
    let redefined = |releases: &[&Release]| {
        let (desk, accept) = history(&Vec::from_iter(releases.iter().copied().cloned()));
        desk.json(&format!("trace trace {accept}"), 0)["redefined"].take()
    };
    let from = |seq: u64| json!([{ "method": "set", "from_seq": seq }]);
    for args in [
        &[KEY, ("amount", Type::Uint(64))][..],
        &[KEY, ("value", Type::Uint(32))],
        &[KEY],
    ] {
        assert_eq!(redefined(&[&first, &release(Some(args))]), from(2));
    }
    let swapped = release(Some(&[VALUE, KEY]));
    assert_eq!(redefined(&[&first, &without, &swapped, &swapped]), from(3));
    assert_eq!(redefined(&[&first, &without, &first]), json!([]));

    let mut answers_otherwise = Plan::plain();
    answers_otherwise.schema.methods[0].result = Type::Uint(8);
    answers_otherwise.schema.methods[0].reasons = vec!["Closed".into()];
    let answers_otherwise = answers_otherwise.release();
    assert_eq!(redefined(&[&without, &answers_otherwise]), json!([]));
}

#[test]
fn warnings_are_bounded_and_keep_the_latest() {
    let with = |ty: Type| {
        let mut plan = Plan::plain();
        for number in 0..22 {
            let mut method = method(&format!("m{number}"), &[]);
            method.args = vec![Member::new("n", ty.clone())];
            plan.schema.methods.push(method);
        }
        plan.release()
    };
    let mut operator = Operator::new(genesis(&with(Type::Bool), 1));
    operator.amend(Change::Upgrade(with(Type::Code)));
    let desk = Desk::of(&operator);
    desk.says("trace trace", 3, &["2 more times", "m21(n: code)"]);
    let json = desk.json("trace trace", 3);
    let count = |name: &str| json[name].as_array().unwrap().len();
    assert_eq!((count("warnings"), count("redefined")), (22, 22));
}

/// Upgrades an operator of [`PAYMENTS`], and returns the flag that accepts it.
fn upgrade(operator: &mut Operator) -> String {
    let next = Plan {
        size: 1,
        ..Plan::payments()
    }
    .release();
    operator.amend(Change::Upgrade(next.clone()));
    format!("--accept-upgrade {}", next.hash())
}

#[test]
fn a_receipt_beyond_an_upgrade_is_pending_for_that_cause_whichever_key_signed_it() {
    let mut operator = audited_operator();
    let before = operator.call("transfer", &[]);
    operator.audit();
    let accept = upgrade(&mut operator);
    let after = operator.call("transfer", &[]);
    operator.audit();
    operator.hand_over();
    let new_key = operator.call("transfer", &[]);
    operator.audit();
    let desk = Desk::of(&operator);
    for (name, receipt) in [("before", before), ("after", after), ("new-key", new_key)] {
        let file = ReceiptFile::create(desk.path(name)).unwrap();
        file.write(&receipt).unwrap();
    }

    for name in ["after", "new-key"] {
        let words = format!("receipt {name} trace");
        let (said, _) = desk.run(&words, 3);
        let cause = "lies beyond an upgrade that is not accepted";
        assert!(said.lines().next().unwrap().contains(cause), "{said}");
        assert!(said.contains(&accept) && !said.contains("does not yet reach"));
        let expected = json!({ "status": "pending", "beyond_upgrade": true });
        assert_has(&desk.json(&words, 3), expected);
        desk.says(&format!("{words} {accept}"), 0, &["AUDITED"]);
    }
    let expected = json!({ "status": "audited", "beyond_upgrade": false });
    assert_has(&desk.json("receipt before trace", 0), expected);
}

#[test]
fn a_seq_or_a_tag_beyond_an_upgrade_is_not_blamed_on_the_operator() {
    let [mut north, mut south] = [1, 2].map(|code| Operator::new(genesis(&PAYMENTS, code)));
    upgrade(&mut north);
    north.call("debit", &[1.into()]);
    south.call("credit", &[1.into()]);
    let (desk, mut network) = (Desk::of(&north), String::new());
    for (name, bank) in [("north", &mut north), ("south", &mut south)] {
        bank.audit();
        desk.write(name, &bank.trace);
        network += &format!("[[service]]\nid = '{}'\ntrace = '{name}'\n", bank.service());
    }
    desk.write("network.toml", network);

    let (said, _) = desk.run("reconcile network.toml", 3);
    assert!(said.contains("upgrade that is not approved"), "{said}");
    assert!(!said.contains("forged"), "{said}");
    for command in ["trace", "outputs"] {
        let phrases = ["stopped before seq 1", "1 request lies beyond an upgrade"];
        desk.says(&format!("{command} north --through 1"), 3, &phrases);
    }
}
