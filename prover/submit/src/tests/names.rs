use super::{assert_fails, assert_warns, read_with, transfers};
use crate::{ReadOptions, RequestFile};

fn paying(names: &[&str], not_rounded: bool) -> Result<RequestFile, String> {
    let options = ReadOptions {
        not_rounded,
        ..Default::default()
    };
    read_with(transfers(names.iter().map(|name| (*name, "5"))), &options)
}

#[test]
fn ordinary_names_get_no_warning() {
    let names = [
        "Doe, Jane",
        "Nan Li",
        "Åsa",
        "JOÃO",
        "Ольга Smith",
        "12E345",
        "007",
        "70",
        "1.5",
        "15",
        "DE89370400440532013000",
        "123e4567-e89b-12d3-a456-426614174000",
        "4000123412341231",
        "4000123412341232",
        "Total Energies",
        "May-Lin",
        "Jean-Éric d’Évry",
    ];
    assert_eq!(paying(&names, false).unwrap().warnings(), [""; 0]);
}

#[test]
fn a_name_that_may_be_a_mistake_gets_a_warning_with_its_row() {
    for (name, cause) in [
        ("N/A", "missing name"),
        ("(null)", "missing name"),
        ("Grand Total:", "total"),
        (
            "1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa",
            "only a name in this wallet",
        ),
        ("1-Mar", "date"),
        ("Ren?e", "encoding"),
        ("MuÃ‘oz", "encoding"),
        ("NovĂˇk", "encoding"),
        ("MÃ¼ller", "encoding"),
        ("E-mail", "title of a column"),
        ("ann;12", "another delimiter"),
        ("p\u{430}ypal", "Cyrillic"),
        ("ann\u{3164}", "U+3164"),
    ] {
        let file = paying(&["bob", name, name], false).unwrap();
        assert_warns(&file, cause);
        assert_warns(&file, "` (row 3): ");
    }
}

#[test]
fn one_warning_stands_for_any_number_of_names() {
    let names = Vec::from_iter((0..50).map(|n| format!("0x{n:040x}")));
    let file = paying(&Vec::from_iter(names.iter().map(String::as_str)), false);
    assert_warns(&file.unwrap(), "(row 21) and 30 more: ");
}

#[test]
fn names_that_a_spreadsheet_makes_of_one_another_get_a_warning() {
    for [one, other] in [
        ["00123", "123"],
        ["123", "123.0"],
        ["1.10", "1.1"],
        ["+420601123456", "420601123456"],
        ["1,234", "1234"],
        ["4000123412341230", "4000123412341234"],
    ] {
        let file = paying(&[one, "bob", other], false).unwrap();
        assert_warns(&file, &format!("`{one}` (row 2)"));
        assert_warns(&file, &format!("`{other}` (row 4)"));
    }
}

#[test]
fn an_account_number_that_has_lost_digits_is_noticed() {
    for name in ["4.00123E+11", "4,00123E+11", "4E+11", "4.00123E11"] {
        assert_fails(paying(&[name], false), "--not-rounded");
        assert_warns(&paying(&[name], true).unwrap(), "lost digits");
    }
    let cut = ["12345678901234500000"];
    assert_warns(
        &paying(&cut, false).unwrap(),
        "only zeros past its 15th digit",
    );
    assert!(paying(&cut, true).unwrap().warnings().is_empty());
}
