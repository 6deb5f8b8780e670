//! Short seeded runs of damaged input through each decoder. None may panic.

use sumac_primitives::{Blinding, Commitment, Member, Response, Seq, Type};
use sumac_trace::{Disclosure, SignedRequest};

use super::samples::{mutants, wallet};
use crate::secret_file::{Kind, Secret};
use crate::values::number;
use crate::vault::layout::{ADDRESS_BYTES, VALUE_BYTES, WRITE};
use crate::vault::{self, CERTIFIED_NAME, Place, VaultFile};
use crate::{Arguments, Receipt, RequestId, ServiceId, Wallet, disclosure_file, receipt_file};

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
fn a_damaged_string_enum_option_or_signed_number_fits_its_type_or_is_refused() {
    let types = [
        Type::Int(9),
        Type::Bytes(2),
        Type::Text(4),
        Type::Enum(vec!["On".into()]),
    ];
    let members = (0..)
        .zip(types)
        .map(|(at, ty)| Member::new(&at.to_string(), Type::Option(ty.into())));
    let members = [Member::new("x", Type::Struct(members.collect()))];
    for bytes in mutants(8, br#"[-256,"0x0aF1","a b","on"]"#) {
        let text = String::from_utf8_lossy(&bytes);
        if let Ok(read) = Arguments::parse(&members, [("x", &*text)], None) {
            crate::value_to_json(&members[0].ty, read.leaves()).unwrap();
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
    let decode = |bytes: Vec<u8>| Secret::decode(&bytes, Kind::WALLET);
    for secret in mutants(5, &std::fs::read(path).unwrap()).flat_map(decode) {
        let wallet = Wallet::from_secret(*secret.0);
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

#[test]
fn a_damaged_disclosure_file_shows_only_what_it_holds() {
    let (key, service) = (wallet().key("ann").unwrap(), ServiceId::from_bytes([1; 32]));
    let request = SignedRequest::sign(&key, service, "pay", Commitment::default(), 9);
    let (id, response) = (request.id(service), Commitment::default());
    let receipt = Receipt::sign(&key, service, Seq::FIRST, id, response, Vec::new());
    let opening = (Blinding::default(), vec![3.into()]);
    let disclosure = Disclosure::new(request, opening, Response::Rejected(0), receipt);
    let text = disclosure_file::encode(&disclosure).to_string();
    let stored = mutants(7, text.as_bytes()).flat_map(|bytes| serde_json::from_slice(&bytes));
    for stored in stored {
        if let Ok(read) = disclosure_file::decode(&stored) {
            let honest = disclosure_file::encode(&read);
            assert!(stored.iter().all(|(name, value)| honest[name] == *value));
        }
    }

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text.replacen('{', r#"{"seq": 9, "#, 1)).unwrap();
    let twice = crate::DisclosureFile::read(&file).unwrap_err().to_string();
    assert!(twice.contains("a member twice"), "{twice}");
}

fn party(port: u16) -> vault::Member {
    let made = rcgen::generate_simple_self_signed([CERTIFIED_NAME.to_owned()]).unwrap();
    vault::Member {
        address: format!("127.0.0.1:{port}"),
        certificate: made.cert.pem(),
    }
}

#[test]
fn a_damaged_file_of_a_vault_or_of_a_party_is_sound_or_is_refused() {
    let file = VaultFile {
        cipher: "lowmc".into(),
        max_records: 1 << 20,
        parties: [1, 2, 3].map(party),
    };
    let (text, of_party) = (file.to_toml(), file.parties[0].to_toml());
    assert_eq!(VaultFile::decode(text.as_bytes()), Ok(file));
    for read in mutants(9, text.as_bytes()).flat_map(|bytes| VaultFile::decode(&bytes)) {
        assert_eq!(VaultFile::decode(read.to_toml().as_bytes()), Ok(read));
    }
    assert!(vault::Member::decode(of_party.as_bytes()).is_ok());
    for read in mutants(10, of_party.as_bytes()).flat_map(|bytes| vault::Member::decode(&bytes)) {
        assert_eq!(vault::Member::decode(read.to_toml().as_bytes()), Ok(read));
    }
}

#[test]
fn a_damaged_sealed_value_is_the_same_value_or_none() {
    let (wallet, name, value) = (&wallet(), "value/a", vec![5; 700]);
    let place = Place { wallet, name };
    let request = place.request(WRITE, Some(&value)).unwrap();
    let records = request[1..].chunks(ADDRESS_BYTES + VALUE_BYTES).take(4);
    let reply = Vec::from_iter(records.flat_map(|it| &it[ADDRESS_BYTES..]).copied());
    assert_eq!(place.open(&reply).unwrap().as_ref(), Some(&value));
    for read in mutants(11, &reply).flat_map(|bytes| place.open(&bytes)) {
        assert!(read.is_none_or(|read| read == value));
    }
}
