//! What circuits cost, and which sizes of them a program gets.

use std::fmt;

use sumac_primitives::{CircuitId, Suite};

use super::Machine;
use crate::{Mistake, Program};

/// The constraints of one method's batches, or of the audit's mappers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// For each request of a batch, or each record of a mapper.
    pub each: usize,
    /// Once for each proof, whatever its size.
    pub fixed: usize,
}

/// The constraints that a program takes. Proving time is proportional to them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Costs {
    /// Each method's name and cost, in the program's order.
    pub methods: Vec<(String, Cost)>,
    /// The cost of a mapper.
    pub audit: Cost,
}

impl Costs {
    /// The cost of the method with this name.
    pub fn method(&self, name: &str) -> Option<Cost> {
        self.methods
            .iter()
            .find(|(method, _)| method == name)
            .map(|(_, cost)| *cost)
    }
}

impl fmt::Display for Costs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<24} {:>10} {:>10}", "constraints", "each", "a proof")?;
        let methods = self
            .methods
            .iter()
            .map(|(name, cost)| (name.as_str(), cost));
        methods
            .chain([("(an audited record)", &self.audit)])
            .try_for_each(|(name, cost)| {
                writeln!(f, "{name:<24} {:>10} {:>10}", cost.each, cost.fixed)
            })
    }
}

impl Program {
    /// What each method and the audit cost, or the first mistake that shows without a request.
    pub fn costs(&self, suite: Suite) -> Result<Costs, Mistake> {
        Ok(Machine::new(self, suite)?.costs().clone())
    }
}

impl Machine {
    /// What each method and the audit cost.
    pub fn costs(&self) -> &Costs {
        self.costs.get_or_init(|| {
            let methods = (0..=u8::MAX)
                .zip(&self.schema.methods)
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
        })
    }

    /// Every slot after the first costs the same.
    fn measure(&self, circuit: impl Fn(u16) -> CircuitId) -> Cost {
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
    pub fn circuits(&self, max_log_domain: u32) -> Vec<CircuitId> {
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
        &self,
        cost: Cost,
        max_log_domain: u32,
        circuit: impl Fn(u16) -> CircuitId,
    ) -> [CircuitId; 3] {
        // The reduction to a QAP adds a row for each public input, and one for the constant.
        let rows = |size: u16| {
            let inputs = circuit(size)
                .public_inputs(&self.schema)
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
