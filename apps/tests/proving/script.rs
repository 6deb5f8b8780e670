//! What `ceremony.sh` does with files. A stand-in for snarkjs copies the keys.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Output;

use crate::snarkjs::{script, stand_in};

const CONTRIBUTE: &str = r#"cat >/dev/null; cp -- "$3" "$4"; echo "Contribution Hash: 5a""#;

/// Contributes to a round of one circuit, into the folder `1`.
fn contribute(folder: &Path, snarkjs: &str) -> Output {
    fs::create_dir(folder.join("0")).unwrap();
    for name in ["0/put-1.r1cs", "0/put-1.zkey"] {
        fs::write(folder.join(name), name).unwrap();
    }
    let mut script = script(folder);
    // GNU's tools then read their arguments as BSD's do: options end at the first operand.
    script.env("POSIXLY_CORRECT", "1");
    script.env("PATH", stand_in(folder, snarkjs));
    script
        .args(["contribute", "0", "1", "ann"])
        .output()
        .unwrap()
}

#[test]
fn a_round_is_made_with_tools_that_take_no_option_after_an_operand() {
    let scratch = tempfile::tempdir().unwrap();
    let ran = contribute(scratch.path(), CONTRIBUTE);
    assert!(ran.status.success(), "{ran:?}");
    let round = scratch.path().join("1");
    assert!(round.join("put-1.zkey").is_file());
    let mode = round.metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o755);
}

#[test]
fn a_whole_round_that_cannot_take_its_name_is_kept_and_half_a_round_is_not() {
    let partial = |folder: &Path| {
        let mut paths = folder.read_dir().unwrap().map(|e| e.unwrap().path());
        paths.find(|path| path.to_str().unwrap().contains("/1.partial."))
    };
    let scratch = tempfile::tempdir().unwrap();
    let ran = contribute(scratch.path(), &format!("{CONTRIBUTE}; touch 1"));
    let kept = partial(scratch.path()).expect("the round is kept");
    assert!(!ran.status.success() && kept.join("put-1.zkey").is_file());
    let name = kept.file_name().unwrap().to_str().unwrap();
    assert!(String::from_utf8_lossy(&ran.stderr).contains(name));

    let scratch = tempfile::tempdir().unwrap();
    assert!(!contribute(scratch.path(), "exit 1").status.success());
    assert!(partial(scratch.path()).is_none() && !scratch.path().join("1").exists());
}
