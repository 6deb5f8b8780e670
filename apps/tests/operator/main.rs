//! The operator from end to end, with real proofs: through the `sumac` binary, and in process
//! where a test has to hold the provers back or speak raw gRPC.

mod access;
mod admission;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod governor;
mod hints;
mod ledger;
mod limits;
mod local;
mod privacy;
mod restart;
mod stalls;
mod strangers;
mod upgrades;

/// Makes a test for each hash suite from a function that takes the suite.
macro_rules! under_both_suites {
    ($test:ident) => {
        mod $test {
            #[test]
            fn mimc() {
                super::$test(sumac_circuits::Suite::Mimc);
            }

            #[test]
            fn poseidon() {
                super::$test(sumac_circuits::Suite::Poseidon);
            }
        }
    };
    (async $test:ident) => {
        mod $test {
            #[tokio::test]
            async fn mimc() {
                super::$test(sumac_circuits::Suite::Mimc).await;
            }

            #[tokio::test]
            async fn poseidon() {
                super::$test(sumac_circuits::Suite::Poseidon).await;
            }
        }
    };
}
use under_both_suites;
