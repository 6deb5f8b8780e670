use serde_json::json;
use sumac_primitives::Address;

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
