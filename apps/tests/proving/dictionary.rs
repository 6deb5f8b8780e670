//! A dictionary's setup, from the files of the real snarkjs.

use serde_json::json;

use crate::common::{failure, json, sumac};
use crate::snarkjs::{output, snarkjs};

#[test]
#[ignore = "needs snarkjs; .ci/run runs it"]
fn a_dictionary_takes_its_setup_from_a_ceremony_once_that_has_a_contribution() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let ceremony = |words: &[&str]| output(snarkjs(folder).arg("powersoftau").args(words));
    ceremony(&["new", "bn128", "9", "small.ptau"]);
    ceremony(&["new", "bn128", "10", "new.ptau"]);
    ceremony(&[
        "contribute",
        "new.ptau",
        "real.ptau",
        "--name=ann",
        "-e=dice",
    ]);
    let init = |ptau: &str| {
        let mut init = sumac();
        init.current_dir(folder);
        init.args(["dictionary", "init", "sequencer", "kv", "--ptau", ptau]);
        init
    };
    assert!(failure(&mut init("small.ptau")).contains("power 10"));
    assert!(failure(&mut init("new.ptau")).contains("first contribution"));
    assert_eq!(json(&mut init("real.ptau"), 0)["warnings"], json!([]));
}
