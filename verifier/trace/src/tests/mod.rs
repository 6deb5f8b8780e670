//! Tests that play the operator. They live inside the crate, since only here can a rule be taken out.

mod corruption;
mod disclosures;
mod evidence;
mod honest;
mod layouts;
mod lies;
mod published;
mod reads;
mod reconcile;
mod rules;
mod spartan;
mod stand_in;
mod time;
mod vectors;

use std::sync::LazyLock;

use self::stand_in::{Operator, Plan, genesis};
use crate::rule::waiver::without;
use crate::{Fault, Release, TraceError, Verdict, Verifier};

static PLAIN: LazyLock<Release> = LazyLock::new(|| Plan::plain().release());
static PAYMENTS: LazyLock<Release> = LazyLock::new(|| Plan::payments().release());

fn operator() -> Operator {
    Operator::new(genesis(&PLAIN, 1))
}

/// An operator whose first epoch, of two transfers, is closed.
fn audited_operator() -> Operator {
    let mut operator = operator();
    operator.transfers(2);
    operator.audit();
    operator
}

fn verify(operator: &Operator) -> Result<Verdict, TraceError> {
    Verifier::new(&operator.trace[..], operator.service()).run()
}

#[track_caller]
fn fault(outcome: Result<Verdict, TraceError>) -> Fault {
    match outcome {
        Err(TraceError::Invalid(fault)) => fault,
        other => panic!(
            "expected a fault: {:?}",
            other.map(|verdict| verdict.audited)
        ),
    }
}
