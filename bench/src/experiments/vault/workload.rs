//! The records of a memory and the accesses to it, which every process derives from one seed.

use std::collections::HashMap;
use std::iter::repeat_with;

use anyhow::{Result, ensure};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

pub(super) const VALUE_BYTES: usize = 8;
/// An answer has the present bit first.
const ANSWER_BYTES: usize = 1 + VALUE_BYTES;
/// It is odd, so its multiples differ in any address space, and they spread over all of it.
const SPREAD: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

type Value = [u8; VALUE_BYTES];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Workload {
    /// A power of two.
    pub(super) records: usize,
    /// The addresses have room for at least twice the records.
    pub(super) address_bits: u32,
}

pub(super) struct Access {
    pub(super) address: u128,
    pub(super) value: Value,
    pub(super) writes: bool,
}

impl Workload {
    /// What the memory holds at first.
    pub(super) fn contents(self) -> impl Iterator<Item = (u128, Value)> {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        (0..self.records).map(move |number| (self.address(number), rng.r#gen()))
    }

    /// Half of them overwrite a record, a quarter read one, and a quarter read where there is none.
    pub(super) fn accesses(self) -> impl Iterator<Item = Access> {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        repeat_with(move || {
            let writes = rng.r#gen();
            let among = self.records * if writes { 1 } else { 2 };
            Access {
                address: self.address(rng.gen_range(0..among)),
                value: rng.r#gen(),
                writes,
            }
        })
    }

    /// Compares the answers to the first `count` accesses with those of a plain map.
    pub(super) fn check(self, answers: &[u8], count: usize) -> Result<()> {
        ensure!(answers.len() == count * ANSWER_BYTES, "answers are missing");
        let mut map: HashMap<_, _> = self.contents().collect();
        let answered = self.accesses().zip(answers.chunks(ANSWER_BYTES));
        for (number, (access, answer)) in answered.enumerate() {
            let expected = match access.writes {
                true => map.insert(access.address, access.value),
                false => map.get(&access.address).copied(),
            };
            let found = (answer[0] & 1 == 1).then(|| &answer[1..]);
            ensure!(
                found == expected.as_ref().map(Value::as_slice),
                "access {number} has a wrong answer"
            );
        }
        Ok(())
    }

    fn address(self, number: usize) -> u128 {
        (number as u128).wrapping_mul(SPREAD) % (1 << self.address_bits)
    }
}
