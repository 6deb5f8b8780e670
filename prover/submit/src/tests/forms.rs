//! Files as people save them, and what is no request file.

use sumac_primitives::{Code, Fr};

use super::{assert_refused, ignoring, read, read_with, wallet};
use crate::{Encoding, ReadOptions};

const CLEAN: &str = "caller,method,asset,to,amount
bank,create,USD,,
bank,transfer,USD,José,18446744073709551617
José,transfer,USD,bank,1234567
";

#[test]
fn a_clean_file_gives_its_requests_exactly() {
    let file = read(CLEAN).unwrap();
    let [_, row, _] = file.rows() else {
        panic!("three rows")
    };
    let to = wallet().address("José").unwrap();
    assert_eq!((row.number, row.method.name.as_str()), (3, "transfer"));
    assert_eq!(
        row.caller.public_key().address(),
        wallet().address("bank").unwrap()
    );
    assert_eq!(
        row.arguments.leaves(),
        [
            Code::new("USD").into(),
            to.into(),
            Fr::from((1u128 << 64) + 1)
        ]
    );
}

#[test]
fn files_as_people_save_them_mean_the_same() {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let lines = r#"{"caller":"bank","method":"create","asset":"USD","to":null}

        {"Method":"transfer","caller":"bank","asset":"USD","to":"Jos\u00e9","amount":18446744073709551617}
        {"caller":"José","method":"transfer","asset":"USD","to":"bank","amount":"1,234,567"}"#;
    let texts = [
        format!("\u{feff}{CLEAN}\u{1a}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().replace(",,", ""),
        CLEAN.replace(',', ";").replace("1234567", "1.234.567,0"),
        CLEAN
            .replace(',', "\t")
            .replace("1234567", "1\u{a0}234\u{a0}567"),
        CLEAN.replace(',', " , ").replace("USD", "\"USD\""),
        CLEAN.replace("1234567", "\"1,234,567\""),
        CLEAN.replace("1234567", "=\"1234567\""),
        CLEAN
            .replace("caller,method,asset", " Caller,METHOD ,Asset")
            .replace("transfer", "Transfer"),
        CLEAN.replace('\n', ",,\n\n,,,,\n"),
        CLEAN.replace('é', "e\u{301}"),
        CLEAN.replace("USD,,\n", "USD,,\n\u{feff}caller,method,asset,to,amount\n"),
        CLEAN
            .lines()
            .map(|line| line.rsplit(',').collect::<Vec<_>>().join(",") + "\n")
            .collect(),
        format!("sep=,\n\"Payments; by caller, in May,,,,\n\n{CLEAN}"),
        lines.to_owned(),
        format!("[{}]", lines.replace("}\n", "},\n")),
    ];
    let mut variants: Vec<Vec<u8>> = texts.map(String::into_bytes).into();
    for text in [CLEAN, &format!("\u{feff}{CLEAN}")] {
        variants.extend([utf16(text, u16::to_le_bytes), utf16(text, u16::to_be_bytes)]);
    }
    let clean = read(CLEAN).unwrap().fingerprint();
    for variant in variants {
        let read = read(&variant).map(|file| file.fingerprint());
        assert_eq!(read, Ok(clean), "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn any_change_of_meaning_changes_the_fingerprint() {
    let clean = read(CLEAN).unwrap().fingerprint();
    for (from, to) in [
        ("1234567", "1234568"),
        ("\nJosé", "\nann"),
        ("bank,create,USD,,\n", ""),
    ] {
        assert_ne!(read(CLEAN.replace(from, to)).unwrap().fingerprint(), clean);
    }
}

#[test]
fn a_bad_cell_is_refused_with_row_column_and_cause() {
    let cases = [
        (
            "1234567",
            "\"1,234\"",
            "row 4, column `amount`: `1,234` is ambiguous",
        ),
        (
            "1234567",
            "1.23E+18",
            "row 4, column `amount`: `1.23E+18` is in scientific notation",
        ),
        (
            "USD,bank",
            "usd,bank",
            "row 4, column `asset`: `usd` differs only",
        ),
        (
            "USD,bank",
            "USD.,bank",
            "row 4, column `asset`: `USD.` differs only",
        ),
        ("1234567", "-5", "row 4, column `amount`: `-5` is negative"),
        (
            "1234567",
            &"9".repeat(39),
            "is too large: a u128 is at most",
        ),
        (
            "1234567",
            "",
            "row 4, column `amount`: a value of type u128 is missing",
        ),
        ("1234567", "1,234", "row 4: `1,234` may be one value"),
        (
            "1234567",
            "5,x",
            "row 4: `x` is in column 6, which has no name",
        ),
        (
            "USD,,",
            "USD,,5",
            "row 2, column `amount`: create has no such argument",
        ),
        (
            "create",
            "craete",
            "row 2, column `method`: mock has no method `craete`, only create,",
        ),
        (
            "bank,create",
            ",create",
            "row 2, column `caller`: every row needs a caller",
        ),
        (
            "\nJosé",
            "\njosé",
            "row 4, column `caller`: `josé` differs only in letter case",
        ),
        (
            "USD,bank",
            "USD,sumac1qqq",
            "row 4, column `to`: `sumac1qqq` is not a valid address",
        ),
        (
            "USD,bank",
            "USD,b\u{1b}[2J",
            "row 4, column `to`: `b\\u{1b}[2J`",
        ),
        (
            "to,amount",
            "to,amuont",
            "row 3, column `amuont`: no method has such an argument",
        ),
        (
            "to,amount",
            "to,TO",
            "row 3, column `TO`: this is given twice",
        ),
    ];
    for (from, to, message) in cases {
        assert_refused(CLEAN.replace(from, to), message);
    }
}

#[test]
fn rows_are_numbered_as_in_the_file_and_many_problems_are_counted() {
    assert_refused(
        format!("Title\r\n\r\n{CLEAN}\n\n\nTotal,,,,9\n"),
        "row 10: this row looks like a total",
    );
    assert_refused(
        "\n{\"caller\":\"a\",\n\"method\":\"create\",\"asset\":\"A\"}\n\n{\"caller\":\"a\"}",
        "row 5,",
    );
    assert_refused("{\"caller\":\"a\"}\n{\"caller\":", "row 2 is not JSON");
    assert_refused(
        r#"{"caller":"a","method":"debit","amount":1,"amount":2}"#,
        "given twice",
    );
    assert_refused(CLEAN.to_owned() + &"a,b\n".repeat(25), "and 5 more");
}

#[test]
fn no_row_is_passed_over_in_silence() {
    assert_refused(
        format!("ann,create,EUR,,\n{CLEAN}"),
        "row 1: this looks like a request",
    );
    let options = ignoring(&["invoice"]);
    let noted = |note: &str| {
        CLEAN
            .replace("amount", "amount,Invoice")
            .replace("USD,,", &format!("USD,,,{note}"))
    };
    assert_eq!(
        read_with(noted("\"two\nlines\""), &options).unwrap().rows()[2].number,
        5
    );
    assert!(
        read_with(noted("\"5 inch"), &options)
            .unwrap_err()
            .contains("row 2: a quote is not closed")
    );
    assert_refused(noted("hello"), "--ignore");
}

#[test]
fn what_is_no_request_file_is_named() {
    assert_refused("", "no header");
    assert_refused(b"PK\x03\x04", "workbook");
    assert_refused(b"caller,method\nJos\xe9,create", "row 2 is not UTF-8");
    assert_refused(b"\xff\xfec\0a", "row 1 is not UTF-16LE");
}

#[test]
fn long_numbers_that_a_spreadsheet_has_rounded_are_noticed() {
    let file = |amount: &str| CLEAN.replace("18446744073709551617", amount);
    let rounded = file("18446744073709500000");
    assert_refused(
        &rounded,
        "row 3, column `amount`: `18446744073709500000` seems to have lost",
    );
    assert!(
        read_with(
            &rounded,
            &ReadOptions {
                not_rounded: true,
                ..Default::default()
            }
        )
        .is_ok()
    );
    assert!(read(rounded.replace("1234567", "1234567890123456")).is_ok());
    assert!(read(file("25000000000000000000")).is_ok());
}

#[test]
fn an_encoding_is_named_and_never_guessed_and_a_mark_outranks_the_name() {
    let labelled = |label: &str| ReadOptions {
        encoding: Encoding::for_label(label.as_bytes()),
        ..Default::default()
    };
    for (label, name) in [
        ("windows-1252", "Renée"),
        ("cp1250", "Dvořák"),
        ("shift_jis", "表"),
        ("koi8-r", "Юлия"),
    ] {
        let (text, options) = (CLEAN.replace("José", name), labelled(label));
        let clean = read(&text).unwrap().fingerprint();
        let bytes = options.encoding.unwrap().encode(&text).0;
        assert_refused(
            &bytes,
            "row 3 is not UTF-8 text; name the file's encoding, as in --encoding",
        );
        for bytes in [&*bytes, format!("\u{feff}{text}").as_bytes()] {
            assert_eq!(read_with(bytes, &options).unwrap().fingerprint(), clean);
        }
    }
    let wrong = read_with(b"caller,method\n\x81,", &labelled("shift_jis"));
    assert!(wrong.unwrap_err().contains("row 2 is not Shift_JIS"));
    assert_refused("caller,method\na\0b", "row 2 has a zero byte");
}

#[test]
fn what_is_past_a_limit_is_refused_by_that_limit() {
    let widened =
        |columns: usize| CLEAN.replace("amount", &format!("amount{}", ",".repeat(columns - 5)));
    assert!(read(widened(16_384)).is_ok());
    assert_refused(widened(16_385), "row 1: a row holds at most 16384 cells");
    let noted = |note: &str| {
        CLEAN
            .replace("amount", "amount,memo")
            .replace("USD,,", &format!("USD,,,{note}"))
    };
    let cell = "x".repeat(128 << 10);
    assert!(read(noted(&cell)).is_ok());
    assert_refused(
        noted(&format!("{cell}x")),
        "row 2: a cell holds at most 131072 bytes",
    );
    assert_refused(
        noted(&[&*cell; 9].join(",")),
        "row 2: a row holds at most 1048576 bytes",
    );
    assert_refused(
        format!(r#"{{"memo":"{cell}x"}}"#),
        "row 1: a cell holds at most",
    );
    assert_refused(
        format!(r#"[{{"memo":"{}"}}]"#, cell.repeat(8)),
        "row 1: a row holds at most",
    );
    assert_refused(
        CLEAN.to_owned() + &"a,b\n".repeat(5000),
        "and at least 980 more",
    );
    assert_refused(
        format!("[{{}}{}]", ",1".repeat(5000)),
        "and at least 980 more",
    );
}
