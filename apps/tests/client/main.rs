//! The commands for clients, and clients in other languages, against a real server.

#[path = "../common/mod.rs"]
mod common;

mod call;
mod certificates;
mod demo;
mod lost_answers;
mod other_clients;
mod output;
mod proxy;
mod submit;
mod upgrade;

/// Makes a test for each backend from a function that takes the backend.
macro_rules! under_both_backends {
    ($test:ident) => {
        mod $test {
            #[test]
            fn groth16() {
                super::$test(sumac_circuits::Backend::Groth16);
            }

            #[test]
            fn spartan() {
                super::$test(sumac_circuits::Backend::Spartan);
            }
        }
    };
    (async $test:ident) => {
        mod $test {
            #[tokio::test]
            async fn groth16() {
                super::$test(sumac_circuits::Backend::Groth16).await;
            }

            #[tokio::test]
            async fn spartan() {
                super::$test(sumac_circuits::Backend::Spartan).await;
            }
        }
    };
}
use under_both_backends;
