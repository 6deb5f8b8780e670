//! Keys that are too long for a table, hashed to fit (clause B11).

use std::fmt;

use sumac_primitives::{BLOCK_BITS, Fr, Packing, Suite, Type, field_to_bytes, hash::Domain};

use super::{ByteString, Bytes, Cx, Data, Var, Variable, data::wires, leaves_of};
use crate::{
    builder,
    gadgets::{BoundedWire, Hasher, pack},
};

/// All that a table's key may have.
const BYTES: usize = 26;

/// The 208-bit hash of a value, as a table's key. [`Cx::long_key`] makes one.
///
/// It takes about 2¹⁰⁴ hashes to find two values with one key, and 2²⁰⁸/n to find a second value for
/// any of n given keys. Among n keys that nobody chose to collide, two do with a chance of about
/// n²/2²⁰⁹: 2⁻¹²⁹ for 2⁴⁰ of them.
///
/// It has no blinding, so anyone who sees it can test a guess of the value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LongKey(Bytes<BYTES>);

fn scheme<T: Data>() -> (Domain, Packing) {
    let widths = T::describe().widths();
    (Domain::long_key(&widths), Packing::new(&widths, BLOCK_BITS))
}

impl LongKey {
    /// Computes outside a method the key that [`Cx::long_key`] computes inside one.
    pub fn of<T: Data>(suite: Suite, value: &T) -> Self {
        let (domain, packing) = scheme::<T>();
        let hash = suite.hash(domain, &packing.pack(&leaves_of(value)));
        let bytes = field_to_bytes(hash);
        Self(Bytes(std::array::from_fn(|at| {
            bytes[bytes.len() - BYTES + at]
        })))
    }
}

impl fmt::Display for LongKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Data for LongKey {
    type Var = ByteString<Self>;

    fn describe() -> Type {
        Bytes::<BYTES>::describe()
    }

    fn write(&self, leaves: &mut Vec<Fr>) {
        self.0.write(leaves);
    }

    fn read(leaves: &mut dyn Iterator<Item = Fr>) -> Self {
        Self(Data::read(leaves))
    }
}

/// # Long keys
impl<P: Data> Cx<'_, P> {
    /// Hashes a value of any size to a key that fits a table, such as a 256-bit transaction id with
    /// an index. It costs a hash of the value's blocks, and 510 constraints.
    ///
    /// Values whose fields have the same widths and numbers get the same key, so give each kind of
    /// value a table of its own. Such a table's order means nothing, and it does not hold the values.
    #[track_caller]
    pub fn long_key<V: Variable>(&self, value: V) -> Var<LongKey> {
        builder::mark();
        let (domain, packing) = scheme::<V::Data>();
        let hasher = Hasher::new(self.request.setting.suite, domain, &[]);
        let hash = hasher.finish(&pack(&packing, &wires(value)));
        let leaves = BoundedWire::low_bits(hash, &LongKey::describe().widths());
        Variable::read_leaves(&mut leaves.into_iter())
    }
}
