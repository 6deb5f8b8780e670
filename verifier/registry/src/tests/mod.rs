//! Tests that play the registry. They live inside the crate, since only here can a rule be taken out.

mod fuzz;
mod honest;
mod lies;
mod log;
mod policy;
mod stand_in;

use crate::Rule;
use crate::rule::WAIVED;

/// Runs `work` with `rule` taken out of this thread's checks.
fn without<T>(rule: Rule, work: impl FnOnce() -> T) -> T {
    WAIVED.set(Some(rule));
    let result = work();
    WAIVED.set(None);
    result
}
