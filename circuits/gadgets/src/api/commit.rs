//! A program's own commitments (clause P3).

use std::marker::PhantomData;

use sumac_primitives::{
    BLOCK_BITS, Blinding, Commitment, FIELD_BITS, Packing, Suite, hash::Domain,
};

use super::{Cx, Data, Reason, Scalar, Var, Variable, data::wires, leaves_of};
use crate::{
    builder,
    gadgets::{BoundedWire, Hasher, pack},
};

fn scheme<T: Data>() -> (Domain, Packing) {
    let widths = T::describe().widths();
    (Domain::program(&widths), Packing::new(&widths, BLOCK_BITS))
}

/// Computes outside a method the commitment that [`Cx::commit`] computes inside one.
pub fn commit<T: Data>(suite: Suite, r: Blinding, message: &T) -> Commitment {
    let (domain, packing) = scheme::<T>();
    Commitment::to_blocks(suite, domain, r, &packing.pack(&leaves_of(message)))
}

/// # Commitments
impl<P: Data> Cx<'_, P> {
    /// Commits to `message`. The commitment hides it if `r` is random and secret: take `r` as an
    /// argument, which clients draw for their users.
    ///
    /// Messages whose fields have the same widths open each other's commitments. If two kinds of
    /// message must be told apart, give each a constant field that names its kind.
    #[track_caller]
    pub fn commit<V: Variable>(&self, r: Var<Blinding>, message: V) -> Var<Commitment> {
        builder::mark();
        let (domain, packing) = scheme::<V::Data>();
        let hasher = Hasher::new(self.request.setting.suite, domain, &[r.0.wire()]);
        let hash = hasher.finish(&pack(&packing, &wires(message)));
        Scalar(BoundedWire::assume(hash, FIELD_BITS), PhantomData)
    }

    /// Rejects the request for `reason` unless `r` and `message` open `commitment`.
    #[track_caller]
    pub fn decommit(
        &self,
        commitment: Var<Commitment>,
        r: Var<Blinding>,
        message: impl Variable,
        reason: impl Reason,
    ) {
        self.require(self.commit(r, message).equals(commitment), reason);
    }
}
