use sumac_primitives::{Code, Fr};

use super::*;
use crate::tests::{schema, wallet};

const CLEAN: &str = "caller,method,asset,to,amount
bank,create,USD,,
bank,transfer,USD,José,18446744073709551617
José,transfer,USD,bank,1234567
";

fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<RequestFile, String> {
    RequestFile::parse(bytes.as_ref(), &schema(), &wallet(), options)
}

fn read(bytes: impl AsRef<[u8]>) -> Result<RequestFile, String> {
    read_with(bytes, &ReadOptions::default())
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, message: &str) {
    let error = read(bytes).unwrap_err();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_clean_file_gives_its_requests_exactly() {
    let file = read(CLEAN).unwrap();
    let [_, row, _] = file.rows() else {
        panic!("three rows")
    };
    let to = wallet().address("José").unwrap();
    assert_eq!((row.number, row.method.as_str()), (3, "transfer"));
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
        CLEAN.replace(',', ";").replace("1234567", "1.234.567,00"),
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
        (
            "1234567",
            "1,234",
            "row 4: `234` is in column 6, which has no name",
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
        "row 10, column `method`",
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
    let options = ReadOptions {
        ignore: vec!["invoice".into()],
        ..Default::default()
    };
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
fn a_column_of_notes_is_skipped_but_hides_no_part_of_a_number() {
    let noted = |end| {
        CLEAN
            .replace("amount", "amount,Remarks")
            .replace("1234567", end)
    };
    assert_eq!(
        read(noted("1234567,rent")).unwrap().fingerprint(),
        read(CLEAN).unwrap().fingerprint()
    );
    assert_refused(noted("1,234"), "row 4: `1,234` may be one number");
    let options = ReadOptions {
        ignore: vec!["remarks".into()],
        ..Default::default()
    };
    assert!(read_with(noted("1,234"), &options).is_ok());
    assert!(read_with(noted("1,234,"), &options).is_err());
}

#[test]
fn what_is_no_request_file_is_named() {
    assert_refused("", "no header");
    assert_refused(b"PK\x03\x04", "workbook");
    assert_refused(b"caller,method\nJos\xe9,create", "row 2 is not UTF-8");
    assert_refused(b"\xff\xfec\0a", "row 1 is not UTF-8 or UTF-16");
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
fn a_number_does_not_spill_into_an_option_or_a_text() {
    use sumac_primitives::{Member, Type};
    for last in [Type::Option(Type::Uint(64).into()), Type::Text(9)] {
        let mut schema = schema();
        schema.methods[0].args = vec![
            Member::new("amount", Type::Int(64)),
            Member::new("last", last),
        ];
        let read = |row: &str| {
            let file = format!("caller,method,amount,last\nann,create,{row}\n");
            RequestFile::parse(file.as_bytes(), &schema, &wallet(), &ReadOptions::default())
        };
        assert!(read("-1,234").is_ok());
        assert!(
            read("-1,234,")
                .unwrap_err()
                .contains("`-1,234` may be one number")
        );
    }
}
