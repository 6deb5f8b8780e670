//! What follows from the operator's secret, computed a second time for the tests' controls. This
//! also pins the PRF: under another, no service could open its pages again.

use hmac::{Hmac, Mac};
use sha2::Sha512;
use sumac_primitives::spartan::{Bag, Part, Point};
use sumac_primitives::{Blinding, Fr, field_to_bytes};

use crate::local::Local;

const MOVES: u8 = 5;
const SPLITS: u8 = 6;
const PAGE: u8 = 7;
const PADDING: u8 = 9;

pub(super) struct Secret(Hmac<Sha512>);

impl Secret {
    pub(super) fn of(local: &Local) -> Self {
        let mac = Hmac::<Sha512>::new_from_slice(&local.blinding_secret()).unwrap();
        Self(
            mac.chain_update(b"sumac/v1/blinding\0")
                .chain_update(local.id.to_bytes()),
        )
    }

    fn output(&self, epoch: u64, role: u8, position: u64, rest: &[&[u8]]) -> [u8; 64] {
        let start = [&epoch.to_be_bytes()[..], &[role], &position.to_be_bytes()].concat();
        let mac = self
            .0
            .clone()
            .chain_update(start)
            .chain_update(rest.concat());
        mac.finalize().into_bytes().into()
    }

    /// How many unused slots an epoch adds to its opens, and to its drops.
    pub(super) fn padding(&self, epoch: u64) -> [usize; 2] {
        [0, 1].map(|which| self.output(epoch, PADDING, which, &[])[0].into())
    }

    /// The blinding of the moves of the request at `seq`, whose own blinding is `r`.
    pub(super) fn moves(&self, seq: u64, r: Blinding, vector: &[Fr]) -> Fr {
        scalar(self.output(0, MOVES, seq, &[&r.to_bytes(), &bytes(vector)]))
    }

    /// The blinding of the moves of an open or a drop.
    pub(super) fn splits(&self, epoch: u64, part: Part, index: u64, vector: &[Fr]) -> Fr {
        scalar(self.output(epoch, SPLITS, index, &[&part.to_bytes(), &bytes(vector)]))
    }

    /// The blinding of a bag's first page.
    pub(super) fn page(&self, epoch: u64, bag: Bag, unblinded: Point) -> Fr {
        scalar(self.output(epoch, PAGE, 0, &[&[bag as u8], &unblinded.to_bytes()]))
    }
}

fn bytes(vector: &[Fr]) -> Vec<u8> {
    vector.iter().copied().flat_map(field_to_bytes).collect()
}

fn scalar(output: [u8; 64]) -> Fr {
    Blinding::from_uniform_bytes(&output).into()
}
