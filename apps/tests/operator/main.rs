//! The operator from end to end, with real proofs: through the `sumac` binary, and in process
//! where a test has to hold the provers back or speak raw gRPC.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod access;
mod admission;
mod browsers;
mod commands;
mod dictionary;
mod evidence;
mod governor;
mod hints;
mod ledger;
mod limits;
mod local;
mod planned;
mod privacy;
mod reads;
mod registry;
mod restart;
mod scratch;
mod spartan;
mod stalls;
mod strangers;
mod time;
mod upgrades;
mod vault;

/// Makes a test for each of the named [`local::Variant`]s, from a function that takes one.
macro_rules! under {
    ($($variant:ident),+: $test:ident) => {
        mod $test {$(
            #[test]
            fn $variant() {
                super::$test(crate::local::Variant::$variant());
            }
        )+}
    };
    ($($variant:ident),+: async $test:ident) => {
        mod $test {$(
            #[tokio::test]
            async fn $variant() {
                super::$test(crate::local::Variant::$variant()).await;
            }
        )+}
    };
    ($($variant:ident),+: threaded $test:ident) => {
        mod $test {$(
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $variant() {
                super::$test(crate::local::Variant::$variant()).await;
            }
        )+}
    };
}
use under;
