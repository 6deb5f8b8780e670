//! The files in `inputs` are made up, each after one kind of fault that payment files have.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::common::{self, Backend, Server, Service, Suite, copy_private, lines};

/// A ledger whose bank has dollars.
struct Bank {
    server: Server,
    service: Service,
}

impl Bank {
    fn open() -> Self {
        let service = Service::init_with("ledger", Suite::Mimc, Backend::Spartan, &[]);
        let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/client/inputs");
        copy_private(&inputs, &service.path("inputs"));
        let server = service.serve(&[]);
        let bank = Self { server, service };
        bank.submit("setup.csv --strict", 0, "2 accepted");
        bank
    }

    fn command(&self, words: &str) -> std::process::Command {
        let mut command = self.server.client();
        command
            .current_dir(self.service.path("inputs"))
            .args(words.split(' '));
        command
    }

    /// `sumac submit WORDS` must exit with `code`, and say `message` on standard error.
    #[track_caller]
    fn submit(&self, words: &str, code: i32, message: &str) {
        let output = self.command(&format!("submit {words}")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(code) && said.contains(message),
            "{said}"
        );
    }

    #[track_caller]
    fn assert_hold(&self, balances: &[(&str, u64)]) {
        for (name, balance) in balances {
            let answer = common::json(self.command("query balance asset=USD --as").arg(name), 0);
            assert_eq!(answer["result"], balance.to_string(), "{name}");
        }
    }
}

#[test]
fn amounts_with_cents_are_scaled_or_refused_and_never_misread_in_silence() {
    let bank = Bank::open();
    let whole = "whole-amounts-with-cents.csv";
    bank.submit(&format!("{whole} --strict"), 2, "because of --strict");
    bank.submit(whole, 0, "--decimals amount=2");
    bank.assert_hold(&[("ann", 30), ("bob", 1250)]);
    bank.submit(&format!("{whole} --decimals amount=2"), 2, "has changed");
    bank.submit(
        &format!("{whole} --decimals amount=2 --again --strict"),
        0,
        "2 accepted",
    );
    bank.assert_hold(&[("ann", 3030), ("bob", 126_250)]);

    bank.submit("cents.csv", 2, "--decimals amount=N");
    bank.submit("cents.csv --decimals amount=2 --strict", 0, "2 accepted");
    let call = "call transfer asset=USD to=cy amount=0.07 --as bank";
    assert!(common::failure(&mut bank.command(call)).contains("--decimals amount=N"));
    common::json(bank.command(call).args(["--decimals", "amount=2"]), 0);
    bank.submit("invoice-number.csv --strict", 0, "1 accepted");
    bank.assert_hold(&[("cy", 1257), ("di", 3000), ("ann", 3530)]);
}

#[test]
fn real_names_are_paid_and_doubtful_ones_are_pointed_out() {
    let bank = Bank::open();
    bank.submit(
        "account-in-exponent.csv",
        2,
        "row 2, column `to`: `4.00123E+11`",
    );
    bank.submit(
        "placeholder-payee.csv",
        0,
        "warning: `undefined` (row 2), `NULL` (row 3), `NaN` (row 4)",
    );
    bank.submit("windows-1252.csv", 2, "--encoding");
    bank.submit("windows-1252.csv --encoding latin-9x", 2, "no such label");
    bank.submit(
        "windows-1252.csv --encoding windows-1252 --strict",
        0,
        "2 accepted",
    );
    bank.submit("ordinary-names.csv", 0, "only a name in this wallet");
    let hex = format!("0x{}", "ab".repeat(20));
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    let paid = [
        "NULL",
        "ann",
        "Renée",
        "Doe, Jane",
        "Nord A/S",
        "users:001",
        uuid,
        &hex,
    ];
    bank.assert_hold(&paid.map(|name| (name, 5)));
    bank.assert_hold(&[("4.00123E+11", 0)]);
}

#[test]
fn a_refusal_names_its_cause_and_a_way_out_that_works() {
    let bank = Bank::open();
    bank.submit("total-row.csv", 2, "row 3: this row looks like a total");
    bank.submit("comment-first.jsonl", 2, "row 1 is not JSON");
    bank.submit(
        "index-column.csv",
        2,
        "without a name in the header; pass --ignore 1",
    );
    bank.submit("index-column.csv --ignore 1", 0, "1 accepted");
    bank.assert_hold(&[("ann", 5)]);
}

#[test]
fn a_rejected_row_is_retried_alone_and_a_copy_of_its_file_is_noticed() {
    let bank = Bank::open();
    bank.submit("one-rejected.csv", 0, "--retry-rejected");
    bank.submit("one-rejected.csv --strict", 1, "1 rejected");
    bank.server
        .call("bank", &["transfer", "asset=USD", "to=acme", "amount=20"]);
    for sent in [&[4][..], &[]] {
        let rows = lines(&mut bank.command("submit one-rejected.csv --retry-rejected --strict"));
        let now = rows.iter().filter(|row| row["earlier"].is_null());
        assert_eq!(Vec::from_iter(now.map(|row| row["row"].clone())), sent);
    }

    let text = fs::read_to_string(bank.service.path("inputs/one-rejected.csv")).unwrap();
    fs::write(bank.service.path("copy.csv"), text.replace(',', ";")).unwrap();
    bank.submit("../copy.csv --check", 0, "sent before, from");
    bank.submit("../copy.csv --strict", 2, "inputs/one-rejected.csv");
    bank.submit(
        "../copy.csv --retry-rejected",
        2,
        "no row of this file has been sent",
    );
    bank.assert_hold(&[("acme", 0), ("fay", 60), ("gus", 60)]);
    bank.submit("../copy.csv", 0, "warning: the same requests");
    bank.assert_hold(&[("fay", 120)]);
}

#[test]
fn a_banks_export_is_summed_up_and_then_sent_with_flags_alone() {
    let bank = Bank::open();
    let export = "\"order\";\"bank_to\";\"sum\"\r\n1;\"AB\";2452.00\r\n2;\"NULL\";3372.70\r\n3;\"AB\";2452.00\r\n";
    fs::write(bank.service.path("inputs/orders.asc"), export).unwrap();
    let flags = "orders.asc --set caller=bank --set method=transfer --set asset=USD --ignore order \
                 --rename bank_to=to --rename sum=amount --decimals amount=2";
    let check = format!("submit {flags} --check");
    let summary = common::json(&mut bank.command(&check), 0);
    let total =
        json!({ "method": "transfer", "asset": "USD", "rows": 3, "sums": { "amount": "827670" } });
    assert_eq!(
        json!([summary["totals"], summary["payees"], summary["repeats"]]),
        json!([[total], 2, [{ "row": 4, "of": 2 }]])
    );
    assert!(
        summary["warnings"][0]
            .as_str()
            .unwrap()
            .contains("`NULL` (row 3)")
    );
    let text = String::from_utf8(bank.command(&check).output().unwrap().stdout).unwrap();
    for part in [
        "3 transfer USD, amount 8276.70",
        "2 payees, 1 repeated row, 1 warning",
        "row 4 repeats row 2",
    ] {
        assert!(text.contains(part), "{text}");
    }
    bank.submit(&format!("{flags} --check --strict"), 2, "1 warning");
    bank.assert_hold(&[("AB", 0)]);
    bank.submit(flags, 0, "3 accepted");
    bank.assert_hold(&[("AB", 490_400), ("NULL", 337_270)]);
}
