use super::{
    assert_fails, assert_refused, assert_warns, ignoring, read, read_with, scaling, transfers,
};
use crate::ReadOptions;

/// The flags for a list of payouts in dollars and cents.
pub(super) fn payouts(rename: &[(&str, &str)]) -> ReadOptions {
    let owned = |pairs: &[(&str, &str)]| {
        pairs
            .iter()
            .map(|(a, b)| ((*a).into(), (*b).into()))
            .collect()
    };
    ReadOptions {
        set: owned(&[("caller", "bank"), ("Method", "transfer"), ("asset", "USD")]),
        rename: owned(rename),
        ignore: vec!["id".into()],
        ..scaling(2)
    }
}

const BY_NAME: [(&str, &str); 2] = [("payee name", "to"), ("Net", "amount")];
const BY_NUMBER: [(&str, &str); 2] = [("1", "to"), ("2", "amount")];

#[test]
fn a_list_of_payouts_goes_as_it_is() {
    let clean = read(transfers([("amount", "1250"), ("Doe; Jane", "300")])).unwrap();
    for (text, rename) in [
        ("to,amount\namount,12.50\nDoe; Jane,3\n", &[][..]),
        (
            "Amount\nto;amount;asset\namount;12,50;USD\n\"Doe; Jane\";3;\n",
            &[],
        ),
        (
            "May,2026\n\nID,Payee Name,Net\n7,amount,12.50\n,,\n8,Doe; Jane,3",
            &BY_NAME,
        ),
        (
            "Payee Name,\"Net\n\",\"I\nD\"\namount,12.50\nDoe; Jane,3\n",
            &BY_NAME,
        ),
        ("amount,12.50\nDoe; Jane,3\n", &BY_NUMBER),
        ("amount;12,50\n\"Doe; Jane\";3\n", &BY_NUMBER),
        ("amount\t12,50\t\nDoe; Jane\t3\t\n", &BY_NUMBER),
        (
            r#"{"Payee Name":"amount","net":12.5} {"to":"Doe; Jane","id":1,"amount":3}"#,
            &BY_NAME,
        ),
    ] {
        let read = read_with(text, &payouts(rename)).map(|file| file.fingerprint());
        assert_eq!(read, Ok(clean.fingerprint()), "{text}");
    }
}

#[test]
fn a_value_that_is_set_goes_only_to_methods_that_take_it() {
    let options = ReadOptions {
        set: vec![("amount".into(), "5".into())],
        ..Default::default()
    };
    let text = "caller,method,asset,to\nbank,create,USD,\nbank,transfer,USD,ann\n";
    let whole = text.replace("to\n", "to,amount\n").replace("ann", "ann,5");
    assert_eq!(
        read_with(text, &options).unwrap().fingerprint(),
        read(whole).unwrap().fingerprint()
    );
}

#[test]
fn what_the_flags_would_hide_or_invent_is_refused() {
    for (text, rename, message) in [
        (
            "to,amount,asset\nann,5,EUR",
            &[][..],
            "the row has `EUR`, and --set has `USD`",
        ),
        (
            "to,amount\nann,5\nTotal,5",
            &[],
            "row 3: this row looks like a total",
        ),
        (
            "to,amount\nann,5\n,5",
            &[],
            "row 3: this row looks like a total",
        ),
        (
            "to,amount,memo\nann,5,\"x\nbob,5\n",
            &[],
            "row 2: a quote is not closed",
        ),
        (
            "to,amount\nann,5",
            &BY_NAME,
            "`payee name`, but the file has no such column",
        ),
        (
            "{\"to\":\"a\",\"amount\":5}",
            &BY_NAME,
            "has no such column",
        ),
        (
            "to,amount,Net\nann,5000,4000",
            &BY_NAME[1..],
            "column `Net`: this is given twice",
        ),
        (
            "a,b\n",
            &[("a", "too")],
            "`too`, but requests have only caller, method, asset",
        ),
        ("a,b\n", &[("ID", "to")], "more than once"),
        (
            "to,amount,memo\nann,5,\"x\n\"Doe, Jane\",$5",
            &[],
            "row 2: a quote is not closed",
        ),
        (
            "to,amount\nann,5\nbob,6\nTotal USD,11",
            &[],
            "row 4: this row looks like a total",
        ),
        (
            "id,to,amount\n1,ann,5\n2,bob,6\nSum:,2000,11",
            &[],
            "row 4: this row looks like a total",
        ),
        ("Payee,Sum\nann,5", &[], "no header names an argument"),
        ("ann,1,234\n", &BY_NUMBER, "`1,234` may be one value"),
        ("ann,5,x\n", &BY_NUMBER, "--ignore 3"),
    ] {
        assert_fails(read_with(text, &payouts(rename)), message);
    }
}

#[test]
fn each_column_that_has_no_place_is_named_once_with_a_way_out() {
    let text = format!(
        ",caller,method,asset,Date\n{}",
        "0,a,create,USD,May\n".repeat(30)
    );
    let error = read(&text).unwrap_err();
    assert_eq!(error.lines().count(), 3, "{error}");
    assert_refused(
        &text,
        "column 1: `0` is in a column without a name in the header; pass --ignore 1",
    );
    assert_refused(&text, "column `Date`: no method has such an argument");
    for nameless in ["1", ""] {
        assert_eq!(
            read_with(&text, &ignoring(&[nameless, "date"]))
                .unwrap()
                .rows()
                .len(),
            30
        );
    }
}

#[test]
fn no_row_of_a_list_is_dropped_or_taken_for_a_payment_in_silence() {
    for (text, message) in [
        (
            "Balance,5\nto,amount\nbob,5",
            "row 1: this looks like a request, but is above",
        ),
        (
            "\"Doe, Jane\",5\nto,amount\nbob,5",
            "row 1: this looks like a request",
        ),
        (
            "to,amount,memo\nann,5,\"x\nbob,5,y\"",
            "row 2: a line inside quotes",
        ),
        (
            "id,to,amount\n\"7,ann,5\"\n8;bob;6",
            "row 2, row 3: only columns that are skipped",
        ),
        (
            "to,amount\nann,5\nbob,6\nClosing balance,11",
            "row 4: this may be a total",
        ),
        (
            "to,amount\nann,5\nann Total,5\nbob,6",
            "row 3: this may be a total",
        ),
    ] {
        assert_warns(&read_with(text, &payouts(&[])).unwrap(), message);
    }
}

#[test]
fn a_list_without_a_header_has_the_delimiter_that_gives_the_flags_their_columns() {
    let mut options = payouts(&BY_NUMBER);
    let text = "ann,100,inv|5\n";
    assert_warns(&read_with(text, &options).unwrap(), "another delimiter");
    options.ignore.push("3".into());
    let clean = read(transfers([("ann", "10000")])).unwrap();
    assert_eq!(
        read_with(text, &options).unwrap().fingerprint(),
        clean.fingerprint()
    );
}
