//! Holds a release against the program's source.
//!
//! A Spartan release holds the rows that its verifier checks, so equal rows settle the matter.
//! Groth16's keys must also be followed back to their ceremony.

mod groth16;

use serde::Serialize;
use sumac_circuits::Program;
use sumac_circuits::internal::spartan::Synthesizer;
use sumac_trace::Release;

pub use self::groth16::CeremonyFiles;
use crate::ceremony::Contribution;
use crate::keys::{find_machine, spartan};
use crate::{KeysError, Progress};

/// What a check established, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every verifying key came from the source's circuit, the powers of tau and the listed
    /// contributions. Under Spartan, every circuit is the source's.
    Verified,
    /// The circuits' hashes are the source's, but some key is not shown to belong to its circuit.
    Incomplete,
    /// snarkjs crashed on some key, which says nothing about the key.
    Unchecked,
    /// The release is not what it claims to be.
    Different,
}

/// The outcome for one release.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The verdict.
    pub verdict: Verdict,
    /// What differs or is missing.
    pub findings: Vec<String>,
    /// The circuits whose keys were verified.
    pub circuits: Vec<Ceremony>,
}

/// The contributions that one verified key has.
#[derive(Clone, Debug, Serialize)]
pub struct Ceremony {
    /// The circuit's name.
    pub circuit: String,
    /// Oldest first.
    pub contributions: Vec<Contribution>,
}

impl Report {
    fn find(&mut self, verdict: Verdict, finding: impl ToString) {
        self.verdict = self.verdict.max(verdict);
        self.findings.push(finding.to_string());
    }
}

/// Rebuilds every circuit of `release` from whichever of `programs` it names, and follows each
/// verifying key, if it has any, back through `files`. An error means that the check could not be
/// made.
pub fn release(
    release: &Release,
    programs: &[Program],
    files: &CeremonyFiles,
    progress: impl FnMut(Progress),
) -> Result<Report, KeysError> {
    let mut report = Report {
        verdict: Verdict::Verified,
        findings: Vec::new(),
        circuits: Vec::new(),
    };
    let found = find_machine(release, programs, |machine| {
        let Some(held) = release.spartan_circuits() else {
            return groth16::differences(machine, release);
        };
        let built = Synthesizer::new(machine)?;
        Ok(spartan::differences(machine, built.circuits(), held))
    });
    match found {
        Ok(_) if release.spartan_circuits().is_some() => {}
        Ok(machine) => groth16::follow_keys(release, &machine, files, &mut report, progress)?,
        Err(KeysError::OtherVersion { differences, .. }) => {
            for difference in differences {
                report.find(Verdict::Different, difference);
            }
        }
        Err(error) => return Err(error),
    }
    Ok(report)
}
