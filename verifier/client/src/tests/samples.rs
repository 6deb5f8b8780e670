//! A wallet, a schema and damaged input, also used by the tests of `sumac-submit`.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_client::Wallet;
use sumac_primitives::{Member, MethodSchema, Schema, TableSchema, Type};

pub(crate) fn wallet() -> Wallet {
    Wallet::from_secret([7; 32])
}

/// A program with most kinds of argument.
pub(crate) fn schema() -> Schema {
    let method = |name: &str, args: &[(&str, Type)]| {
        let args = args.iter().map(|(name, ty)| Member::new(name, ty.clone()));
        let mut method = MethodSchema::new(name, args.collect(), Type::Uint(64));
        method.reasons.push("Zero".into());
        method
    };
    let (asset, amount) = (("asset", Type::Code), ("amount", Type::Uint(128)));
    let tables = vec![TableSchema::new(1, Type::Code, Type::Uint(128))];
    let methods = vec![
        method("create", std::slice::from_ref(&asset)),
        method("transfer", &[asset, ("to", Type::Address), amount.clone()]),
        method("debit", &[("r", Type::Blinding), amount]),
    ];
    Schema::new("mock", Vec::new(), methods, tables).unwrap()
}

pub(crate) const ROUNDS: usize = 1500;
const PIECES: [&str; 24] = [
    "\"", ",", ";", "\t", "\n", "\r", " ", ".", "-", "e", "0", "000", "{", "}", "[", "]", ":",
    "\\u", "\0", "\u{feff}", "\u{a0}", "é", "=\"", "sumac1",
];

pub(crate) fn mutants(seed: u64, sample: &[u8]) -> impl Iterator<Item = Vec<u8>> {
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
