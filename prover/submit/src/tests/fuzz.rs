//! A short seeded run of damaged input through the reader. It may not panic.

use super::samples::{ROUNDS, mutants, schema, wallet};
use crate::{ReadOptions, RequestFile};

#[test]
fn a_damaged_request_file_gives_valid_requests_or_an_error() {
    let csv =
        "Title\ncaller,method,asset,to,amount\na,create,USD,,\na,transfer,USD,b,\"1,234,567\"\n";
    let lines = r#"{"caller":"a","method":"debit","amount":12}
        {"caller":"a","method":"transfer","asset":"USD","to":"b","amount":"5"}"#;
    let utf16: Vec<u8> = csv.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (schema, wallet, options) = (schema(), wallet(), ReadOptions::default());
    for (seed, sample) in (0..).zip([csv.as_bytes(), lines.as_bytes(), &utf16]) {
        let read = mutants(seed, sample).take(ROUNDS / 2);
        let read =
            read.filter_map(|bytes| RequestFile::parse(&bytes, &schema, &wallet, &options).ok());
        let mut rows = 0;
        for file in read {
            for row in file.rows() {
                let (_, method) = schema.method_named(&row.method).unwrap();
                method.check_args(row.arguments.leaves()).unwrap();
                rows += 1;
            }
        }
        assert!(rows > 0);
    }
}
