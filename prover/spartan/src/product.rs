//! The end of the first sumcheck: the proof that its four values meet its claim (clause A4).

use crate::channel::{Channel, Hidden};
use crate::rows::Reduced;
use crate::verifier::transcript::label;

/// `eq·a`, `b` and what their product must be, from `[a]`, `[b]`, `[c]` and `[o]`.
pub(crate) fn factors(rows: &Reduced, ends: &[Hidden]) -> [Hidden; 3] {
    let [a, b, c, o] = std::array::from_fn(|at| ends[at]);
    [a * rows.eq, b, rows.claim - o * rows.mu + c * rows.eq]
}

/// Shows that `z` holds the product of what `x` and `y` hold: `z` is `x` times `y`'s value, and a
/// multiple of `H`.
pub(crate) fn prove(channel: &mut Channel, [x, y, z]: [Hidden; 3]) {
    let [x_nonce, y_nonce] = [(); 2].map(|()| {
        let value = channel.random();
        channel.blind(value)
    });
    let rest_nonce = channel.blind(Default::default());
    let nonces = [x_nonce, y_nonce, x * y_nonce.value + rest_nonce];
    channel.send(label::PRODUCT, &nonces.map(Hidden::point));

    let e = channel.transcript.challenge(label::PRODUCT);
    let rest = rest_nonce + (z - x * y.value) * e;
    let (x, y) = (x_nonce + x * e, y_nonce + y * e);
    let answers = [x.value, x.blinding, y.value, y.blinding, rest.blinding];
    channel.transcript.scalars(label::ANSWERS, &answers);
    channel.proof.scalars.extend(answers);
}
