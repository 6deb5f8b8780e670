//! A dictionary's setup, from the files of the real snarkjs.

use std::process::Command;

use serde_json::json;

use super::Site;
use crate::common::{failure, json};
use crate::scratch::Scratch;

#[test]
#[ignore = "needs snarkjs; .ci/run runs it"]
fn a_setup_comes_from_a_ceremony_with_a_contribution_and_a_validator_can_tell_which() {
    let scratch = Scratch::new();
    for words in [
        "new bn128 9 small.ptau",
        "new bn128 10 new.ptau",
        "contribute new.ptau real.ptau --name=ann -e=dice",
        "contribute new.ptau other.ptau --name=bob -e=coins",
    ] {
        let mut snarkjs = Command::new("snarkjs");
        snarkjs.current_dir(scratch.path("")).arg("powersoftau");
        let ran = snarkjs.args(words.split(' ')).output().expect("snarkjs");
        assert!(ran.status.success(), "{ran:?}");
    }
    for (ptau, cause) in [
        ("small.ptau", "power 10"),
        ("new.ptau", "first contribution"),
    ] {
        let init = ["dictionary", "init", "sequencer", "kv", "--ptau", ptau];
        assert!(failure(&mut scratch.sumac(&init)).contains(cause));
    }

    let mut site = Site::within(scratch, &["--ptau", "real.ptau"]);
    let _sequencer = site.serve(&[]);
    site.call("bank", &["create", "asset=USD"], 0);
    assert_eq!(
        json(&mut site.getting(&["issuers", "USD"]), 0)["warnings"],
        json!([])
    );
    let validate = |ptau| site.sumac(&["validate", "validator", "--ptau", ptau]);
    assert_eq!(json(&mut validate("real.ptau"), 0)["block"], 1);
    json(&mut validate("other.ptau"), 1);
}
