//! Runs `snarkjs zkey verify`. snarkjs is under the GPL, so it is only ever a separate process.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use sumac_groth16::R1cs;

use crate::circuits::write_file;
use crate::{KeysError, plain};

/// What snarkjs prints last when a key is good. Some of its commands exit 0 after a failure.
const SUCCESS: &str = "ZKey Ok!";

/// How its objections begin. It logs a crash, for want of memory too, at the same level and with the
/// same exit status, so only these words tell the two apart.
const OBJECTIONS: [&str; 9] = [
    "INVALID",
    "Coeffs section is not identical",
    "A section is not identical",
    "B1 section is not identical",
    "B2 section is not identical",
    "L section does not match",
    "H section does not match",
    "r1cs curve does not match",
    "circuit too big for this power of tau",
];

/// What snarkjs made of a key.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Opinion {
    Good,
    /// The key does not come from the circuit and the powers of tau, for this reason.
    Bad(String),
    /// It ended like this, which says nothing about the key.
    Crashed(String),
}

/// Has snarkjs derive the circuit's starting key from `ptau`, and follow each contribution from
/// there to `zkey`.
///
/// It gets copies of what is in memory here, so it judges the very bytes that we read.
pub(crate) fn verify(r1cs: &R1cs, ptau: &Path, zkey: &[u8]) -> Result<Opinion, KeysError> {
    let scratch = tempfile::tempdir().map_err(KeysError::io("write to", &std::env::temp_dir()))?;
    let (r1cs_file, zkey_file) = (scratch.path().join("r1cs"), scratch.path().join("zkey"));
    write_file(&r1cs_file, |file| r1cs.write_r1cs(file))?;
    write_file(&zkey_file, |file| file.write_all(zkey))?;
    // A relative path could start with a hyphen.
    let ptau = std::path::absolute(ptau).map_err(KeysError::io("read", ptau))?;
    let output = Command::new("snarkjs")
        .args(["zkey", "verify"])
        .args([r1cs_file, ptau, zkey_file])
        .stdin(Stdio::null())
        .output()
        .map_err(|error| KeysError::Snarkjs(error.to_string()))?;
    Ok(opinion(&output))
}

fn opinion(output: &Output) -> Opinion {
    let said = String::from_utf8_lossy(&output.stdout);
    let last = said.lines().next_back().unwrap_or_default();
    if output.status.success() && last.contains(SUCCESS) {
        return Opinion::Good;
    }
    let objects = |line: &String| OBJECTIONS.iter().any(|start| line.starts_with(start));
    if let Some(objection) = said.lines().map(message).find(objects) {
        return Opinion::Bad(objection);
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    let mut lines = said.lines().chain(errors.lines());
    let cause = lines.find(|line| line.contains("ERROR") || line.contains("Error:"));
    let cause = cause.or_else(|| errors.lines().find(|line| !line.trim().is_empty()));
    let cause = cause.map_or_else(|| "it gave no cause".into(), message);
    Opinion::Crashed(format!("{cause} ({})", output.status))
}

/// A line of its log, without the level and the colours in front.
fn message(line: &str) -> String {
    let logged = line
        .split_once("snarkJS")
        .and_then(|(_, rest)| rest.split_once(": "));
    plain(logged.map_or(line, |(_, message)| message).trim())
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::*;

    const EXIT_1: i32 = 1 << 8;

    fn ended(status: i32, stdout: &str, stderr: &str) -> Opinion {
        opinion(&Output {
            status: ExitStatus::from_raw(status),
            stdout: stdout.into(),
            stderr: stderr.into(),
        })
    }

    fn logged(message: &str) -> String {
        format!("\x1b[31;22m[ERROR] \x1b[39;1msnarkJS\x1b[0m: {message}\n")
    }

    #[test]
    fn only_its_verdicts_count_against_a_key() {
        for verdict in ["INVALID:  Invalid alpha1", "H section does not match"] {
            let found = ended(EXIT_1, &logged(verdict), "");
            assert_eq!(found, Opinion::Bad(verdict.into()));
        }
        let unlogged = "INVALID(0): Inconsistent transcript";
        assert_eq!(ended(EXIT_1, unlogged, ""), Opinion::Bad(unlogged.into()));

        for crash in [
            "RangeError: Array buffer allocation failed",
            "Error: ENOENT: no such file or directory, open '/INVALID/powers.ptau'",
            "Powers of tau is not prepared.",
        ] {
            let expected = Opinion::Crashed(format!("{crash} (exit status: 1)"));
            assert_eq!(ended(EXIT_1, &logged(crash), ""), expected);
        }
        let heap = "\n<--- Last few GCs --->\nFATAL ERROR: JavaScript heap out of memory\n";
        for (status, stdout, stderr, expected) in [
            (6, "", heap, "heap out of memory"),
            (9, "", "", "SIGKILL"),
            (9, SUCCESS, "", "SIGKILL"),
            (0, "", "", "no cause"),
        ] {
            let found = ended(status, stdout, stderr);
            assert!(
                matches!(&found, Opinion::Crashed(cause) if cause.contains(expected)),
                "{found:?}"
            );
        }
    }
}
