//! Tests that play the sequencer, the archives and the callers. They live inside the crate, since only
//! here can a rule be taken out or a fault be planted.

mod draft;
mod evidence;
mod fuzz;
mod kzg;
mod layouts;
mod lies;
mod model;
mod ptau;
mod records;
mod screen;
mod stand_in;
mod trial;

use crate::Rule;
use crate::rule::WAIVED;

/// Runs `work` in a pool of its own. With one thread, every task sees the thread-locals that it sets.
fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.unwrap().install(work)
}

/// Runs `work` with `rule` taken out of its checks.
fn without<T: Send>(rule: Rule, work: impl FnOnce() -> T + Send) -> T {
    on_threads(1, || {
        WAIVED.set(Some(rule));
        work()
    })
}
