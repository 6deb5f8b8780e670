use sumac_primitives::Type;

use super::{read, scaling, schema_with, transfers, wallet};
use crate::{RequestFile, Summary};

#[test]
fn totals_are_by_method_and_asset_and_never_overflow() {
    let most = u128::MAX.to_string();
    let text = transfers([("ann", &*most), ("bob", "1"), ("ann", &most)])
        + "bank\ttransfer\tEUR\tann\t7\nbank\tcreate\tEUR\n";
    let summary = Summary::of(&read(text).unwrap());
    let totals = summary.totals.iter().map(|total| {
        let sum = total.sums.get("amount").map(ToString::to_string);
        format!(
            "{} {} {} {}",
            total.rows,
            total.method,
            total.asset,
            sum.unwrap_or_default()
        )
    });
    assert_eq!(
        Vec::from_iter(totals),
        [
            "1 create EUR ",
            "1 transfer EUR 7",
            "3 transfer USD 680564733841876926926749214863536422911"
        ]
    );
    assert_eq!(
        (summary.payees, summary.repeated, summary.repeats),
        (2, 1, vec![(4, 2)])
    );
}

#[test]
fn a_scaled_total_is_shown_as_the_file_writes_amounts() {
    let schema = schema_with(&[("amount", Type::Option(Type::Int(32).into()))]);
    let text = "caller,method,amount\na,create,-1.05\na,create,\na,create,1\n";
    let file = RequestFile::parse(text.into(), &schema, &wallet(), &scaling(2)).unwrap();
    let sum = &Summary::of(&file).totals[0].sums["amount"];
    assert_eq!(
        [sum.to_string(), sum.as_written().unwrap()],
        ["-5", "-0.05"]
    );
}

#[test]
fn the_lists_are_bounded_and_the_counts_are_not() {
    let rows: String = (0..1100).map(|n| format!("a,create,A{n}\n")).collect();
    let summary = Summary::of(&read(format!("caller,method,asset\n{rows}{rows}")).unwrap());
    assert_eq!((summary.totals.len(), summary.repeats.len()), (1000, 1000));
    assert_eq!((summary.methods["create"], summary.repeated), (2200, 1100));
}
