//! Computations of several rounds, which can run side by side and share their rounds.

use crate::error::Result;
use crate::link::Step;
use crate::party::Party;
use crate::shared::Shared;

/// Layers of products, with what is linear between them.
pub(crate) trait Circuit {
    /// This party's term of the next layer's products, or `None` after the last layer.
    fn term(&mut self) -> Option<Vec<u8>>;

    /// Takes those products.
    fn advance(&mut self, products: Shared);

    /// The result, after the last layer.
    fn output(&mut self) -> Shared;
}

/// Runs circuits in as many rounds as the deepest has layers.
pub(crate) fn evaluate<const N: usize>(
    party: &mut Party,
    mut circuits: [(Step, &mut dyn Circuit); N],
) -> Result<[Shared; N]> {
    loop {
        let mut terms = circuits.each_mut().map(|(_, circuit)| circuit.term());
        if terms.iter().all(Option::is_none) {
            return Ok(circuits.map(|(_, circuit)| circuit.output()));
        }
        for ((step, _), term) in circuits.iter().zip(&mut terms) {
            if let Some(term) = term {
                party.send_term(*step, term)?;
            }
        }
        for ((step, circuit), term) in circuits.iter_mut().zip(terms) {
            if let Some(term) = term {
                circuit.advance(party.receive_term(*step, term)?);
            }
        }
    }
}
