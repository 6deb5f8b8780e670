//! `names.json`: each row of the tables under "Names" in `docs/api.md`, and what lies just outside it.
//! No character here is newer than Unicode 14.

use serde_json::{Value, json};

use super::file::pin;
use crate::Wallet;
use crate::name::Name;

const SECRET: [u8; 32] = [7; 32];
const ADDRESS: &str = "sumac1u7h8c0a568q2yn220mm3fxljaxhax7m2gdsynd";

fn case(text: &str, intended: Option<&str>) -> Value {
    let name = Name::parse(text).ok();
    let name = name.as_ref().map(Name::as_str);
    assert_eq!(name, intended, "{text:?}");
    match Wallet::from_secret(SECRET).address(text) {
        Ok(address) => json!({"text": text, "name": name, "address": address.to_string()}),
        Err(_) => json!({"text": text, "name": name}),
    }
}

/// The cases of texts that are `kept` as they are, and of those that are `refused`.
fn cases(kept: &[&str], refused: &[&str]) -> Vec<Value> {
    let kept = kept.iter().map(|text| case(text, Some(text)));
    let refused = refused.iter().map(|text| case(text, None));
    kept.chain(refused).collect()
}

/// A case for each of `chars`, in the place of the `%` in `text`.
fn each(chars: &str, text: &str, intended: Option<&str>) -> Vec<Value> {
    let one = |c: char| {
        let filled = |text: &str| text.replace('%', &c.to_string());
        case(&filled(text), intended.map(filled).as_deref())
    };
    chars.chars().map(one).collect()
}

fn span(ranges: &[(u32, u32)]) -> String {
    let points = ranges.iter().flat_map(|(first, last)| *first..=*last);
    points.map(|point| char::from_u32(point).unwrap()).collect()
}

fn respellings() -> Vec<Value> {
    let invisible = span(&[(0x200b, 0x200f), (0x202a, 0x202c), (0x2066, 0x2069)]);
    let spaces = span(&[(0x2000, 0x200a), (0x2028, 0x2029)]);
    let wide = span(&[
        (0xff01, 0xff0f),
        (0xff1a, 0xff20),
        (0xff3b, 0xff3f),
        (0xff5b, 0xff5e),
    ]);
    let narrow = "a!\"#$%&'()*+,-./:;<=>?@[\\]^_{|}~\"";
    let beside = "\u{ac}\u{61b}\u{180e}\u{2016}\u{2017}\u{2020}\u{202d}\u{202e}\u{2039}\u{2061}\
                  \u{206a}\u{2213}\u{ff40}\u{ff5f}";
    let all = [
        each(
            &(invisible + "\u{ad}\u{61c}\u{2060}\u{feff}"),
            "%a%b",
            Some("ab"),
        ),
        each(&span(&[(0x2018, 0x201b)]), "O%Brien", Some("O'Brien")),
        each(
            "«»\u{201c}\u{201d}\u{201e}\u{201f}",
            "a %b%",
            Some("a \"b\""),
        ),
        each(
            &(span(&[(0x2010, 0x2015)]) + "\u{2212}"),
            "a%b",
            Some("a-b"),
        ),
        each(
            &(spaces + " \u{a0}\u{1680}\u{202f}\u{205f}\u{3000}"),
            "%a%%b%",
            Some("a b"),
        ),
        vec![case(&format!("a{wide}\""), Some(narrow))],
        each(
            "\u{ff10}\u{ff19}\u{ff21}\u{ff3a}\u{ff41}\u{ff5a}",
            "%",
            Some("%"),
        ),
        each(beside, "a%b", None),
        each("\0\t\n\u{b}\u{c}\r\u{1c}\u{1f}\u{7f}\u{85}", "a%b", None),
        each("\t\n\u{85}", "a%", None),
    ];
    all.concat()
}

fn normal_forms() -> Vec<Value> {
    let respelled = [
        (" Jose\u{301}\u{a0} Li ", "Jos\u{e9} Li"),
        ("a \u{200b} b", "a b"),
        ("Mu\u{ad}\u{308}ller", "M\u{fc}ller"),
        ("s\u{307}\u{323}", "\u{1e69}"),
        ("\u{1112}\u{1161}\u{11ab}", "\u{d55c}"),
        ("\u{212a}\u{212b}\u{2126}", "K\u{c5}\u{3a9}"),
        ("\u{958}", "\u{915}\u{93c}"),
        ("\u{2f800}", "\u{4e3d}"),
        ("a\u{37e}\u{387}", "a;\u{b7}"),
    ];
    let respelled = respelled.map(|(text, name)| case(text, Some(name)));
    // NFKC would change the first two, and NFC makes a backtick and a symbol of the others.
    let others = cases(&["\u{fb01}n", "x\u{b2}"], &["a\u{1fef}", "a=\u{338}"]);
    [respelled.into(), others].concat()
}

fn lengths() -> Vec<Value> {
    let [ascii, astral] = ["a", "\u{20000}"].map(|c| [256, 257].map(|count| c.repeat(count)));
    let shrinking = [
        case(&"e\u{301}".repeat(256), Some(&"\u{e9}".repeat(256))),
        case(&format!(" {}\u{200b} ", ascii[0]), Some(&ascii[0])),
    ];
    let growing = "a".repeat(255) + "\u{958}";
    let refused = ["", " ", "\u{200b}", &ascii[1], &astral[1], &growing];
    [
        cases(&["a", &ascii[0], &astral[0]], &refused),
        shrinking.into(),
    ]
    .concat()
}

fn characters() -> Vec<Value> {
    let printable = format!("a{}\"", span(&[(0x20, 0x5f), (0x61, 0x7e)]));
    let kept = [
        "alice",
        "Alice",
        "O\u{2bc}Brien",
        "ジョン・スミス",
        &printable,
    ];
    // Letters, numbers of each category, and the symbols and marks that are `Other_Alphabetic`.
    let alphanumeric = "ßж中\u{3164}\u{663}\u{2167}\u{bd}\u{1d7d8}\u{24b6}\u{24e9}\u{1f130}\
                        \u{1f170}\u{345}\u{93e}";
    let only_inside = "\u{305}\u{20dd}\u{f3e}\u{34f}\u{fe0f}\u{e0100}·°®™№・、。」،׳״־";
    let refused = "`\u{b4}©€§×…\u{249c}\u{1f12f}\u{1f600}\u{e000}\u{fffd}\u{ffff}\u{e0041}";
    let all = [
        cases(&kept, &[]),
        each(alphanumeric, "%", Some("%")),
        each(only_inside, "1%", Some("1%")),
        each(only_inside, "%1", None),
        each("¡¿「", "a%", Some("a%")),
        each(refused, "a%", None),
    ];
    all.concat()
}

fn starts() -> Vec<Value> {
    let kept = [
        "007",
        "#1",
        "'t Hooft",
        "'s-Gravenhage",
        "'s x",
        "'t-",
        "@\u{20000}",
        "+\u{663}",
    ];
    let refused = [
        "#", "#N/A", "#\u{663}", "'007", "'t", "'t ", "'T Hooft", "'tis", "+ 1", "${a}", "((a",
    ];
    let all = [
        cases(&kept, &refused),
        each("@+$_(¡¿「", "%a", Some("%a")),
        each("@+$_(¡¿「", "%", None),
        each("=-.[*<&", "%a", None),
        vec![case("\u{2019}t\u{a0}Hooft", Some("'t Hooft"))],
    ];
    all.concat()
}

fn quotes() -> Vec<Value> {
    let kept = [
        "\"Acme\" Ltd",
        "a \"b\"",
        "a \"b \"c\"",
        "\"a\"b\"",
        "\"a\" \"b\"",
    ];
    cases(
        &kept,
        &["\"Doe", "a\"b", "a\"", "\"ann\"", " «ann» ", "\"\""],
    )
}

fn addresses() -> Vec<Value> {
    let (body, pad) = (&ADDRESS[6..], |text: &str, length| {
        format!("{text:x>length$}")
    });
    let kept = [
        "sumac",
        "sumac2",
        "x sumac1",
        "\u{17f}umac1",
        "Sumac Spice and Herb Trading Company of Leeds",
        &pad(" sumac1", 32),
        &format!("{} sumac1", "\u{20000}".repeat(25)),
        &format!("a {}", pad("sumac", 32)),
        &body.replace("u7", "u8"),
        &body[1..],
        &format!("{body}q"),
        // The Turkish capital is no ASCII letter, though its lower case starts with one.
        &format!("{}\u{130}", pad("sumac", 32)),
    ];
    let refused = [
        ADDRESS,
        "sumac1",
        "SuMaC1qq",
        " su\u{200b}mac1",
        &pad(" SUMAC1", 33),
        &pad("Sumac", 33),
        &format!("Ann <{ADDRESS}>"),
        &ADDRESS.replacen('a', "\u{430}", 1),
        body,
        &body.replace("u7", "U7"),
        &format!("to xx{body}, thanks"),
    ];
    cases(&kept, &refused)
}

#[test]
fn the_shared_names_are_respelled_or_refused_as_a_wallet_does() {
    let all = [
        respellings(),
        normal_forms(),
        lengths(),
        characters(),
        starts(),
        quotes(),
        addresses(),
    ];
    pin(
        "names.json",
        &json!({"secret": hex::encode(SECRET), "cases": all.concat()}),
    );
}
