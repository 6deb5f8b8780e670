//! A short seeded run of damaged input through the reader. It may not panic.

use super::columns::payouts;
use super::read_with;
use super::samples::{ROUNDS, mutants};
use crate::{Encoding, ReadOptions, Summary};

#[test]
fn a_damaged_request_file_gives_valid_requests_or_an_error() {
    let csv = "Title\ncaller,method,asset,to,amount,memo\na,create,USD,,\na,transfer,USD,b,\"1,234,567\",2026\n";
    let lines = r#"{"caller":"a","method":"debit","amount":12}
        {"caller":"a","method":"transfer","asset":"USD","to":"b","amount":"5"}"#;
    let array = format!("[{}]", lines.replace("}\n", "},"));
    let utf16: Vec<u8> = csv.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let plain = ReadOptions::default();
    let list = ReadOptions {
        encoding: Encoding::for_label(b"shift_jis"),
        ..payouts(&[("1", "to"), ("2", "amount")])
    };
    let samples = [
        (csv.as_bytes(), &plain),
        (lines.as_bytes(), &plain),
        (array.as_bytes(), &plain),
        (&utf16, &plain),
        (b"007;1.234\n7;12,50\n\x95\x5c;3\n", &list),
    ];
    for (seed, (sample, options)) in (0..).zip(samples) {
        let read = mutants(seed, sample).take(ROUNDS / 2);
        let mut rows = 0;
        for file in read.filter_map(|bytes| read_with(bytes, options).ok()) {
            for row in file.rows() {
                row.method.check_args(row.arguments.leaves()).unwrap();
            }
            rows += Summary::of(&file).methods.values().sum::<usize>();
        }
        assert!(rows > 0);
    }
}
