//! `sumac keys import` and `sumac keys check`

use std::fmt::Write;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;
use serde_json::json;
use sumac_proving::check::{self, CeremonyFiles, Report, Verdict};
use sumac_proving::{Manifest, ceremony};
use sumac_trace::internal::Replay;
use sumac_trace::{Backend, Hash, KeyOrigin, Release, ServiceId, TraceError};

use super::circuits::Selection;
use super::setup::{print_keys, progress};
use crate::context::Context;

const DIFFERENT: u8 = 1;
const UNCHECKED: u8 = 2;
const INCOMPLETE: u8 = 3;
const CRASHED: &str = "the check could not be made, which says nothing against the keys. If snarkjs \
    ran out of memory, use a larger machine, or set NODE_OPTIONS=--max-old-space-size=MEGABYTES";

/// Import keys from a ceremony, or check a service's keys against the source
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac keys import ledger keys --zkeys round-3 --ptau powers.ptau
  sumac keys check service.trace --zkeys round-3 --ptau powers.ptau")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Import(Import),
    Check(Check),
}

/// Make a folder of Groth16 keys from the .zkey files of a snarkjs ceremony
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac keys import ledger keys --zkeys round-3 --ptau powers.ptau")]
struct Import {
    #[command(flatten)]
    circuits: Selection,

    /// The folder to make
    keys: PathBuf,

    /// The ceremony's last round: a folder with CIRCUIT.zkey for each circuit
    #[arg(long, value_name = "DIR")]
    zkeys: PathBuf,

    /// The powers-of-tau file that the ceremony started from
    #[arg(long, value_name = "FILE")]
    ptau: PathBuf,
}

/// Rebuild the circuits from this binary's source, and hold a service's keys against them
#[derive(clap::Args)]
#[command(after_help = "Exit status:
  0  every verifying key belongs to the source's circuit; under Spartan, every circuit is the source's
  1  something differs
  2  the check could not be made, as when snarkjs runs out of memory
  3  the circuits' hashes are the source's, but the files of Groth16's ceremony are missing

Example:
  sumac keys check service.trace
  sumac keys check service.trace --zkeys round-3 --ptau powers.ptau")]
struct Check {
    /// A trace, a service's folder or a folder of keys
    #[arg(value_name = "DIR|TRACE")]
    target: PathBuf,

    /// The service that the trace must be of
    #[arg(long, env = "SUMAC_SERVICE", value_name = "ID")]
    service: Option<ServiceId>,

    /// A Groth16 ceremony's last round; repeat it for each upgrade. Needs snarkjs on PATH
    #[arg(long, value_name = "DIR", requires = "ptau")]
    zkeys: Vec<PathBuf>,

    /// The powers-of-tau file; repeat it if the ceremonies used several
    #[arg(long, value_name = "FILE", requires = "zkeys")]
    ptau: Vec<PathBuf>,

    /// Check only this release: 1 is the genesis's, and each upgrade brings the next
    #[arg(long, value_name = "N")]
    release: Option<usize>,
}

/// One release, and what its check found.
#[derive(Serialize)]
struct Checked {
    number: usize,
    release: Hash,
    program: String,
    backend: Backend,
    origin: KeyOrigin,
    #[serde(flatten)]
    report: Report,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    match args.action {
        Action::Import(args) => import(args, context),
        Action::Check(args) => check(args, context),
    }
}

fn import(args: Import, context: &Context) -> Result<ExitCode> {
    ensure!(
        args.circuits.backend == Backend::Groth16,
        "a ceremony's keys are for Groth16. Spartan needs none: run `sumac setup {} {} --backend spartan`",
        args.circuits.program,
        args.keys.display()
    );
    let circuits = args.circuits.build(context)?;
    let progress = progress(context, "importing keys");
    let keys = ceremony::import(&args.keys, &circuits, &args.zkeys, &args.ptau, progress)?;
    print_keys(context, &args.keys, &keys)?;
    context.note(format!(
        "Before a service relies on them, follow the keys back to the powers of tau:\n  \
         sumac keys check {} --zkeys {} --ptau {}",
        args.keys.display(),
        args.zkeys.display(),
        args.ptau.display()
    ));
    Ok(ExitCode::SUCCESS)
}

fn check(args: Check, context: &Context) -> Result<ExitCode> {
    let (service, releases) = match read_releases(&args.target, args.service) {
        Err(error) if matches!(error.downcast_ref(), Some(TraceError::Invalid(_))) => {
            let json = json!({ "verdict": "invalid", "fault": error.to_string() });
            context.print(&json, error.to_string())?;
            return Ok(ExitCode::from(DIFFERENT));
        }
        other => other?,
    };
    let count = releases.len();
    ensure!(
        args.release.is_none_or(|only| (1..=count).contains(&only)),
        "--release must be from 1 to {count}"
    );
    // An upgrade keeps the backend.
    let backend = releases.first().map(Release::backend).unwrap_or_default();
    ensure!(
        backend == Backend::Groth16 || args.zkeys.is_empty(),
        "--zkeys and --ptau are for Groth16. This is a {backend} release, which has had no ceremony \
         and is checked from the source alone: leave them out"
    );
    let files = CeremonyFiles::new(args.zkeys, args.ptau)?;
    let mut checked = Vec::new();
    for (number, release) in (1..).zip(releases) {
        if args.release.is_none_or(|only| only == number) {
            let progress = progress(context, "checking keys");
            checked.push(Checked {
                number,
                report: check::release(&release, context.programs(), &files, progress)?,
                release: release.hash(),
                program: release.name().to_owned(),
                backend,
                origin: release.key_origin(),
            });
        }
    }
    let worst = checked.iter().map(|checked| checked.report.verdict).max();
    let verdict = worst.context("there is no release to check")?;
    if verdict == Verdict::Unchecked {
        let findings = checked.iter().flat_map(|one| &one.report.findings);
        let findings: String = findings.map(|found| format!("\n  {found}")).collect();
        bail!("{CRASHED}{findings}");
    }
    let json = json!({ "verdict": verdict, "service": service, "of": count, "releases": checked });
    context.print(&json, describe(service, count, &checked, backend, verdict)?)?;
    if verdict == Verdict::Different && checked.len() > 1 {
        let needs = match backend {
            Backend::Groth16 => "source and ceremony",
            _ => "source",
        };
        context.note(format!(
            "Each release needs its own {needs}. `--release N` checks one at a time."
        ));
    }
    Ok(match verdict {
        Verdict::Verified => ExitCode::SUCCESS,
        Verdict::Incomplete => ExitCode::from(INCOMPLETE),
        Verdict::Unchecked => ExitCode::from(UNCHECKED),
        Verdict::Different => ExitCode::from(DIFFERENT),
    })
}

fn read_releases(
    target: &Path,
    pinned: Option<ServiceId>,
) -> Result<(Option<ServiceId>, Vec<Release>)> {
    let trace = match target.is_dir() {
        true => target.join("trace"),
        false => target.to_owned(),
    };
    if target.is_dir() && !trace.exists() {
        let release = Manifest::read(target)?.release().clone();
        ensure!(
            pinned.is_none(),
            "keys alone belong to no service; check its trace, or drop --service and SUMAC_SERVICE"
        );
        return Ok((None, vec![release]));
    }
    let file = File::open(&trace).with_context(|| format!("cannot read {}", trace.display()))?;
    let chain = Replay::open(file, pinned)?.finish()?;
    let releases = chain
        .charter()
        .releases()
        .map(|(_, release)| release.clone());
    Ok((Some(chain.service()), releases.collect()))
}

fn describe(
    service: Option<ServiceId>,
    count: usize,
    checked: &[Checked],
    backend: Backend,
    verdict: Verdict,
) -> Result<String> {
    let mut text = service
        .map(|id| format!("service {id}\n"))
        .unwrap_or_default();
    for one in checked {
        writeln!(text, "release {} of {count}: {}", one.number, one.release)?;
        let grounds = match one.origin {
            KeyOrigin::NoSetup => format!("under {backend}, which has no trusted setup"),
            origin => format!("with keys claimed to be made by {origin}"),
        };
        writeln!(text, "  {}, {grounds}", one.program)?;
        if let KeyOrigin::Ceremony { powers_of_tau, .. } = one.origin {
            writeln!(text, "  powers of tau: SHA-256 {powers_of_tau}")?;
        }
        for circuit in &one.report.circuits {
            writeln!(text, "  {}", circuit.circuit)?;
            for step in &circuit.contributions {
                let kind = if step.beacon {
                    " (a public beacon)"
                } else {
                    ""
                };
                writeln!(text, "    {} {}{kind}", step.hash, step.name)?;
            }
        }
        for finding in &one.report.findings {
            writeln!(text, "  ! {finding}")?;
        }
    }
    text.push_str(match verdict {
        Verdict::Verified if backend == Backend::Spartan => {
            "Verified: every circuit of each release above is this source's, row for row."
        }
        Verdict::Different if backend == Backend::Spartan => {
            "Different: do not rely on these circuits for this source."
        }
        Verdict::Verified => {
            "Verified: every key above belongs to this source's circuit. They are sound if you \
             trust the powers of tau,\nand someone you trust published one of each circuit's hashes."
        }
        Verdict::Incomplete => {
            "Incomplete: the circuits' hashes are this source's, but the keys are not shown to \
             belong to them."
        }
        Verdict::Unchecked => CRASHED,
        Verdict::Different => "Different: do not rely on these keys for this source.",
    });
    Ok(text)
}
