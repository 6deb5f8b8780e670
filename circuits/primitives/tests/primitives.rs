//! The primitives against other implementations, and their encodings against bad input.

use std::str::FromStr;

use ark_ec::CurveGroup;
use ark_ed_on_bn254::EdwardsProjective;
use ark_ff::{AdditiveGroup, Field, UniformRand};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value as Json;
use sumac_primitives::{
    groth16::{
        elligator::{self, Image},
        *,
    },
    hash::{mimc, poseidon},
    *,
};

fn vectors(text: &str) -> Json {
    serde_json::from_str(text).unwrap()
}

fn list(json: &Json) -> &[Json] {
    json.as_array().unwrap()
}

fn field(json: &Json) -> Fr {
    Fr::from_str(json.as_str().unwrap()).unwrap()
}

fn assert_hashes(text: &str, hash: fn(Fr, &[Fr]) -> Fr) {
    let vectors = vectors(text);
    assert_eq!(list(&vectors["cases"]).len(), 8);
    for case in list(&vectors["cases"]) {
        let inputs: Vec<_> = list(&case["inputs"]).iter().map(field).collect();
        assert_eq!(hash(Fr::ZERO, &inputs), field(&case["hash"]));
    }
}

#[test]
fn mimc_equals_gnark() {
    assert_hashes(include_str!("vectors/mimc.json"), mimc::hash);
}

#[test]
fn poseidon_equals_circomlib() {
    assert_hashes(include_str!("vectors/poseidon.json"), poseidon::hash);
}

#[test]
fn elligator_and_its_sums_equal_the_model() {
    let vectors = vectors(include_str!("vectors/set-hash.json"));
    assert_eq!(field(&vectors["omega"]), elligator::OMEGA);
    for case in list(&vectors["elligator"]) {
        let image = Image::of(field(&case["r"]));
        assert_eq!((image.u, image.v), (field(&case["u"]), field(&case["v"])));
    }
    let sum = |xs: &Json| -> EdwardsProjective {
        let hashes = list(xs)
            .iter()
            .map(|x| mimc::hash(Fr::ZERO, &[x.as_u64().unwrap().into()]));
        hashes.map(|hash| Image::of(hash).edwards()).sum()
    };
    for case in list(&vectors["sums"]) {
        let point = (sum(&case["add"]) - sum(&case["subtract"])).into_affine();
        let u = (Fr::ONE + point.y) / (Fr::ONE - point.y);
        assert_eq!(
            (u, elligator::X_SCALE * u / point.x),
            (field(&case["u"]), field(&case["v"]))
        );
    }
}

#[test]
fn every_image_is_on_the_curve_with_the_forced_sign() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for r in (0..200).map(|_| Fr::rand(&mut rng)).chain([Fr::ZERO]) {
        let image = Image::of(r);
        assert!(image.edwards().into_affine().is_on_curve());
        assert!(image.j < 1 << elligator::SIGN_BITS);
        assert_eq!(
            image.z().pow([1 << 28]) * elligator::OMEGA.pow([image.j.into()]),
            image.v
        );
    }
}

#[test]
fn blinded_digests_add() {
    let [a, b] = [1, 2].map(|x| Digest::of_hashes(&[Fr::from(x)]));
    let [r, s] = [3, 4].map(|x| DigestBlinding::from_uniform_bytes(&[x; 64]));
    assert_eq!(a.blind(r) + b.blind(s), (a + b).blind(r + s));
    assert_eq!(a.blind(r) - a.blind(s), (r - s).times_generator());
    assert_ne!(a.blind(r), b.blind(r));
}

#[test]
fn each_value_has_one_encoding() {
    let digest = Digest::of_hashes(&[Fr::ONE]).blind(DigestBlinding::default());
    assert_eq!(BlindedDigest::from_bytes(&digest.to_bytes()), Some(digest));
    assert_eq!(
        BlindedDigest::from_bytes(&[&digest.to_bytes()[..], &[0]].concat()),
        None
    );
    let mut identity = BlindedDigest::default().to_bytes();
    identity[31] ^= 0x80;
    assert_eq!(BlindedDigest::from_bytes(&identity), None);

    let mut modulus = field_to_bytes(-Fr::ONE);
    assert_eq!(field_from_bytes(&modulus), Some(-Fr::ONE));
    modulus[31] += 1;
    assert_eq!(field_from_bytes(&modulus), None);
    assert_eq!(field_from_bytes(&[0; 31]), None);
    assert_eq!(DigestBlinding::from_bytes(&[0xff; 32]), None);
}

#[test]
fn packing_round_trips() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for _ in 0..200 {
        let widths: Vec<u32> = (0..rng.gen_range(0..8))
            .map(|_| [1, 8, 48, 64, 128, 160, FIELD_BITS][rng.gen_range(0..7)])
            .collect();
        let leaves: Vec<Fr> = widths
            .iter()
            .map(|w| bit_range(Fr::rand(&mut rng), 0, *w))
            .collect();
        let packing = Packing::new(&widths, rng.gen_range(0..=BLOCK_BITS));
        assert_eq!(packing.unpack(&packing.pack(&leaves)), leaves);
    }
}

#[test]
fn a_mistyped_address_is_refused() {
    let address = Address::of_key(&[7; 32]);
    let text = address.to_string();
    assert_eq!(text.parse(), Ok(address));
    assert_eq!(Address::from_field(address.into()), Some(address));
    for i in 0..text.len() {
        let mut typo = text.clone();
        typo.replace_range(i..=i, if &text[i..=i] == "q" { "p" } else { "q" });
        assert_eq!(typo.parse::<Address>(), Err(Error::Address));
    }
}

#[test]
fn any_code_prints_as_plain_text_and_parses_back() {
    assert_eq!(Code::new("BRK.A").to_string(), "BRK.A");
    assert!(Code::new("AB") < Code::new("B"));
    for bits in [0_u64, 0x1b5b_3331_6d00, 0x3d41_3100_0000, 0x4100_4100_0000] {
        let code = Code::from_field(bits.into()).unwrap();
        assert_eq!(code.to_string(), format!("0x{bits:012x}"));
        assert_eq!(code.to_string().parse(), Ok(code));
    }
    for text in ["", "SEVENTH", "-A", "U S", "€"] {
        assert_eq!(text.parse::<Code>(), Err(Error::Code));
    }
}

#[test]
fn a_schema_from_outside_is_held_to_its_limits() {
    let tables = vec![TableSchema::new(1, Type::Uint(64), Type::Uint(64))];
    let method = MethodSchema::new("get", vec![Member::new("key", Type::Uint(64))], Type::Bool);
    let good = Schema::new("kv", vec![], vec![method], tables).unwrap();
    assert_eq!(good.validate(), Ok(()));
    let changes: [fn(&mut Schema); 7] = [
        |s| s.name = "<b>".into(),
        |s| s.methods.push(s.methods[0].clone()),
        |s| s.methods[0].args[0].name = "caller".into(),
        |s| s.methods[0].result = Type::Array(Box::new(Type::Struct(vec![])), usize::MAX),
        |s| s.methods[0].result = Type::Uint(u32::MAX),
        |s| s.tables[0].key = Type::Field,
        |s| s.layout.head_bits = u32::MAX,
    ];
    for change in changes {
        let mut bad = good.clone();
        change(&mut bad);
        assert!(matches!(bad.validate(), Err(Error::Schema(_))));
    }
}
