//! The source of every blinding that the operator must find again: a PRF of its secret, the service
//! id, the epoch, a role, a position, and what the blinding hides.

use hmac::{Hmac, Mac};
use sha2::Sha512;
use sumac_primitives::{Blinding, Fr, field_to_bytes};
use sumac_trace::ServiceId;

/// What an output is for. The first four are Groth16's, and the others Spartan's.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Batch = 1,
    Kept = 2,
    Dropped = 3,
    Boundary = 4,
    Moves = 5,
    Splits = 6,
    Page = 7,
    Total = 8,
    Padding = 9,
}

/// HMAC-SHA-512 under the operator's secret, with the service id absorbed.
#[derive(Clone)]
pub(crate) struct Prf(Hmac<Sha512>);

impl Prf {
    pub(crate) fn new(secret: &[u8; 32], service: ServiceId) -> Self {
        let mac = Hmac::new_from_slice(secret).expect("HMAC takes a key of any length");
        Self(mac)
            .absorb(b"sumac/v1/blinding\0")
            .absorb(&service.to_bytes())
    }

    pub(crate) fn start(&self, epoch: u64, role: Role, position: u64) -> Self {
        let prf = self.clone().absorb(&epoch.to_be_bytes());
        prf.absorb(&[role as u8]).absorb(&position.to_be_bytes())
    }

    pub(crate) fn absorb(self, bytes: &[u8]) -> Self {
        Self(self.0.chain_update(bytes))
    }

    pub(crate) fn finish(self) -> [u8; 64] {
        self.0.finalize().into_bytes().into()
    }

    /// The blinding of the vector `hidden`.
    pub(crate) fn hide(self, hidden: &[Fr]) -> Fr {
        let absorb = |prf: Self, value: &Fr| prf.absorb(&field_to_bytes(*value));
        Blinding::from_uniform_bytes(&hidden.iter().fold(self, absorb).finish()).into()
    }
}
