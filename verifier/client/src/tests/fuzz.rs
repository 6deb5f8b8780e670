//! Short seeded runs of damaged input through each decoder. None may panic.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_primitives::{Commitment, Member, Seq, Type};

use super::{schema, wallet};
use crate::internal::{ReadOptions, RequestFile};
use crate::values::number;
use crate::{Arguments, Receipt, RequestId, ServiceId, Wallet, receipt_file};

const ROUNDS: usize = 1500;
const PIECES: [&str; 24] = [
    "\"", ",", ";", "\t", "\n", "\r", " ", ".", "-", "e", "0", "000", "{", "}", "[", "]", ":",
    "\\u", "\0", "\u{feff}", "\u{a0}", "é", "=\"", "sumac1",
];

fn mutants(seed: u64, sample: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..ROUNDS).map(move |_| {
        let mut bytes = sample.to_vec();
        for _ in 0..rng.gen_range(1..4) {
            let start = rng.gen_range(0..=bytes.len());
            let end = bytes
                .len()
                .min(start + [0, 0, 1, 9, 999].choose(&mut rng).unwrap());
            let piece = match rng.gen_range(0..6) {
                0 => vec![rng.r#gen()],
                1 => bytes[start..end].repeat(2),
                2 => Vec::new(),
                _ => PIECES.choose(&mut rng).unwrap().as_bytes().to_vec(),
            };
            bytes.splice(start..end, piece);
        }
        bytes
    })
}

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

#[test]
fn a_damaged_value_fits_its_type_or_is_refused() {
    let pair = Type::Struct(vec![
        Member::new("n", Type::Uint(9)),
        Member::new("f", Type::Field),
    ]);
    let members = [Member::new("x", Type::Array(Box::new(pair), 2))];
    for bytes in mutants(3, br#"[{"n":511,"f":"12"},[7,"1 000"]]"#) {
        if let Ok(read) =
            Arguments::parse(&members, [("x", &*String::from_utf8_lossy(&bytes))], None)
        {
            members[0].ty.check(read.leaves()).unwrap();
        }
    }
}

#[test]
fn a_number_that_is_read_has_lost_only_marks_and_zeros() {
    for bytes in mutants(4, b"12,345,678.00") {
        let text = String::from_utf8_lossy(&bytes);
        if let Ok(digits) = number::digits(&text) {
            let written: String = text.chars().filter(char::is_ascii_digit).collect();
            assert_eq!(
                digits.trim_matches('0'),
                written.trim_matches('0'),
                "{text}"
            );
        }
    }
}

#[test]
fn a_damaged_wallet_is_the_same_wallet_or_none() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w");
    let ann = Wallet::create(&path).unwrap().address("ann").unwrap();
    for wallet in mutants(5, &std::fs::read(path).unwrap()).flat_map(|bytes| Wallet::decode(&bytes))
    {
        assert_eq!(wallet.address("ann").unwrap(), ann);
    }
}

#[test]
fn a_damaged_receipt_file_is_the_same_receipt_or_an_unsigned_one() {
    let key = wallet().key("operator").unwrap();
    let (service, request) = (
        ServiceId::from_bytes([1; 32]),
        RequestId::from_bytes([2; 32]),
    );
    let receipt = Receipt::sign(
        &key,
        service,
        Seq::FIRST,
        request,
        Commitment::default(),
        vec![3.into()],
    );
    let text = receipt_file::encode(&receipt).to_string();
    for read in mutants(6, text.as_bytes()).flat_map(|bytes| receipt_file::decode(&bytes)) {
        assert_eq!(read == receipt, read.is_signed_by(key.public_key()));
    }
}
