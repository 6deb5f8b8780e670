use sumac_primitives::Type;

use super::{
    amounts, assert_fails, assert_warns, ignoring, read_with, scaling, schema_with, wallet,
};
use crate::{ReadOptions, RequestFile};

/// One transfer, whose further columns are `columns`.
fn transfer(columns: &str, cells: &str, options: &ReadOptions) -> Result<RequestFile, String> {
    read_with(
        format!("caller,method,{columns}\nbank,transfer,{cells}\n"),
        options,
    )
}

#[test]
fn a_comma_never_shortens_an_amount_whatever_column_follows() {
    let options = ignoring(&["ref", "6"]);
    for number in [
        "1,234",
        "1, 234",
        "1,234.00",
        "1,234,567",
        "12,34,567",
        "12,50",
        "12,5",
        "1.234,00",
        "1 234,50",
        "0,00125",
        "1,234 USD",
        "12,50€",
        "+1,234",
    ] {
        for (columns, cells) in [
            ("asset,to,amount", "USD,ann,#"),
            ("asset,to,amount,", "USD,ann,#"),
            ("asset,to,amount,memo", "USD,ann,#"),
            ("asset,to,amount,memo", "USD,ann,#,rent"),
            ("asset,to,amount,ref", "USD,ann,#"),
            ("asset,to,amount,ref,memo", "USD,ann,#,,"),
            ("asset,amount,to,memo,ref", "USD,#,annabelle"),
            ("amount,asset,to,memo,ref", "#,USD,annabelle"),
        ] {
            let read = transfer(columns, &cells.replace('#', number), &options);
            assert_fails(read, "may be one value that its comma has split");
        }
    }
    for (cells, options) in [("USD,ann,1,234,", options), ("USD,ann,12,50,", scaling(2))] {
        assert_fails(
            transfer("asset,to,amount,memo,note", cells, &options),
            "may be one value",
        );
    }
    let eight = transfer("asset,to,amount,memo", "USD,ann,1,00012345", &scaling(8));
    assert_fails(eight, "`1,00012345` may be one value");
}

#[test]
fn cells_that_cannot_be_one_number_are_read() {
    let options = ignoring(&["ref"]);
    for (columns, cells, amount) in [
        ("asset,to,amount,memo", "USD,ann,500,20417", 500),
        ("asset,to,amount,memo", "USD,ann,5000,0", 5000),
        ("asset,to,amount,memo", "USD,ann,500,10%", 500),
        ("asset,to,amount,memo", "USD,ann,500,12 May rent", 500),
        ("asset,to,amount,ref", "USD,ann,500,12.05.2026", 500),
        ("asset,to,amount,ref", "USD,ann,500,12/05/2026", 500),
        ("asset,to,amount,ref", "USD,ann,500.0,123", 500),
        ("asset,to,amount,ref", "USD,ann,\"500\",123", 500),
        ("asset,to,amount,ref", "USD,ann,500,\"123\"", 500),
        ("asset,amount,to", "USD,500,123", 500),
        ("asset,amount,to,memo", "USD,500,123,", 500),
        ("ref,asset,to,amount", "1,USD,17,500,", 500),
    ] {
        let file = transfer(columns, cells, &options).unwrap();
        assert_eq!(
            (amounts(&file), file.warnings()),
            (vec![amount], &[][..]),
            "{cells}"
        );
    }
}

#[test]
fn the_user_may_say_that_they_are_two_cells() {
    let noted = |cells, options| transfer("asset,to,amount,memo", cells, &options);
    let told = ReadOptions {
        not_split: true,
        ..Default::default()
    };
    assert_eq!(amounts(&noted("USD,ann,1,234", told).unwrap()), [1]);
    assert_fails(noted("USD,ann,1,234", ignoring(&["memo"])), "--not-split");
}

#[test]
fn a_number_does_not_spill_into_another_argument() {
    let read = |last: &Type, row: &str| {
        let schema = schema_with(&[("amount", Type::Int(64)), ("last", last.clone())]);
        let file = format!("caller,method,amount,last,memo\nann,create,{row}\n");
        RequestFile::parse(file.into(), &schema, &wallet(), &ReadOptions::default())
    };
    assert_fails(
        read(&Type::Option(Type::Uint(64).into()), "-1,234"),
        "`-1,234` may be one",
    );
    assert_fails(read(&Type::Blinding, "1,234"), "`1,234` may be one");
    for last in [Type::Uint(64), Type::Text(9)] {
        assert_fails(read(&last, "1,234,5000"), "`1,234` may be one");
        assert!(read(&last, "1,234,").is_ok());
    }
    assert!(read(&Type::Uint(64), "1,234,rent").is_ok());
}

#[test]
fn a_less_likely_split_gets_a_warning() {
    for (columns, cells, value) in [
        ("asset,to,amount,memo", "USD,ann,1234,567", "`1234,567`"),
        ("asset,to,amount,memo", "USD,ann,12,50 kr.", "`12,50 kr.`"),
        ("asset,to,amount,ref,memo", "USD,ann,1001,1,", "`1001,1`"),
        ("asset,to,ref,amount,memo", "USD,ann,1,200,5000", "`1,200`"),
    ] {
        assert_warns(
            &transfer(columns, cells, &ignoring(&["ref"])).unwrap(),
            value,
        );
    }
    let noted = |cells| transfer("asset,amount,to,memo", cells, &ReadOptions::default()).unwrap();
    assert_warns(&noted("USD,5,Doe, Jane"), "`Doe, Jane` (row 2)");
    for cells in [
        "USD,5,ann,rent",
        "USD, 5, ann, rent",
        "USD,5,\"Doe, Jane\", rent",
    ] {
        assert!(noted(cells).warnings().is_empty(), "{cells}");
    }
}
