//! Bytes and bits of field elements.

use std::sync::LazyLock;

use ark_ff::{AdditiveGroup, BigInt, BigInteger, Field, PrimeField};

use crate::Fr;

/// The width of a value that may be any field element.
pub const FIELD_BITS: u32 = Fr::MODULUS_BIT_SIZE;

/// The one encoding of a field element: 32 bytes, big-endian.
pub fn field_to_bytes(value: Fr) -> [u8; 32] {
    let mut bytes = [0; 32];
    for (chunk, limb) in bytes.rchunks_exact_mut(8).zip(value.into_bigint().0) {
        chunk.copy_from_slice(&limb.to_be_bytes());
    }
    bytes
}

/// Reads 32 big-endian bytes. Any other length, or a number past the modulus, gives `None`.
pub fn field_from_bytes(bytes: &[u8]) -> Option<Fr> {
    let (&[a, b, c, d], []) = bytes.as_chunks::<8>() else {
        return None;
    };
    Fr::from_bigint(BigInt([d, c, b, a].map(u64::from_be_bytes)))
}

/// The encodings of field elements, one after another.
pub fn fields_to_bytes(values: &[Fr]) -> Vec<u8> {
    let each = values.iter().copied().map(field_to_bytes);
    Vec::from_iter(each).into_flattened()
}

/// Reads what [`fields_to_bytes`] wrote, and nothing else.
pub fn fields_from_bytes(bytes: &[u8]) -> Option<Vec<Fr>> {
    bytes.chunks(32).map(field_from_bytes).collect()
}

/// The big-endian number that 64 bytes are, reduced. arkworks takes a product for each byte.
pub(crate) fn field_from_wide(bytes: &[u8; 64]) -> Fr {
    let digits = bytes.as_chunks().0.iter().copied().map(u128::from_be_bytes);
    digits.fold(Fr::ZERO, |high, low| {
        high * power_of_two(u128::BITS) + Fr::from(low)
    })
}

/// Whether `value`, as an integer, is below `2^bits`.
pub fn fits(value: Fr, bits: u32) -> bool {
    value.into_bigint().num_bits() <= bits
}

/// The lowest 128 bits of a field element.
pub fn low_u128(value: Fr) -> u128 {
    let [low, high, ..] = value.into_bigint().0;
    u128::from(high) << 64 | u128::from(low)
}

/// `2^exponent`, for an exponent of at most [`FIELD_BITS`].
pub fn power_of_two(exponent: u32) -> Fr {
    static POWERS: LazyLock<Vec<Fr>> = LazyLock::new(|| {
        let powers = std::iter::successors(Some(Fr::ONE), |power| Some(power.double()));
        powers.take(FIELD_BITS as usize + 1).collect()
    });
    POWERS[exponent as usize]
}

/// The number that `bits` bits of `value` make, from bit `start` up.
pub fn bit_range(value: Fr, start: u32, bits: u32) -> Fr {
    let spare = 256 - bits;
    let range = ((value.into_bigint() >> start) << spare) >> spare;
    Fr::from_bigint(range).expect("a part of a field element is no larger than it")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_bytes_are_reduced_as_arkworks_does() {
        let counting = std::array::from_fn(|at| (at * 37 + 11) as u8);
        for bytes in [[0; 64], [0xff; 64], counting] {
            assert_eq!(field_from_wide(&bytes), Fr::from_be_bytes_mod_order(&bytes));
        }
    }
}
