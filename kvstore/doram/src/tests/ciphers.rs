//! The ciphers on shares, against published vectors and a plain LowMC (clause O5).

use std::array;

use super::harness::{Trio, random_bytes, rng};
use crate::cipher::{BLOCK_BYTES, Cipher};
use crate::circuit::evaluate;
use crate::cpu::Cpu;
use crate::link::Step;

const LOWMC_KEY_BYTES: usize = 14 * BLOCK_BYTES;
/// Around a group of 512 blocks, and past a batch of 8,192.
const LENGTHS: [usize; 5] = [1, 511, 512, 513, 8192 + 515];

/// The key, the block and the result of FIPS 197's appendices B and C.1.
const FIPS_197: [[u128; 3]; 2] = [
    [
        0x2b7e151628aed2a6abf7158809cf4f3c,
        0x3243f6a8885a308d313198a2e0370734,
        0x3925841d02dc09fbdc118597196a0b32,
    ],
    [
        0x000102030405060708090a0b0c0d0e0f,
        0x00112233445566778899aabbccddeeff,
        0x69c4e0d86a7b0430d8cdb78070b4c55a,
    ],
];

/// As an access does it. It also gives the number and the bytes of the messages that one party sends.
fn under_each(cipher: Cipher, cpu: Cpu, keys: &[&[u8]], block: &[u8]) -> (Vec<u8>, [usize; 2]) {
    let input = [block, &keys.concat()].concat();
    let (tags, wire) = Trio::new(None).compute(&input, |party, input| {
        let length = keys[0].len();
        let expanded: Vec<_> = (BLOCK_BYTES..input.len())
            .step_by(length)
            .map(|at| {
                cipher
                    .expand_key(party, cpu, input.slice(at..at + length))
                    .unwrap()
            })
            .collect();
        let block = input.slice(0..BLOCK_BYTES);
        let mut circuit = cipher.under_each(party, cpu, expanded.iter(), &block);
        let [tags] = evaluate(party, [(Step::Encipher, &mut *circuit)]).unwrap();
        tags
    });
    let lengths: Vec<usize> = wire.sent(Step::Encipher, 1, 0).map(<[u8]>::len).collect();
    (tags, [lengths.len(), lengths.iter().sum()])
}

/// As a build does it.
fn under_one(cipher: Cipher, cpu: Cpu, key: &[u8], blocks: &[u8]) -> Vec<u8> {
    let input = [key, blocks].concat();
    let (tags, _) = Trio::new(None).compute(&input, |party, input| {
        let blocks = input.slice(key.len()..input.len());
        let key = cipher
            .expand_key(party, cpu, input.slice(0..key.len()))
            .unwrap();
        cipher.encipher(party, cpu, &key, &blocks).unwrap()
    });
    tags
}

/// LowMC in the clear, which shares no code with the crate's.
struct PlainLowMc(Vec<[u128; 128]>);

impl PlainLowMc {
    fn new() -> Self {
        let mut sequence = vec![true; 80];
        let mut next = || {
            let last = &sequence[sequence.len() - 80..];
            let bit = last[0] ^ last[13] ^ last[23] ^ last[38] ^ last[51] ^ last[62];
            sequence.push(bit);
            bit
        };
        (0..160).for_each(|_| _ = next());
        let pairs = std::iter::repeat_with(|| (next(), next()));
        let mut bits = pairs.filter_map(|(counts, bit)| counts.then_some(u128::from(bit)));
        let mut row = |_| (0..128).map(|place| bits.next().unwrap() << place).sum();
        let candidates = std::iter::repeat_with(|| array::from_fn(&mut row));
        Self(candidates.filter(Self::has_full_rank).take(13).collect())
    }

    fn has_full_rank(rows: &[u128; 128]) -> bool {
        let mut basis: Vec<u128> = Vec::new();
        for row in rows {
            basis.push(basis.iter().fold(*row, |row, other| row.min(row ^ other)));
        }
        !basis.contains(&0)
    }

    fn encipher(&self, key: &[u8], block: &[u8]) -> [u8; BLOCK_BYTES] {
        const SBOX: [u128; 8] = [0, 1, 3, 6, 7, 4, 5, 2];
        let number = |bytes: &[u8]| u128::from_le_bytes(*bytes.first_chunk().unwrap());
        let mut state = number(block) ^ number(key);
        for (rows, key) in self.0.iter().zip(key.chunks(BLOCK_BYTES).skip(1)) {
            let sbox = |index: usize| SBOX[(state >> (3 * index) & 7) as usize] << (3 * index);
            let substituted = (0..42).map(sbox).sum::<u128>() | state & 3 << 126;
            let bit = |row: usize| u128::from((rows[row] & substituted).count_ones() % 2) << row;
            state = (0..128).map(bit).sum::<u128>() ^ number(key);
        }
        state.to_le_bytes()
    }
}

#[test]
fn lowmc_gives_the_documented_vector_at_the_documented_cost() {
    let (key, block) = ([0; LOWMC_KEY_BYTES], 1u128.to_le_bytes());
    let tag = 0xcf617927b424c7c767d2cf45390d506d_u128
        .to_le_bytes()
        .to_vec();
    for cpu in Cpu::all() {
        assert_eq!(under_one(Cipher::LowMc, cpu, &key, &block), tag, "{cpu:?}");
        let alone = under_each(Cipher::LowMc, cpu, &[&key], &block);
        assert_eq!(alone, (tag.clone(), [13, 208]), "{cpu:?}");
    }
}

#[test]
fn lowmc_on_shares_agrees_with_a_plain_one_under_random_keys() {
    let (plain, mut rng) = (PlainLowMc::new(), rng(1));
    let keys = [(); 3].map(|()| random_bytes(LOWMC_KEY_BYTES, &mut rng));
    let keys = keys.each_ref().map(Vec::as_slice);
    for length in LENGTHS {
        let blocks = random_bytes(length * BLOCK_BYTES, &mut rng);
        let encipher = |block| plain.encipher(keys[0], block);
        let of_all: Vec<u8> = blocks.chunks(BLOCK_BYTES).flat_map(encipher).collect();
        let first = &blocks[..BLOCK_BYTES];
        let of_first = keys.map(|key| plain.encipher(key, first)).concat();
        for cpu in Cpu::all() {
            let tags = under_one(Cipher::LowMc, cpu, keys[0], &blocks);
            assert!(tags == of_all, "{length} blocks, {cpu:?}");
            assert_eq!(
                under_each(Cipher::LowMc, cpu, &keys, first).0,
                of_first,
                "{cpu:?}"
            );
        }
    }
}

#[test]
fn aes_gives_the_vectors_of_fips_197_at_the_documented_cost() {
    for [key, block, tag] in FIPS_197.map(|vector| vector.map(u128::to_be_bytes)) {
        for cpu in Cpu::all() {
            assert_eq!(under_one(Cipher::Aes, cpu, &key, &block), tag, "{cpu:?}");
            let alone = under_each(Cipher::Aes, cpu, &[&key], &block);
            assert_eq!(alone, (tag.to_vec(), [30, 640]), "{cpu:?}");
        }
    }
}

#[test]
fn aes_expands_the_key_of_appendix_a1_of_fips_197() {
    let round_keys: [u128; 11] = [
        0x2b7e151628aed2a6abf7158809cf4f3c,
        0xa0fafe1788542cb123a339392a6c7605,
        0xf2c295f27a96b9435935807a7359f67f,
        0x3d80477d4716fe3e1e237e446d7a883b,
        0xef44a541a8525b7fb671253bdb0bad00,
        0xd4d1c6f87c839d87caf2b8bc11f915bc,
        0x6d88a37a110b3efddbf98641ca0093fd,
        0x4e54f70e5f5fc9f384a64fb24ea6dc4f,
        0xead27321b58dbad2312bf5607f8d292f,
        0xac7766f319fadc2128d12941575c006e,
        0xd014f9a8c9ee2589e13f0cc8b6630ca6,
    ];
    let round_keys = round_keys.map(u128::to_be_bytes);
    for cpu in Cpu::all() {
        let (expanded, _) = Trio::new(None).compute(&round_keys[0], |party, key| {
            Cipher::Aes.expand_key(party, cpu, key).unwrap().0
        });
        assert_eq!(expanded, round_keys.concat(), "{cpu:?}");
    }
}

#[test]
fn aes_gives_a_block_one_tag_on_every_path() {
    let (portable, mut rng) = (Cpu::all().next().unwrap(), rng(1));
    let [key, block, tag] = FIPS_197[0].map(u128::to_be_bytes);
    let other_key = random_bytes(BLOCK_BYTES, &mut rng);
    for length in LENGTHS {
        let blocks = [
            &random_bytes((length - 1) * BLOCK_BYTES, &mut rng)[..],
            &block,
        ]
        .concat();
        let tags = under_one(Cipher::Aes, portable, &key, &blocks);
        assert!(tags.ends_with(&tag), "{length} blocks");
        let middle = length / 2 * BLOCK_BYTES..(length / 2 + 1) * BLOCK_BYTES;
        for cpu in Cpu::all() {
            assert!(
                under_one(Cipher::Aes, cpu, &key, &blocks) == tags,
                "{length}, {cpu:?}"
            );
            let (both, _) = under_each(
                Cipher::Aes,
                cpu,
                &[&other_key, &key],
                &blocks[middle.clone()],
            );
            assert_eq!(both[BLOCK_BYTES..], tags[middle.clone()], "{cpu:?}");
        }
    }
}

#[test]
fn a_cipher_is_parsed_from_its_name() {
    for cipher in [Cipher::LowMc, Cipher::Aes] {
        assert_eq!(cipher.to_string().to_uppercase().parse(), Ok(cipher));
    }
    assert!("des".parse::<Cipher>().is_err());
}
