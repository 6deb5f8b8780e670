//! A crash of snarkjs accuses nobody.

use sumac_apps::ledger;
use sumac_trace::{KeyOrigin, Release};

use crate::common::{failure, json, sumac};
use crate::forgery::{ceremony_for, trace_of, transfer_r1cs, weakened_release, with_transfer_key};
use crate::ptau;
use crate::snarkjs::stand_in;

/// The real snarkjs, with less memory than it asks for.
const STARVED: &str = r#"exec node --wasm-max-mem-pages=16 "$(command -v snarkjs)" "$@""#;

#[test]
#[ignore = "needs snarkjs; .ci/run runs it"]
fn an_honest_key_is_not_called_different_when_snarkjs_runs_out_of_memory() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let key = ceremony_for(&transfer_r1cs(&ledger::program(), |_| {}), folder);
    let honest = with_transfer_key(key, KeyOrigin::OneParty);
    let check = |releases: &[Release], snarkjs: &str| {
        let trace = folder.join("trace");
        std::fs::copy(trace_of(releases), &trace).unwrap();
        let mut check = sumac();
        check.env("PATH", stand_in(folder, snarkjs));
        check.args(["keys", "check"]).arg(trace);
        check.arg("--zkeys").arg(folder.join("1"));
        check.arg("--ptau").arg(ptau::path());
        check
    };
    for (snarkjs, cause) in [(STARVED, "RangeError"), ("kill -KILL $$", "SIGKILL")] {
        let error = failure(&mut check(std::slice::from_ref(&honest), snarkjs));
        assert!(error.contains("says nothing against the keys"), "{error}");
        assert!(error.contains(cause), "{error}");
    }

    // Nor does it shield a release that does differ.
    let checked = json(&mut check(&[honest, weakened_release()], STARVED), 1);
    assert_eq!(checked["releases"][0]["verdict"], "unchecked");
    assert_eq!(checked["releases"][1]["verdict"], "different");
}
