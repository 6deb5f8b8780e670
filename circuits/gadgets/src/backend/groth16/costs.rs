//! What the circuits cost, and which sizes of them a program gets.

use std::panic::Location;

use sumac_primitives::{Fr, Suite, groth16::CircuitId, hash::Domain};

use super::{Synthesizer, curve::Point};
use crate::{
    Cost, Costs,
    builder::{self, Lies, Mode},
    check::WireKind,
    gadgets::{Hasher, Wire},
    mistake::Mistake,
};

impl Synthesizer<'_> {
    /// What each method and the audit cost.
    pub fn costs(self) -> Costs {
        let methods = (0..=u8::MAX)
            .zip(&self.0.schema().methods)
            .map(|(method, schema)| {
                (
                    schema.name.clone(),
                    self.measure(|size| CircuitId::Batch { method, size }),
                )
            });
        Costs {
            methods: methods.collect(),
            audit: self.measure(|size| CircuitId::Mapper { size }),
        }
    }

    /// Every slot after the first costs the same.
    fn measure(self, circuit: impl Fn(u16) -> CircuitId) -> Cost {
        let [one, two] = [1, 2].map(|size| {
            let builder = self.build_empty(circuit(size));
            builder
                .expect("an empty slot was built when the program was loaded")
                .row_count()
        });
        Cost {
            each: two - one,
            fixed: (2 * one).saturating_sub(two),
        }
    }

    /// The circuits to make keys for, each filling an FFT domain of at most `2^max_log_domain`
    /// rows, unless one request or record needs more.
    ///
    /// A method gets the smallest domain that holds a request, so that a lone request is proven
    /// quickly; the largest, for throughput; and one in between. The audit gets the largest.
    pub fn circuits(self, max_log_domain: u32) -> Vec<CircuitId> {
        let costs = self.costs();
        let mut circuits = Vec::new();
        for (method, (_, cost)) in (0..=u8::MAX).zip(&costs.methods) {
            circuits.extend(self.sizes(*cost, max_log_domain, |size| CircuitId::Batch {
                method,
                size,
            }));
        }
        let [.., mapper] = self.sizes(costs.audit, max_log_domain, |size| CircuitId::Mapper {
            size,
        });
        circuits.push(mapper);
        circuits.dedup();
        circuits
    }

    fn sizes(
        self,
        cost: Cost,
        max_log_domain: u32,
        circuit: impl Fn(u16) -> CircuitId,
    ) -> [CircuitId; 3] {
        // The reduction to a QAP adds a row for each public input, and one for the constant.
        let rows = |size: u16| {
            let inputs = circuit(size)
                .public_inputs(self.0.schema())
                .expect("the method exists");
            cost.fixed + usize::from(size) * cost.each + inputs + 1
        };
        let smallest = rows(1).next_power_of_two().ilog2();
        let largest = max_log_domain.max(smallest);
        [smallest, (smallest + largest).div_ceil(2), largest].map(|log_domain| {
            let fits = |size: &u16| (rows(*size) - 1).ilog2() < log_domain;
            circuit((1..=u16::MAX).take_while(fits).last().unwrap_or(1))
        })
    }
}

/// The constraints of hashing one block, of mapping to the curve, of adding two points, and of
/// committing to one block. The benchmarks report them.
pub fn primitive_costs(suite: Suite) -> Result<[usize; 4], Mistake> {
    let wire = || Wire::witness(WireKind::Secret, Fr::from(1));
    let point = || Point {
        x: wire(),
        y: wire(),
    };
    let rows = |gadget: &dyn Fn()| {
        let built = builder::build(Mode::Rows, &Lies::new(), Location::caller(), 0, gadget);
        built.map(|((), builder)| builder.row_count())
    };
    Ok([
        rows(&|| _ = Hasher::new(suite, Domain::RECORD, &[]).finish(&[wire()]))?,
        rows(&|| _ = Point::elligator(wire()))?,
        rows(&|| _ = point() + point())?,
        rows(&|| _ = Hasher::new(suite, Domain::MESSAGE, &[wire()]).finish(&[wire()]))?,
    ])
}
