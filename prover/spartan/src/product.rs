//! The end of the first sumcheck: its four values, and the proof of their product (clause A4).

use crate::channel::{Channel, Hidden};
use crate::rows::Reduced;
use crate::verifier::transcript::label;

/// Sends `[a]`, `[b]`, `[c]` and `[o]`, and shows that they meet the claim.
pub(crate) fn ends(channel: &mut Channel, rows: &Reduced) -> Vec<Hidden> {
    let ends = channel.hide(label::ENDS, &rows.ends);
    let [a, b, c, o] = std::array::from_fn(|at| ends[at]);
    prove(
        channel,
        a * rows.eq,
        b,
        rows.claim - o * rows.mu + c * rows.eq,
    );
    ends
}

/// Shows that `z` holds the product of what `x` and `y` hold: `z` is `x` times `y`'s value, and a
/// multiple of `H`.
pub(crate) fn prove(channel: &mut Channel, x: Hidden, y: Hidden, z: Hidden) {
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
