//! Lets a test take one rule out, to show that it is needed.

use std::cell::Cell;

use super::Rule;

thread_local! {
    static WAIVED: Cell<Option<Rule>> = const { Cell::new(None) };
}

pub(crate) fn is_waived(rule: Rule) -> bool {
    WAIVED.get() == Some(rule)
}

/// Runs `work` with `rule` taken out of this thread's verifier.
pub(crate) fn without<T>(rule: Rule, work: impl FnOnce() -> T) -> T {
    WAIVED.set(Some(rule));
    let result = work();
    WAIVED.set(None);
    result
}
