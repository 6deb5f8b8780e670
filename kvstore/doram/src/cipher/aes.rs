//! AES-128 on shares. The rule for AND also multiplies in GF(2⁸), where squaring is linear. Nothing
//! here branches on a share, or indexes memory by one.

use std::{array, mem};

use super::BLOCK_BYTES;
use crate::circuit::{Circuit, evaluate};
use crate::cpu::Cpu;
use crate::error::Result;
use crate::link::Step;
use crate::party::{Party, Role};
use crate::shared::{Shared, xor};

const ROUNDS: usize = 10;
const WORD_BYTES: usize = 4;
const SBOX_CONSTANT: u8 = 0x63;

/// Enciphers blocks under keys that are used in turn: one for all, or one for each.
pub(super) struct Aes<'a> {
    keys: Vec<&'a Shared>,
    sbox: SubBytes,
    round: usize,
}

impl<'a> Aes<'a> {
    pub(super) fn new(role: Role, cpu: Cpu, keys: Vec<&'a Shared>, mut blocks: Shared) -> Self {
        add_round_key(&mut blocks, &keys, 0);
        Self {
            keys,
            sbox: SubBytes::new(role, cpu, blocks),
            round: 0,
        }
    }
}

impl Circuit for Aes<'_> {
    fn term(&mut self) -> Option<Vec<u8>> {
        (self.round < ROUNDS).then(|| self.sbox.term())?
    }

    fn advance(&mut self, products: Shared) {
        self.sbox.advance(products);
        if self.sbox.layer < SubBytes::LAYERS {
            return;
        }
        let mut state = self.sbox.output();
        self.round += 1;
        for block in state.0.iter_mut().flat_map(|it| it.as_chunks_mut().0) {
            shift_rows(block);
            if self.round < ROUNDS {
                block.as_chunks_mut().0.iter_mut().for_each(mix_column);
            }
        }
        add_round_key(&mut state, &self.keys, self.round);
        self.sbox = SubBytes::new(self.sbox.role, self.sbox.cpu, state);
    }

    fn output(&mut self) -> Shared {
        self.sbox.output()
    }
}

/// The round keys of `key`, in 30 rounds.
pub(super) fn expand_key(party: &mut Party, cpu: Cpu, key: Shared) -> Result<Shared> {
    let (mut keys, mut constant) = (key, 1);
    for _ in 0..ROUNDS {
        let last = keys.slice(keys.len() - BLOCK_BYTES..keys.len());
        let rotated = last.map(|key| vec![key[13], key[14], key[15], key[12]]);
        let mut sbox = SubBytes::new(party.role, cpu, rotated);
        let [mut word] = evaluate(party, [(Step::EncipherAll, &mut sbox)])?;
        if let Some(share) = party.role.public_share(&mut word) {
            share[0] ^= constant;
        }
        constant = double(constant);
        for start in (0..BLOCK_BYTES).step_by(WORD_BYTES) {
            word = &word ^ &last.slice(start..start + WORD_BYTES);
            keys.extend(&word);
        }
    }
    Ok(keys)
}

/// The S-box on every byte. The inverse x²⁵⁴ takes three layers: x³; x¹⁴ and x¹⁵; x²⁴⁰ · x¹⁴.
struct SubBytes {
    role: Role,
    cpu: Cpu,
    layer: usize,
    /// The input, each layer's products in turn, and at last the output.
    state: Shared,
    square: Shared,
}

impl SubBytes {
    const LAYERS: usize = 3;

    fn new(role: Role, cpu: Cpu, bytes: Shared) -> Self {
        Self {
            role,
            cpu,
            layer: 0,
            state: bytes,
            square: Shared::default(),
        }
    }

    /// The secret, squared so many times.
    fn squared(&self, secret: &Shared, times: usize) -> Shared {
        let mut power = secret.clone();
        self.cpu.run(
            #[inline(always)]
            || {
                for share in &mut power.0 {
                    for _ in 0..times {
                        for byte in share.iter_mut() {
                            *byte = multiply(*byte, *byte);
                        }
                    }
                }
            },
        );
        power
    }

    fn product_term(&self, Shared([x0, x1]): &Shared, Shared([y0, y1]): &Shared) -> Vec<u8> {
        let mut term = vec![0; x0.len()];
        self.cpu.run(
            #[inline(always)]
            || {
                let factors = x0.iter().zip(x1).zip(y0.iter().zip(y1));
                for (term, ((x0, x1), (y0, y1))) in term.iter_mut().zip(factors) {
                    *term = multiply(*x0, y0 ^ y1) ^ multiply(*x1, *y0);
                }
            },
        );
        term
    }
}

impl Circuit for SubBytes {
    fn term(&mut self) -> Option<Vec<u8>> {
        match self.layer {
            0 => {
                self.square = self.squared(&self.state, 1);
                Some(self.product_term(&self.state, &self.square))
            }
            1 => {
                let twelfth = self.squared(&self.state, 2);
                let terms = [&self.square, &self.state].map(|it| self.product_term(&twelfth, it));
                Some(terms.concat())
            }
            2 => {
                let (middle, end) = (self.square.len(), self.state.len());
                let high = self.squared(&self.state.slice(middle..end), 4);
                Some(self.product_term(&high, &self.state.slice(0..middle)))
            }
            _ => None,
        }
    }

    fn advance(&mut self, products: Shared) {
        self.layer += 1;
        self.state = products;
        if self.layer == Self::LAYERS {
            let affine = |byte: &u8| (0..5).fold(0, |sum, turn| sum ^ byte.rotate_left(turn));
            let linear = self.state.map(|share| share.iter().map(affine).collect());
            self.state = self.role.flip(linear, SBOX_CONSTANT);
        }
    }

    fn output(&mut self) -> Shared {
        mem::take(&mut self.state)
    }
}

fn add_round_key(state: &mut Shared, keys: &[&Shared], round: usize) {
    for (side, share) in state.0.iter_mut().enumerate() {
        let blocks = share.as_chunks_mut::<BLOCK_BYTES>().0;
        for (block, key) in blocks.iter_mut().zip(keys.iter().cycle()) {
            xor(block, &key.0[side][round * BLOCK_BYTES..][..BLOCK_BYTES]);
        }
    }
}

fn shift_rows(block: &mut [u8; BLOCK_BYTES]) {
    *block = array::from_fn(|place| block[place * 5 % BLOCK_BYTES]);
}

fn mix_column(column: &mut [u8; WORD_BYTES]) {
    let all = column.iter().fold(0, |sum, byte| sum ^ byte);
    *column = array::from_fn(|row| column[row] ^ all ^ double(column[row] ^ column[(row + 1) % 4]));
}

#[inline(always)]
fn double(byte: u8) -> u8 {
    byte << 1 ^ (byte >> 7).wrapping_neg() & 0x1b
}

#[inline(always)]
fn multiply(mut first: u8, second: u8) -> u8 {
    let mut product = 0;
    for bit in 0..8 {
        product ^= first & (second >> bit & 1).wrapping_neg();
        first = double(first);
    }
    product
}
