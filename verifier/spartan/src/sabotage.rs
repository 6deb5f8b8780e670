//! Takes one safeguard out, on one thread, so that a test can show which lie it stops.
//!
//! Only a test harness that compiles these very sources has this module. No feature turns it on.

use std::cell::{Cell, RefCell};

use ark_ff::{AdditiveGroup, Field};
use sumac_primitives::Fr;

/// What is taken out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sabotage {
    /// The messages with this label stay out of the transcript, or the step of this name is left out.
    Skip(&'static str),
    /// The challenges with this label have this value.
    Fix(&'static str, Fr),
    /// The equation with this number, from 0, is not checked.
    Equation(usize),
    /// Every equation has the weight 1.
    Unweighted,
}

thread_local! {
    static CURRENT: Cell<Option<Sabotage>> = const { Cell::new(None) };
    static EQUATIONS: Cell<usize> = const { Cell::new(0) };
    static DRAWN: RefCell<Vec<Fr>> = const { RefCell::new(Vec::new()) };
}

/// Runs `work` under a sabotage.
pub fn under<T>(sabotage: Sabotage, work: impl FnOnce() -> T) -> T {
    CURRENT.set(Some(sabotage));
    EQUATIONS.set(0);
    let result = work();
    CURRENT.set(None);
    result
}

/// The challenges that `work` draws, in order.
pub fn challenges_of<T>(work: impl FnOnce() -> T) -> Vec<Fr> {
    DRAWN.take();
    work();
    DRAWN.take()
}

pub(super) fn skips(name: &'static str) -> bool {
    CURRENT.get() == Some(Sabotage::Skip(name))
}

pub(super) fn drawn(label: &str, challenge: Fr) -> Fr {
    DRAWN.with_borrow_mut(|drawn| drawn.push(challenge));
    match CURRENT.get() {
        Some(Sabotage::Fix(fixed, value)) if fixed == label => value,
        _ => challenge,
    }
}

pub(super) fn weight(weight: Fr) -> Fr {
    let number = EQUATIONS.replace(EQUATIONS.get() + 1);
    match CURRENT.get() {
        Some(Sabotage::Equation(skipped)) if skipped == number => Fr::ZERO,
        Some(Sabotage::Unweighted) => Fr::ONE,
        _ => weight,
    }
}
