//! Follows a Groth16 release's keys back to the files of its ceremony.
//!
//! Equal R1CS hashes show only that a release *names* the right circuits. Its verifying keys could
//! still be those of weaker ones, and nothing but the ceremony's files can rule that out.

use std::path::{Path, PathBuf};

use sumac_circuits::internal::{Machine, Synthesizer};
use sumac_primitives::groth16::CircuitId;
use sumac_trace::internal::groth16::Circuit;
use sumac_trace::{Hash, KeyOrigin, Release};

use super::{Ceremony, Report, Verdict};
use crate::ceremony::snarkjs::{self, Opinion};
use crate::ceremony::{Zkey, hash_ptau, zkey_path};
use crate::circuits::{self, Circuits};
use crate::difference::{self, Difference};
use crate::{KeysError, Progress};

/// The files of one or more ceremonies. A service that was upgraded has had several.
#[derive(Debug, Default)]
pub struct CeremonyFiles {
    zkeys: Vec<PathBuf>,
    ptaus: Vec<(Hash, PathBuf)>,
}

impl CeremonyFiles {
    /// Takes folders of `.zkey` files and powers-of-tau files, and hashes the latter.
    pub fn new(zkeys: Vec<PathBuf>, ptaus: Vec<PathBuf>) -> Result<Self, KeysError> {
        for folder in &zkeys {
            folder.read_dir().map_err(KeysError::io("read", folder))?;
        }
        let hashed = ptaus.into_iter().map(|path| Ok((hash_ptau(&path)?, path)));
        let ptaus = hashed.collect::<Result<_, KeysError>>()?;
        Ok(Self { zkeys, ptaus })
    }
}

/// Follows each verifying key of a release whose circuits are those of `machine`.
pub(super) fn follow_keys(
    release: &Release,
    machine: &Machine,
    files: &CeremonyFiles,
    report: &mut Report,
    mut progress: impl FnMut(Progress),
) -> Result<(), KeysError> {
    let Some(ptau) = choose_ptau(release, files, report) else {
        return Ok(());
    };
    let audit = Audit {
        machine,
        origin: release.key_origin(),
        zkeys: &files.zkeys,
        ptau,
    };
    for (done, circuit) in (1..).zip(release.circuits()) {
        audit.follow(circuit, report)?;
        progress(Progress {
            circuit: circuit.id.name(release.schema()),
            done,
            total: release.circuits().len(),
        });
    }
    Ok(())
}

/// The parts of the source whose circuits have other hashes than the release's.
pub(super) fn differences(
    machine: &Machine,
    release: &Release,
) -> Result<Vec<Difference>, KeysError> {
    // A release is a stranger's word, and could ask for a circuit that no memory holds.
    let largest = Synthesizer(machine).circuits(*Circuits::LOG_SIZES.end());
    let mut changed = Vec::new();
    for &Circuit { id, r1cs, .. } in release.circuits() {
        let buildable = largest
            .iter()
            .any(|&most| same_part(most, id) && id <= most);
        if !buildable || circuits::hash(&circuits::build(machine, id)?) != r1cs {
            changed.push(Difference::in_circuit(machine, id));
        }
    }
    Ok(changed)
}

fn same_part(a: CircuitId, b: CircuitId) -> bool {
    let method = |id| match id {
        CircuitId::Batch { method, .. } => Some(method),
        CircuitId::Mapper { .. } => None,
    };
    method(a) == method(b)
}

fn choose_ptau<'a>(
    release: &Release,
    files: &'a CeremonyFiles,
    report: &mut Report,
) -> Option<&'a Path> {
    let (verdict, finding) = match (release.key_origin(), files.ptaus.first()) {
        (KeyOrigin::Ceremony { powers_of_tau, .. }, Some(_)) => {
            if let Some((_, path)) = files.ptaus.iter().find(|(hash, _)| *hash == powers_of_tau) {
                return Some(path);
            }
            let finding =
                format!("its powers of tau have the SHA-256 {powers_of_tau}; no --ptau does");
            (Verdict::Different, finding)
        }
        (KeyOrigin::Ceremony { .. }, None) => {
            let finding = "only the ceremony's files show that the verifying keys belong to these \
                           circuits; pass --zkeys DIR --ptau FILE";
            (Verdict::Incomplete, finding.into())
        }
        // The release claims no ceremony. If the auditor knows of one, its keys must still match.
        (_, Some((_, path))) => return Some(path),
        (_, None) => {
            let finding = "one party made the keys and could forge proofs, and nothing can show \
                           that the verifying keys belong to these circuits";
            (Verdict::Incomplete, finding.into())
        }
    };
    report.find(verdict, finding);
    None
}

struct Audit<'a> {
    machine: &'a Machine,
    origin: KeyOrigin,
    zkeys: &'a [PathBuf],
    ptau: &'a Path,
}

impl Audit<'_> {
    /// The chain: the release's key is the `.zkey` file's, and snarkjs derives that file from the
    /// circuit that was rebuilt here.
    fn follow(&self, circuit: &Circuit, report: &mut Report) -> Result<(), KeysError> {
        let (id, name) = (circuit.id, circuit.id.name(self.machine.schema()));
        let paths = self
            .zkeys
            .iter()
            .map(|zkeys| zkey_path(zkeys, self.machine, id));
        let paths: Vec<_> = paths.filter(|path| path.is_file()).collect();
        if paths.is_empty() {
            report.find(
                Verdict::Incomplete,
                format!("no --zkeys folder has {name}.zkey"),
            );
            return Ok(());
        }
        let r1cs = circuits::build(self.machine, id)?;
        let (mut objections, mut crash) = (Vec::new(), None);
        for path in paths {
            let objection = match Zkey::read(&path, &r1cs) {
                Ok(zkey) => match self.opinion(circuit, &r1cs, &zkey)? {
                    Opinion::Bad(objection) => objection,
                    Opinion::Crashed(cause) => {
                        crash = Some(format!("snarkjs crashed on {}: {cause}", path.display()));
                        continue;
                    }
                    Opinion::Good => {
                        report.circuits.push(Ceremony {
                            circuit: name,
                            contributions: zkey.contributions,
                        });
                        return Ok(());
                    }
                },
                Err(KeysError::Zkey { cause, .. }) => cause,
                Err(error) => return Err(error),
            };
            objections.push(format!("{}: {objection}", path.display()));
        }
        // The check goes on, so that a crash cannot hide a key that does differ.
        if let Some(crash) = crash {
            report.find(Verdict::Unchecked, crash);
            return Ok(());
        }
        let (part, objections) = (self.part(id), objections.join("; "));
        let finding = format!("the key {name} is not shown to belong to {part}: {objections}");
        report.find(Verdict::Different, finding);
        Ok(())
    }

    fn opinion(
        &self,
        circuit: &Circuit,
        r1cs: &sumac_groth16::R1cs,
        zkey: &Zkey,
    ) -> Result<Opinion, KeysError> {
        if zkey.key.verifying_key() != circuit.key.points() {
            return Ok(Opinion::Bad("it has another verifying key".into()));
        }
        let found = zkey.secret_contributions();
        if let KeyOrigin::Ceremony { contributions, .. } = self.origin
            && found < contributions
        {
            return Ok(Opinion::Bad(format!(
                "it has {found} contributions, not {contributions}"
            )));
        }
        Ok(match snarkjs::verify(r1cs, self.ptau, &zkey.bytes)? {
            Opinion::Bad(objection) => Opinion::Bad(format!("snarkjs says: {objection}")),
            other => other,
        })
    }

    fn part(&self, id: CircuitId) -> String {
        match id {
            CircuitId::Mapper { .. } => "the audit".into(),
            CircuitId::Batch { method, .. } => {
                let (name, location) = difference::describe(self.machine, method);
                format!("method `{name}` ({location})")
            }
        }
    }
}
