//! Whether a request still stands, and which blocks it is in (clauses B4 and B8).
//!
//! This lives beside the builder, in the thread, because any `a + b` may reject the request.

use std::cell::RefCell;

use sumac_primitives::Fr;

use crate::{
    builder::under,
    check::Check,
    gadgets::{Bit, Wire},
};

/// The state of the request that this thread is running.
pub(crate) struct Verdict {
    /// The slot is in use, and no requirement has failed. It never rises again.
    pub(crate) accepted: Bit,
    /// Zero, or one more than the position of the first failed requirement's reason.
    pub(crate) status: Wire,
    /// The reasons met so far. Every run meets the same ones, in the same order.
    pub(crate) reasons: Vec<&'static str>,
    /// For each enclosing conditional block, whether it and all around it are on.
    guards: Vec<Bit>,
    /// `accepted ∧ guard`, once it has been paid for.
    enabled: Option<Bit>,
    checking_hint: bool,
}

thread_local! {
    static VERDICT: RefCell<Option<Verdict>> = const { RefCell::new(None) };
}

fn with<T>(f: impl FnOnce(&mut Verdict) -> T) -> T {
    VERDICT.with_borrow_mut(|verdict| {
        f(verdict
            .as_mut()
            .expect("variables exist only inside a method"))
    })
}

impl Verdict {
    fn guard(&self) -> Bit {
        self.guards.last().copied().unwrap_or(Bit::TRUE)
    }

    fn enabled(&mut self) -> Bit {
        let (accepted, guard) = (self.accepted, self.guard());
        *self.enabled.get_or_insert_with(|| accepted & guard)
    }
}

/// Runs a method's body in a slot that may be empty.
pub(crate) fn judge<T>(in_use: Bit, body: impl FnOnce() -> T) -> (T, Verdict) {
    let outer = VERDICT.replace(Some(Verdict {
        accepted: in_use,
        status: Wire::ZERO,
        reasons: Vec::new(),
        guards: Vec::new(),
        enabled: None,
        checking_hint: false,
    }));
    let value = body();
    (value, VERDICT.replace(outer).expect("requests nest"))
}

/// Whether every enclosing conditional block is on.
pub(crate) fn guard() -> Bit {
    with(|verdict| verdict.guard())
}

/// Whether what the method does here counts: its blocks are on, and the request still stands.
pub(crate) fn enabled() -> Bit {
    with(Verdict::enabled)
}

/// Whether `guard` is that of this block or of one around it, and so is on whenever this one is.
pub(crate) fn is_within(guard: Bit) -> bool {
    with(|verdict| {
        [Bit::TRUE]
            .iter()
            .chain(&verdict.guards)
            .any(|g| g.wire().is(guard.wire()))
    })
}

/// Runs `block` as a conditional block.
pub(crate) fn guarded<T>(condition: Bit, block: impl FnOnce() -> T) -> T {
    with(|verdict| {
        verdict.guards.push(verdict.guard() & condition);
        verdict.enabled = None;
    });
    let value = block();
    with(|verdict| {
        verdict.guards.pop();
        verdict.enabled = None;
    });
    value
}

/// Runs a hint's check, in which a failed requirement makes the proof impossible.
pub(crate) fn checking_hint(check: impl FnOnce() -> Bit) {
    let outer = with(|verdict| std::mem::replace(&mut verdict.checking_hint, true));
    insist(check());
    with(|verdict| verdict.checking_hint = outer);
}

pub(crate) fn is_checking_hint() -> bool {
    with(|verdict| verdict.checking_hint)
}

fn insist(condition: Bit) {
    let enabled = enabled();
    under(Check::HintPasses, || condition.or_zero(enabled.wire()));
}

/// Rejects the request for `reason` if this point is enabled and `condition` fails. One row, and
/// one more in a conditional block.
pub(crate) fn require(condition: Bit, reason: &'static str) {
    if condition.wire().is(Wire::ONE) {
        return;
    }
    if is_checking_hint() {
        return insist(condition);
    }
    with(|verdict| {
        let passes = verdict.guard().select(condition.wire(), Wire::ONE);
        let accepted = under(Check::Verdict, || verdict.accepted & Bit::assume(passes));
        if !verdict.reasons.contains(&reason) {
            verdict.reasons.push(reason);
        }
        let earlier = verdict
            .reasons
            .iter()
            .take_while(|known| **known != reason)
            .count();
        // `accepted` falls at most once, so the status is one reason's number or zero.
        let falls = verdict.accepted.wire() - accepted.wire();
        verdict.status = verdict.status + falls * Fr::from(earlier as u64 + 1);
        verdict.accepted = accepted;
        verdict.enabled = None;
    });
}
