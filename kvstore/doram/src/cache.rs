//! SpeedCache: the newest records, all of which an access compares with its address (clause O6).

use std::mem;

use crate::circuit::Circuit;
use crate::fault::{Fault, planted};
use crate::party::Role;
use crate::record::{ADDRESS_BYTES, ALIBIS, FLAG_BIT};
use crate::shared::{Bit, Shared, xor};

/// The layers of an AND tree over the bits of an address.
const TREE_LAYERS: usize = 7;

/// The search of the cache. Its output is the payload of the record that matches, or zeros.
pub(crate) struct Search<'a> {
    records: &'a mut Shared,
    width: usize,
    layer: usize,
    /// The bits in which each record may still match, then the matches, and then the payload.
    state: Shared,
    /// Whether a record has matched.
    pub(crate) found: Bit,
}

impl<'a> Search<'a> {
    pub(crate) fn new(role: Role, records: &'a mut Shared, width: usize, address: &Shared) -> Self {
        let inverse = role.flip(address.clone(), u8::MAX);
        let agreeing = [0, 1].map(|side| {
            let mut bits = inverse.0[side].repeat(records.len() / width);
            let each = bits.as_chunks_mut::<ADDRESS_BYTES>().0;
            for (bits, record) in each.iter_mut().zip(records.0[side].chunks(width)) {
                xor(bits, &record[..ADDRESS_BYTES]);
            }
            bits
        });
        Self {
            records,
            width,
            layer: 0,
            state: Shared(agreeing),
            found: Bit::default(),
        }
    }

    /// The AND of each two neighbouring bits.
    fn halving_term(&mut self) -> Vec<u8> {
        let even = self.state.len().next_multiple_of(2);
        (self.state.0.iter_mut()).for_each(|share| share.resize(even, 0));
        let [first, second] = self.state.0.each_ref().map(|share| share.as_chunks().0);
        let term = |(first, second): (&[u8; 2], &[u8; 2])| {
            let (x0, x1) = (u16::from_le_bytes(*first), u16::from_le_bytes(*second));
            let mut bits = (x0 & (x0 ^ x1) >> 1 ^ x1 & x0 >> 1) & 0x5555;
            bits = (bits | bits >> 1) & 0x3333;
            bits = (bits | bits >> 2) & 0x0f0f;
            (bits | bits >> 4) as u8
        };
        first.iter().zip(second).map(term).collect()
    }

    /// The sum of each payload times its match. A record that matches becomes a dummy, as the access
    /// will append its successor.
    fn payload_term(&mut self) -> Vec<u8> {
        let mut term = vec![0; self.width - ALIBIS];
        for slot in 0..self.records.len() / self.width {
            let (matches, start) = (self.state.bit(slot), slot * self.width);
            matches.add_product(self.records, start + ALIBIS, &mut term);
            if !planted(Fault::MatchStays) {
                self.records.xor_bit(8 * start + FLAG_BIT, matches);
            }
            self.found = self.found ^ matches;
        }
        term
    }
}

impl Circuit for Search<'_> {
    fn term(&mut self) -> Option<Vec<u8>> {
        match self.layer {
            ..TREE_LAYERS => Some(self.halving_term()),
            TREE_LAYERS => Some(self.payload_term()),
            _ => None,
        }
    }

    fn advance(&mut self, products: Shared) {
        self.layer += 1;
        self.state = products;
    }

    fn output(&mut self) -> Shared {
        mem::take(&mut self.state)
    }
}
