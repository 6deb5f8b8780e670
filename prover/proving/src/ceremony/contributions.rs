//! The list of contributions in a `.zkey` file.
//!
//! snarkjs prints this list too, but with each contributor's name as it stands, so a name with line
//! breaks could pass for another contribution and its hash. The hashes here are computed anew.

use ark_bn254::Fq;
use ark_ff::{BigInt, BigInteger, PrimeField};
use blake2::{Blake2b512, Digest};

use crate::plain;

const SECTION: u32 = 10;
/// The magic and the version.
const FILE_HEADER_BYTES: usize = 8;
const HASH_BYTES: usize = 64;
const BEACON: u32 = 1;
const NAME: u8 = 1;

/// One step of a circuit's ceremony.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Contribution {
    /// What the contributor called itself, which proves nothing.
    pub name: String,
    /// The hash that snarkjs showed the contributor, in hexadecimal.
    pub hash: String,
    /// Whether its randomness is public.
    pub beacon: bool,
}

/// The contributions, oldest first.
pub(super) fn parse(zkey: &[u8]) -> Option<Vec<Contribution>> {
    let mut file = Bytes(zkey.get(FILE_HEADER_BYTES..)?);
    for _ in 0..file.u32()? {
        let (id, length) = (file.u32()?, u64::from_le_bytes(file.array()?));
        let mut section = Bytes(file.take(length.try_into().ok()?)?);
        if id == SECTION {
            section.take(HASH_BYTES)?;
            let list: Option<_> = (0..section.u32()?)
                .map(|_| section.contribution())
                .collect();
            return list.filter(|_| section.0.is_empty());
        }
    }
    None
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// The file has coordinates in Montgomery form, and the hash takes them plain and big-endian.
    fn coordinate(&mut self) -> Option<Vec<u8>> {
        let mut limb = || self.array().map(u64::from_le_bytes);
        let stored = BigInt([limb()?, limb()?, limb()?, limb()?]);
        (stored < Fq::MODULUS).then(|| Fq::new_unchecked(stored).into_bigint().to_bytes_be())
    }

    /// The hash covers δ after the step, the contributor's public key (two points in G1 and one in
    /// G2, whose coordinates go high half first) and the hash of the transcript so far.
    fn contribution(&mut self) -> Option<Contribution> {
        let mut hasher = Blake2b512::new();
        for _ in 0..6 {
            hasher.update(self.coordinate()?);
        }
        for _ in 0..2 {
            let (low, high) = (self.coordinate()?, self.coordinate()?);
            hasher.update([high, low].concat());
        }
        hasher.update(self.take(HASH_BYTES)?);
        let (kind, length) = (self.u32()?, self.u32()?);
        let name = match self.take(length.try_into().ok()?)? {
            [NAME, length, rest @ ..] => rest.get(..usize::from(*length))?,
            _ => &[],
        };
        Some(Contribution {
            name: plain(&String::from_utf8_lossy(name)),
            hash: hex::encode(hasher.finalize()),
            beacon: kind == BEACON,
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    fn zkey(name: &[u8]) -> Vec<u8> {
        let params = [&[NAME, name.len() as u8], name].concat();
        let length = (params.len() as u32).to_le_bytes();
        let one = 1u32.to_le_bytes();
        let section = [&[0; 64][..], &one, &[1; 384], &[0; 4], &length, &params].concat();
        let length = (section.len() as u64).to_le_bytes();
        [
            &b"zkey"[..],
            &one,
            &one,
            &SECTION.to_le_bytes(),
            &length,
            &section,
        ]
        .concat()
    }

    #[test]
    fn a_name_cannot_pose_as_another_contribution() {
        let list = parse(&zkey(b"eve\ncontribution #2 ann:\x1b")).unwrap();
        assert_eq!(list.len(), 1);
        assert_eq!(list[0].name, "eve?contribution #2 ann:?");
        assert_eq!(list[0].hash, parse(&zkey(b"ann")).unwrap()[0].hash);
    }

    #[test]
    fn a_damaged_list_never_grows_and_a_cut_one_is_refused() {
        let (honest, mut rng) = (zkey(b"ann"), StdRng::seed_from_u64(7));
        assert!((0..honest.len()).all(|end| parse(&honest[..end]).is_none()));
        for place in 0..honest.len() {
            let mut bytes = honest.clone();
            bytes[place] = rng.r#gen();
            assert!(parse(&bytes).is_none_or(|list| list.len() == 1));
        }
    }
}
