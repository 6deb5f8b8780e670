//! A tiny program on each backend, and calls of it.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use sumac_primitives::{Code, Member, MethodSchema, OutputRole, Response, Suite, Type};

use crate::tests::stand_in::{OPERATOR, Plan, key, method, spartan_without_rows};
use crate::{Fr, Hash, KeyOrigin, Release};

pub(super) const AMOUNT: u64 = 250;
pub(super) const NOW: u64 = 1_700_000_000;

/// A release of version 2, with keys from one party.
pub(super) static GROTH16: LazyLock<Release> = LazyLock::new(|| bank().release());
pub(super) static SPARTAN: LazyLock<Release> = LazyLock::new(|| spartan(bank()));

/// A request and its answer, before anything is signed.
#[derive(Clone)]
pub(super) struct Call {
    pub(super) method: MethodSchema,
    pub(super) arguments: Vec<Fr>,
    pub(super) response: Response,
    pub(super) outputs: Vec<Fr>,
    pub(super) window: Option<RangeInclusive<u64>>,
    /// The expiry less the `seq`.
    pub(super) slack: i64,
}

impl Call {
    fn new(mut method: MethodSchema, arguments: Vec<(&str, Type, Fr)>) -> Self {
        let members = arguments.iter();
        method.args = (members.map(|(name, ty, _)| Member::new(name, ty.clone()))).collect();
        method.reasons = vec!["NoFunds".into(), "Frozen".into()];
        Self {
            method,
            arguments: arguments.into_iter().map(|(.., leaf)| leaf).collect(),
            response: Response::Accepted(vec![true.into()]),
            outputs: Vec::new(),
            window: None,
            slack: 1000,
        }
    }

    pub(super) fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub(super) fn rejected(self, reason: u8) -> Self {
        let published = self.method.published(&self.outputs).len();
        self.with(|call| {
            call.response = Response::Rejected(reason);
            call.outputs[..published].fill(0.into());
        })
    }
}

pub(super) fn transfer(amount: u64) -> Call {
    let to = key(OPERATOR).public_key().address();
    let arguments = vec![
        ("asset", Type::Code, Code::new("USD").into()),
        ("to", Type::Address, to.into()),
        ("amount", Type::Uint(128), amount.into()),
    ];
    Call::new(method("transfer", &[]), arguments)
}

/// A transfer as the [upgraded] program has it.
pub(super) fn later_transfer() -> Call {
    transfer(AMOUNT).with(|call| {
        call.method.result = Type::Array(Type::Uint(128).into(), 2);
        call.response = Response::Accepted(vec![750.into(), AMOUNT.into()]);
    })
}

/// It publishes its amount.
pub(super) fn issue() -> Call {
    let method = method("issue", &[("issued", Type::Uint(64), OutputRole::Summed)]);
    Call::new(method, vec![("amount", Type::Uint(64), AMOUNT.into())])
        .with(|call| call.outputs = vec![AMOUNT.into()])
}

/// It publishes a number and reads the time. Its window is the minute from [`NOW`].
pub(super) fn stamp(time: u64) -> Call {
    let method = method("stamp", &[("count", Type::Uint(8), OutputRole::Plain)]);
    Call::new(method, Vec::new()).with(|call| {
        call.method.timed = true;
        call.outputs = vec![3.into(), time.into()];
        call.window = Some(NOW..=NOW + 60);
    })
}

fn plan(calls: impl IntoIterator<Item = Call>) -> Plan {
    let mut plan = Plan::plain();
    plan.schema.methods = calls.into_iter().map(|call| call.method).collect();
    Plan { size: 1, ..plan }
}

fn bank() -> Plan {
    plan([transfer(0), issue(), stamp(0)])
}

/// It has no `issue`, and another result for `transfer`.
pub(super) fn upgraded() -> Plan {
    plan([stamp(0), later_transfer()])
}

/// Only `transfer`, so that its release for Groth16 has version 1.
pub(super) fn small() -> Plan {
    plan([transfer(0)])
}

pub(super) fn poseidon(plan: Plan) -> Plan {
    let suite = Suite::Poseidon;
    Plan { suite, ..plan }
}

pub(super) fn from_ceremony(plan: Plan) -> Release {
    let origin = KeyOrigin::Ceremony {
        contributions: 3,
        powers_of_tau: Hash::from_bytes([6; 32]),
    };
    Plan { origin, ..plan }.release()
}

/// Its circuits have no rows, since a client verifies no proof.
pub(super) fn spartan(plan: Plan) -> Release {
    spartan_without_rows(&plan.schema, plan.suite)
}
