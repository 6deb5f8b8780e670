//! `values.json`: every type at its edges. Leaves are written here as hexadecimal numbers.

use serde_json::{Value, json};
use sumac_primitives::{Fr, MethodSchema, Type, field_from_bytes};

use super::file::{joined, pin};
use crate::value_to_json;

const ORDER: &str = "30644e72e131a029b85045b68181585d2833e84879b9709143e1f593f0000001";
const LARGEST: &str = "30644e72e131a029b85045b68181585d2833e84879b9709143e1f593f0000000";

/// The cases of one type: leaves that `fit`, each with its value, and leaves that do not.
fn cases(ty: Value, fit: &[(&str, Value)], unfit: &[&str]) -> Vec<Value> {
    let ty: Type = serde_json::from_value(ty).unwrap();
    let method = MethodSchema::new("a", Vec::new(), ty.clone());
    method.validate().unwrap();
    let case = |(text, intended): (&str, Option<&Value>)| {
        let digits = Vec::from_iter(text.split_whitespace().map(|leaf| format!("{leaf:0>64}")));
        let leaf = |digits: &String| field_from_bytes(&hex::decode(digits).unwrap());
        let leaves: Option<Vec<Fr>> = digits.iter().map(leaf).collect();
        let value = leaves.and_then(|leaves| value_to_json(&ty, &leaves).ok());
        assert_eq!(value.as_ref(), intended, "{ty}: {text}");
        let head = json!({"type": ty, "leaves": digits, "valid": value.is_some()});
        joined(
            [head]
                .into_iter()
                .chain(value.map(|it| json!({"value": it}))),
        )
    };
    let fit = fit.iter().map(|(text, value)| (*text, Some(value)));
    let unfit = unfit.iter().map(|text| (*text, None));
    fit.chain(unfit).map(case).collect()
}

fn integers() -> Vec<Value> {
    let mut all = cases(
        json!("bool"),
        &[("0", json!(false)), ("1", json!(true))],
        &["2", "", "0 0"],
    );
    let hex = |number: u128| format!("{number:x}");
    let beyond = |bits: u32| format!("{:x}{}", 1 << (bits % 4), "0".repeat(bits as usize / 4));
    let shown = |bits, digits: String| match bits {
        ..=53 => serde_json::from_str(&digits).unwrap(),
        _ => Value::String(digits),
    };
    for bits in [1, 8, 53, 54, 64, 128] {
        let most = u128::MAX >> (128 - bits);
        let (zero, largest) = (shown(bits, "0".into()), shown(bits, most.to_string()));
        let fit = [("0", zero), (&hex(most), largest)];
        all.extend(cases(json!({"uint": bits}), &fit, &[&beyond(bits)]));
    }
    for bits in [2, 8, 53, 54, 64, 128] {
        let half = 1 << (bits - 1);
        let fit = [
            ("0", shown(bits, "0".into())),
            (&hex(half - 1), shown(bits, (half - 1).to_string())),
            (&hex(half), shown(bits, format!("-{half}"))),
            (&hex(half - 1 + half), shown(bits, "-1".into())),
        ];
        all.extend(cases(json!({"int": bits}), &fit, &[&beyond(bits), LARGEST]));
    }
    all
}

fn codes() -> Vec<Value> {
    let fit = [
        ("555344000000", json!("USD")),
        ("370000000000", json!("7")),
        ("612e422d395f", json!("a.B-9_")),
        ("307831320000", json!("0x12")),
        // Any 48 bits are a code, though these spell none.
        ("0", json!("0x000000000000")),
        ("555344", json!("0x000000555344")),
        ("550044000000", json!("0x550044000000")),
        ("552044000000", json!("0x552044000000")),
        ("2d4100000000", json!("0x2d4100000000")),
        ("41e900000000", json!("0x41e900000000")),
        ("ffffffffffff", json!("0xffffffffffff")),
    ];
    cases(json!("code"), &fit, &["1000000000000", "1555344000000"])
}

fn addresses_and_elements() -> Vec<Value> {
    let bob = "sumac1u7h8c0a568q2yn220mm3fxljaxhax7m2gdsynd";
    let text = |byte| json!(crate::Address::from_bytes([byte; 20]).to_string());
    let (highest, beyond) = ("f".repeat(40), format!("1{}", "0".repeat(40)));
    let addresses = [
        ("e7ae7c3fb4d1c0a24d4a7ef7149bf2e9afd37b6a", json!(bob)),
        ("0", text(0)),
        (&highest, text(0xff)),
    ];
    let elements = ["0", "2a", LARGEST].map(|leaf| (leaf, json!(format!("0x{leaf:0>64}"))));
    let all = [
        cases(json!("address"), &addresses, &[&beyond]),
        cases(json!("field"), &elements, &[ORDER, &"f".repeat(64)]),
        cases(json!("blinding"), &elements, &[ORDER]),
    ];
    all.concat()
}

fn bytes() -> Vec<Value> {
    let of = |length: usize, text: &str, unfit: &[&str]| {
        let value = json!(format!("0x{}", text.replace(' ', "")));
        cases(json!({"bytes": length}), &[(text, value)], unfit)
    };
    let ten = "00010203040506070809";
    let longest = hex::encode(Vec::from_iter(0..240u8));
    let longest = Vec::from_iter((0..24).map(|leaf| &longest[20 * leaf..][..20]));
    let all = [
        of(1, "00", &["100"]),
        of(10, &"f".repeat(20), &[&format!("1{ten}")]),
        of(11, &format!("ab {ten}"), &[&format!("{ten} ab"), ten]),
        of(32, &format!("abcd {ten} {ten} {ten}"), &["10000 0 0 0"]),
        of(240, &longest.join(" "), &[]),
    ];
    all.concat()
}

fn texts() -> Vec<Value> {
    let three = [
        ("0", json!("")),
        ("410000", json!("A")),
        ("207e20", json!(" ~ ")),
        ("225c3c", json!("\"\\<")),
    ];
    let unfit = ["41", "410042", "411f00", "417f00", "c3a900", "1410000"];
    let twelve = [
        ("4865 6c6c6f2c20776f726c64", json!("Hello, world")),
        ("4869 0", json!("Hi")),
    ];
    let longest = format!("{} ", "7a".repeat(10)).repeat(24);
    let all = [
        cases(json!({"text": 3}), &three, &unfit),
        cases(json!({"text": 12}), &twelve, &["4800 69000000000000000000"]),
        cases(
            json!({"text": 240}),
            &[(&longest, json!("z".repeat(240)))],
            &[],
        ),
    ];
    all.concat()
}

fn enums() -> Vec<Value> {
    let of = |count: usize| {
        let names = Vec::from_iter((0..count).map(|at| format!("V{at}")));
        let (last, beyond) = (format!("{:x}", count - 1), format!("{count:x}"));
        let fit = [(&last[..], json!(names[count - 1]))];
        cases(json!({"enum": names}), &fit, &[&beyond])
    };
    [1, 2, 3, 4, 5, 256].map(of).concat()
}

fn options() -> Vec<Value> {
    let none = || ("0 0", Value::Null);
    let all = [
        cases(
            json!({"option": {"uint": 8}}),
            &[none(), ("1 0", json!(0)), ("1 ff", json!(255))],
            &["0 1", "2 0", "1 100", "0"],
        ),
        cases(
            json!({"option": "bool"}),
            &[none(), ("1 0", json!(false))],
            &["0 1"],
        ),
        cases(
            json!({"option": "code"}),
            &[none(), ("1 555344000000", json!("USD"))],
            &["0 555344000000"],
        ),
        cases(
            json!({"option": {"text": 2}}),
            &[none(), ("1 0", json!(""))],
            &["1 41"],
        ),
        cases(
            json!({"option": {"enum": ["A", "B", "C"]}}),
            &[none(), ("1 0", json!("A"))],
            &["1 3"],
        ),
    ];
    all.concat()
}

fn compounds() -> Vec<Value> {
    let record = |members: &[(&str, Value)]| {
        let members = members.iter();
        let members = members.map(|(name, ty)| json!({"name": name, "type": ty}));
        json!({"struct": Vec::from_iter(members)})
    };
    let tuple = record(&[("0", json!("bool")), ("1", json!({"int": 8}))]);
    let order = record(&[
        ("side", json!({"enum": ["Buy", "Sell", "Hold"]})),
        ("limit", json!({"option": tuple})),
        ("nothing", record(&[])),
        ("memo", json!({"text": 2})),
    ]);
    let orders = json!([
        {"side": "Sell", "limit": [true, -2], "nothing": null, "memo": "ok"},
        {"side": "Buy", "limit": null, "nothing": null, "memo": ""},
    ]);
    let unfit = ["1 1 1 fe 6f6b  0 0 0 1 0", "1 1 1 fe 6f6b  3 0 0 0 0"];
    let grid = json!({"array": [{"array": [{"uint": 4}, 2]}, 2]});
    let all = [
        cases(record(&[]), &[("", Value::Null)], &["0"]),
        cases(tuple, &[("1 80", json!([true, -128]))], &["80 1", "1"]),
        cases(
            record(&[("__proto__", json!("bool"))]),
            &[("1", json!({"__proto__": true}))],
            &[],
        ),
        cases(json!({"array": ["bool", 0]}), &[("", json!([]))], &["0"]),
        cases(
            grid,
            &[("1 2 3 f", json!([[1, 2], [3, 15]]))],
            &["1 2 3", "1 2 3 10", "1 2 3 4 0"],
        ),
        cases(
            json!({"array": [order, 2]}),
            &[("1 1 1 fe 6f6b  0 0 0 0 0", orders)],
            &unfit,
        ),
    ];
    all.concat()
}

#[test]
fn the_shared_values_are_shown_or_refused_as_the_client_does() {
    let all = [
        integers(),
        codes(),
        addresses_and_elements(),
        bytes(),
        texts(),
        enums(),
        options(),
        compounds(),
    ];
    pin("values.json", &json!({"cases": all.concat()}));
}
