use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_primitives::{Fr, Member, Type};

use super::{
    amounts, assert_fails, assert_warns, read_with, scaling, schema_with, transfers, wallet,
};
use crate::{ReadOptions, RequestFile, Units, read_arguments};

fn column(cells: &[&str], options: &ReadOptions) -> Result<RequestFile, String> {
    read_with(transfers(cells.iter().map(|cell| ("ann", *cell))), options)
}

fn unscaled(cells: &[&str]) -> Result<RequestFile, String> {
    column(cells, &ReadOptions::default())
}

#[test]
fn any_amount_in_any_countrys_way_is_scaled_exactly() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..100 {
        let places = [2, 3, 6, 8, 18][rng.gen_range(0..5)];
        let (group, point) =
            [("", '.'), (",", '.'), (".", ','), (" ", ','), ("'", '.')][rng.gen_range(0..5)];
        // The first, a single smallest unit, shows the decimal mark.
        let mut units = vec![1];
        units.extend((0..8).map(|_| rng.r#gen::<u128>() >> rng.gen_range(0..128)));
        let texts = units.iter().map(|units| {
            let digits = format!("{units:0width$}", width = places + 1);
            let (whole, decimals) = digits.split_at(digits.len() - places);
            let groups = whole
                .as_bytes()
                .rchunks(3)
                .rev()
                .map(|group| str::from_utf8(group).unwrap());
            format!(
                "{}{point}{decimals}",
                groups.collect::<Vec<_>>().join(group)
            )
        });
        let texts: Vec<_> = texts.collect();
        let file = column(
            &Vec::from_iter(texts.iter().map(String::as_str)),
            &scaling(places),
        );
        assert_eq!(amounts(&file.unwrap()), units, "{texts:?}");
    }
}

#[test]
fn digits_beyond_the_decimals_are_refused_unless_they_are_zeros() {
    assert_fails(
        column(&["1.50", "0.125"], &scaling(2)),
        "row 3, column `amount`: `0.125` has more than the 2 decimals",
    );
    assert_fails(
        column(&["1.5"], &scaling(0)),
        "has more than the 0 decimals",
    );
    assert_fails(column(&["4"], &scaling(38)), "too large");
    assert_eq!(amounts(&column(&["12.5000"], &scaling(2)).unwrap()), [1250]);
}

#[test]
fn one_row_settles_the_mark_for_those_above_and_below_it() {
    for (cells, places, expected) in [
        (["1,234", "1,234,567", "2,000"], 0, [1234, 1234567, 2000]),
        (["1.234", "12,5", "7"], 2, [123400, 1250, 700]),
        (["1.234", "12.5", "1,234"], 3, [1234, 12500, 1234000]),
        (["12.000", "1234.000", "1,000"], 1, [120, 12340, 10000]),
    ] {
        assert_eq!(
            amounts(&column(&cells, &scaling(places)).unwrap()),
            expected
        );
    }
    assert_eq!(
        amounts(&unscaled(&["1,234", "1,234,567"]).unwrap()),
        [1234, 1234567]
    );
    for cells in [
        &["1,234", "5"][..],
        &["1,234", "1.5", "1,5"],
        &["1.000", "12.50"],
        &["1,234", "1 234"],
    ] {
        assert_fails(column(cells, &scaling(2)), "is ambiguous");
    }
}

#[test]
fn the_user_may_name_the_mark() {
    let mut options = scaling(3);
    assert_fails(column(&["1.250"], &options), "--decimal-mark");
    options.units.point = Some('.');
    assert_eq!(
        amounts(&column(&["1.250", "1,250"], &options).unwrap()),
        [1250, 1250000]
    );
    assert_fails(
        column(&["12,50"], &options),
        "does not have `.` as its decimal mark",
    );
}

#[test]
fn a_number_of_jsons_own_is_never_ambiguous() {
    let read = |amount| {
        read_with(
            format!(r#"{{"caller":"a","method":"debit","amount":{amount}}}"#),
            &scaling(3),
        )
    };
    assert_eq!(amounts(&read("1.125").unwrap()), [1125]);
    assert_fails(read("\"1.125\""), "ambiguous");
}

#[test]
fn a_column_with_cents_needs_its_unit() {
    let error = unscaled(&["30.00", "12.50", "7.25"]).unwrap_err();
    assert!(
        error.contains("row 3") && error.contains("--decimals amount=N"),
        "{error}"
    );
    assert_eq!(error.lines().count(), 2, "{error}");
    assert_fails(
        unscaled(&["1250", "30.00"]),
        "`30.00` has cents and `1250` (row 2) has none",
    );
    assert_warns(
        &unscaled(&["30.00", "0", "1,250.00"]).unwrap(),
        "--decimals amount=2",
    );
    assert_warns(
        &column(&["1250", "30.00"], &scaling(2)).unwrap(),
        "`1250` (row 2): this has no decimals",
    );

    for (file, expected) in [
        (column(&["1250", "30.00"], &scaling(0)), [1250, 30]),
        (column(&["12.5", "30"], &scaling(2)), [1250, 3000]),
        (unscaled(&["12.0", "30"]), [12, 30]),
        (unscaled(&["0.00", "30"]), [0, 30]),
    ] {
        let file = file.unwrap();
        assert_eq!(
            (amounts(&file), file.warnings()),
            (expected.into(), &[][..])
        );
    }
}

#[test]
fn decimals_that_a_spreadsheet_has_cut_short_get_a_warning() {
    let cut = ["1.23456789012346", "0.5"];
    assert_warns(
        &column(&cut, &scaling(18)).unwrap(),
        "only zeros past its 15th digit",
    );
    let whole = column(&[cut[0], "1.234567890123456789"], &scaling(18));
    assert!(whole.unwrap().warnings().is_empty());
}

#[test]
fn a_call_scales_each_argument_by_its_own_decimals_and_parts_too() {
    let fee = Type::Struct(vec![Member::new("flat", Type::Int(8))]);
    let legs = Type::Array(Type::Uint(64).into(), 2);
    let schema = schema_with(&[("fee", fee), ("legs", legs), ("id", Type::Uint(8))]);
    let call = |decimals: &[(&str, usize)]| {
        let texts = [
            ("fee", r#"{"flat": -0.5}"#),
            ("legs", "[1.25, 2]"),
            ("id", "7.00"),
        ];
        let units = Units {
            decimals: decimals
                .iter()
                .map(|(name, n)| ((*name).into(), *n))
                .collect(),
            point: None,
        };
        read_arguments(&schema.methods[0], &texts, &wallet(), &units).map_err(|e| e.to_string())
    };
    let (arguments, warnings) = call(&[("fee.flat", 1), ("Legs", 2)]).unwrap();
    assert_eq!(arguments.leaves(), [251, 125, 200, 7].map(Fr::from));
    assert!(
        warnings[0].starts_with("`7.00`: `id` has decimals"),
        "{warnings:?}"
    );
    for (decimals, message) in [
        (
            &[("legs", 2)][..],
            "`fee.flat`: `0.5` has a fraction; pass --decimals fee.flat=N",
        ),
        (&[("leg", 2)], "`leg`, which is no integer argument"),
        (&[("id", 2), ("ID", 3)], "twice"),
    ] {
        let error = call(decimals).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}
