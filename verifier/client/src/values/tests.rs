use serde_json::json;

use sumac_primitives::Type;

use super::*;

const MODULUS: &str =
    "21888242871839275222246405745257275088548364400416034343698204186575808495617";

fn wallet() -> Wallet {
    Wallet::from_secret([7; 32])
}

fn parse(ty: &Type, text: &str) -> Result<Arguments, Error> {
    Arguments::parse(
        &[Member::new("x", ty.clone())],
        [("x", text)],
        Some(&wallet()),
    )
}

fn refusal(ty: &Type, text: &str) -> String {
    parse(ty, text).unwrap_err().to_string()
}

#[test]
fn every_type_comes_back_from_its_json() {
    let pair = Type::Struct(vec![
        Member::new("0", Type::Bool),
        Member::new("1", Type::Code),
    ]);
    let ty = Type::Struct(vec![
        Member::new("small", Type::Uint(53)),
        Member::new("large", Type::Uint(128)),
        Member::new("to", Type::Address),
        Member::new("tag", Type::Field),
        Member::new("pairs", Type::Array(Box::new(pair), 2)),
        Member::new("unit", Type::Struct(vec![])),
    ]);
    let value = json!({
        "small": (1u64 << 53) - 1,
        "large": u128::MAX.to_string(),
        "to": wallet().address("ann").unwrap().to_string(),
        "tag": format!("0x{:064x}", 9),
        "pairs": [[true, "USD"], [false, "a"]],
        "unit": null,
    });
    let read = parse(&ty, &value.to_string()).unwrap();
    assert_eq!(value_to_json(&ty, read.leaves()).unwrap(), value);
    assert!(value_to_json(&ty, &read.leaves()[1..]).is_err());
    assert!(refusal(&ty, &value.to_string().replace("USD", "U$D")).starts_with("`x.pairs.0.1`"));
}

#[test]
fn a_bare_json_number_keeps_every_digit() {
    let ty = Type::Array(Box::new(Type::Uint(128)), 1);
    let read = parse(&ty, &format!("[{}]", u128::MAX - 1)).unwrap();
    assert_eq!(read.leaves(), [Fr::from(u128::MAX - 1)]);
}

#[test]
fn nothing_wraps_or_is_reduced_into_the_field() {
    assert_eq!(
        parse(&Type::Uint(8), "255").unwrap().leaves(),
        [Fr::from(255)]
    );
    assert!(refusal(&Type::Uint(8), "256").contains("at most 255"));
    assert!(refusal(&Type::Uint(128), MODULUS).contains("too large"));
    assert!(refusal(&Type::Field, MODULUS).contains("too large"));
    assert!(refusal(&Type::Field, &format!("0x{}", "f".repeat(64))).contains("too large"));
    assert_eq!(parse(&Type::Field, "0").unwrap().leaves(), [Fr::from(0)]);
    let largest = MODULUS.replace("617", "616");
    assert_eq!(
        parse(&Type::Field, &largest).unwrap().leaves(),
        [-Fr::from(1)]
    );
}

#[test]
fn a_mistyped_address_is_never_taken_for_a_name() {
    let address = wallet().address("ann").unwrap();
    let text = address.to_string();
    for spelling in [&text, &text.to_uppercase(), "ann"] {
        let leaf = parse(&Type::Address, spelling).unwrap().leaves()[0];
        assert_eq!(Address::from_field(leaf), Some(address));
    }
    for at in 0..text.len() {
        let (before, after) = (&text[..at], &text[at + 1..]);
        let other = if text.as_bytes()[at] == b'q' {
            'p'
        } else {
            'q'
        };
        let mut slips = vec![
            format!("{before}{other}{after}"),
            format!("{before}{after}"),
        ];
        slips.extend((at >= "sumac1".len()).then(|| before.to_owned()));
        for slip in slips {
            assert!(parse(&Type::Address, &slip).is_err(), "{slip}");
        }
    }
}

#[test]
fn two_names_with_different_keys_that_look_alike_are_refused_by_the_character() {
    let pair = Type::Array(Type::Address.into(), 2);
    for (names, difference) in [
        (["O'Brien", "O\u{2bc}Brien"], "U+02BC"),
        (["ann\u{fe0f}", "ann"], "U+FE0F"),
        (["Griffin", "Gri\u{fb03}n"], "U+FB03"),
        (["Émile", "émile"], "letter case"),
    ] {
        let refusal = refusal(&pair, &json!(names).to_string());
        assert!(refusal.contains(difference), "{refusal}");
    }
}

#[test]
fn only_a_blinding_may_be_left_out_and_it_is_drawn_afresh() {
    let (first, second) = (
        parse(&Type::Blinding, "").unwrap(),
        parse(&Type::Blinding, "").unwrap(),
    );
    assert_ne!(first.leaves(), second.leaves());
    let again = parse(&Type::Blinding, first.drawn()["x"].as_str().unwrap()).unwrap();
    assert_eq!(again.leaves(), first.leaves());
    assert!(again.drawn().is_empty());
    assert!(refusal(&Type::Field, "").contains("missing"));
}

#[test]
fn unknown_and_repeated_arguments_are_refused() {
    let members = [Member::new("may_rest", Type::Bool)];
    let parse = |values: &[_]| Arguments::parse(&members, values.iter().copied(), None);
    assert_eq!(
        parse(&[("May rest", "TRUE")]).unwrap().leaves(),
        [Fr::from(1)]
    );
    assert!(
        parse(&[("rest", "1")])
            .unwrap_err()
            .to_string()
            .contains("only may_rest")
    );
    let twice = parse(&[("may_rest", "1"), ("may-rest", "0")]);
    assert!(twice.unwrap_err().to_string().contains("twice"));
}

fn optional(inner: Type) -> Type {
    Type::Option(inner.into())
}

fn sides() -> Type {
    Type::Enum(vec!["Buy".into(), "SellShort".into()])
}

#[test]
fn each_spelling_of_a_value_gives_its_json_and_that_reads_back() {
    let cases = [
        (
            Type::Int(16),
            json!(-1200),
            vec!["-1200", "\u{2212}1 200", "(1,200.00)", "1200-", "'-1200"],
        ),
        (Type::Int(8), json!(-128), vec!["-128"]),
        (Type::Int(8), json!(127), vec!["+127"]),
        (Type::Int(8), json!(0), vec!["-0", "0"]),
        (Type::Int(128), json!(i128::MIN.to_string()), vec![]),
        (Type::Int(128), json!(i128::MAX.to_string()), vec![]),
        (
            Type::Bytes(2),
            json!("0x00af"),
            vec!["00af", "0X00AF", " 0x00Af "],
        ),
        (
            Type::Bytes(64),
            json!(format!("0x{}", "f0".repeat(64))),
            vec![],
        ),
        (Type::Text(7), json!("BTC-USD"), vec![" BTC-USD\u{a0}"]),
        (Type::Text(34), json!("DE89 3704 0044 0532 0130 00"), vec![]),
        (Type::Text(34), json!(""), vec![" "]),
        (
            sides(),
            json!("SellShort"),
            vec!["sell short", "SELL_SHORT"],
        ),
        (optional(Type::Uint(8)), json!(null), vec!["", "NULL"]),
        (optional(Type::Uint(8)), json!(0), vec!["0"]),
        (optional(Type::Address), json!(null), vec!["null"]),
        (
            Type::Array(optional(sides()).into(), 2),
            json!([null, "Buy"]),
            vec![r#"["", "buy"]"#],
        ),
    ];
    for (ty, json, spellings) in cases {
        let printed = json.as_str().map_or(json.to_string(), str::to_owned);
        for text in spellings.into_iter().chain([&*printed]) {
            let read = parse(&ty, text).unwrap();
            assert_eq!(value_to_json(&ty, read.leaves()).unwrap(), json, "{text}");
        }
    }
}

#[test]
fn what_is_no_value_of_a_later_type_is_refused_with_its_cause() {
    let cases = [
        (Type::Int(8), "128", "from -128 to 127"),
        (Type::Int(8), "-129", "from -128 to 127"),
        (Type::Int(128), MODULUS, "does not fit"),
        (Type::Int(16), "-1,200", "ambiguous"),
        (Type::Int(16), "-1.5", "fraction"),
        (Type::Int(16), "--1", "`--1`"),
        (Type::Bytes(2), "0xaf", "not 4 hexadecimal digits"),
        (Type::Bytes(2), "1.2E+3", "not 4 hexadecimal digits"),
        (Type::Text(3), "four", "has 4 characters, and at most 3 fit"),
        (Type::Text(9), "BTC\u{2013}USD", "U+2013"),
        (sides(), "1", "none of Buy, SellShort"),
        (optional(Type::Text(9)), "null", "leave it empty"),
    ];
    for (ty, text, cause) in cases {
        assert!(refusal(&ty, text).contains(cause), "{}", refusal(&ty, text));
    }
    let left_out = |ty| Arguments::parse(&[Member::new("x", ty)], [], None);
    assert!(
        left_out(Type::Text(3))
            .unwrap_err()
            .to_string()
            .contains("missing")
    );
    assert_eq!(
        left_out(optional(Type::Text(3))).unwrap().leaves(),
        [Fr::from(0); 2]
    );
}

#[test]
fn a_callers_text_stays_one_value_in_a_line_and_in_a_spreadsheet() {
    let args = json!({ "to": "x amount=9", "memo": "", "asset": "USD" });
    let line = text::assignments(args.as_object().unwrap());
    assert_eq!(line, r#"to="x amount=9" memo="" asset=USD"#);
    assert_eq!(text::cell(&optional(Type::Text(9)), &json!("=A1")), "'=A1");
    assert_eq!(text::cell(&Type::Int(8), &json!(-1)), "-1");
}

#[test]
fn a_time_is_seconds_or_a_date_with_its_zone() {
    for text in [
        "1700000000",
        "2023-11-14T22:13:20Z",
        "2023-11-14T23:13:20+01:00",
    ] {
        assert_eq!(time::parse_time(text), Ok(1_700_000_000));
    }
    for text in [
        "2023-11-14",
        "2023-11-14T22:13:20",
        "1969-12-31T23:59:59Z",
        "-1",
    ] {
        assert!(time::parse_time(text).is_err(), "{text}");
    }
}
