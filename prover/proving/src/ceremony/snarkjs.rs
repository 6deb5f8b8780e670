//! Runs `snarkjs zkey verify`. snarkjs is under the GPL, so it is only ever a separate process.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use sumac_groth16::R1cs;

use crate::circuits::write_file;
use crate::{KeysError, plain};

/// What snarkjs prints last when a key is good. Some of its commands exit 0 after a failure.
const SUCCESS: &str = "ZKey Ok!";

/// Has snarkjs derive the circuit's starting key from `ptau`, and follow each contribution from
/// there to `zkey`. Returns its objection, if it has one.
///
/// It gets copies of what is in memory here, so it judges the very bytes that we read.
pub(crate) fn objection(
    r1cs: &R1cs,
    ptau: &Path,
    zkey: &[u8],
) -> Result<Option<String>, KeysError> {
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

    let said = String::from_utf8_lossy(&output.stdout);
    let last = said.lines().next_back().unwrap_or_default();
    if output.status.success() && last.contains(SUCCESS) {
        return Ok(None);
    }
    match said
        .lines()
        .find(|line| line.contains("ERROR") || line.contains("INVALID"))
    {
        Some(line) => Ok(Some(message(line))),
        // It crashed, say for want of memory, which is no verdict on the key.
        None => Err(KeysError::Snarkjs(format!(
            "it ended with {}: {}",
            output.status,
            plain(&String::from_utf8_lossy(&output.stderr))
        ))),
    }
}

/// A line of its log, without the level and the colours in front.
fn message(line: &str) -> String {
    let logged = line
        .split_once("snarkJS")
        .and_then(|(_, rest)| rest.split_once(": "));
    plain(logged.map_or(line, |(_, message)| message).trim())
}
