//! Verifying a trace once or as it grows, from a checkpoint or from its start.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use sumac_trace::{Checkpoint, TraceError, Verifier};

use crate::console::{Console, Halt, Status};
use crate::files;
use crate::registry::{RegistryArgs, ServiceEntry, held};
use crate::report::{Finding, Tally};
use crate::source::{Access, Input, Pin, Source};

/// How often `--follow` looks for more.
const POLL: Duration = Duration::from_secs(1);

/// What a command does with each new verdict.
type Show<'a> = &'a mut dyn FnMut(&Finding, &Verifier<Input>, &Tally) -> anyhow::Result<()>;

#[derive(clap::Args)]
pub(crate) struct Following {
    /// A file, or a server's URL
    #[arg(value_name = "FILE|URL")]
    trace: Source,

    #[command(flatten)]
    pub(crate) pin: Pin,

    /// Exit with status 3 unless the audit reaches this seq
    #[arg(long, value_name = "SEQ")]
    through: Option<u64>,

    /// Go on as the trace grows, with a verdict for each new epoch, until --through is reached
    #[arg(long)]
    follow: bool,

    /// Resume from this file if it exists, keep it up to date, and refuse a trace that has changed
    /// behind it
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,

    /// If the operator signed both this trace and one that was verified or published before, or the
    /// registry signed a breach, write the evidence here
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,

    #[command(flatten)]
    registry: RegistryArgs,

    #[command(flatten)]
    access: Access,
}

/// What outlives one pass over the trace.
struct Run<'a> {
    args: &'a Following,
    show: Show<'a>,
    console: Console,
    checkpoint: Option<Checkpoint>,
    entry: Option<ServiceEntry<'a>>,
    /// How many epochs the last verdict shown had, and whether it counted.
    shown: Option<(u64, bool)>,
    /// Whether the user has been told that the trace is out of reach.
    is_waiting: bool,
    /// The same for the registry.
    awaits_registry: bool,
}

impl Following {
    /// Verifies, and returns the status of the last verdict.
    pub(crate) fn run(&self, console: Console, show: Show<'_>) -> anyhow::Result<Status> {
        let mut run = Run {
            args: self,
            show,
            console,
            checkpoint: load_checkpoint(self)?,
            entry: None,
            shown: None,
            is_waiting: false,
            awaits_registry: false,
        };
        loop {
            if let Some(status) = run.pass()? {
                return Ok(status);
            }
            std::thread::sleep(POLL);
        }
    }
}

fn load_checkpoint(args: &Following) -> anyhow::Result<Option<Checkpoint>> {
    let Some(path) = &args.checkpoint else {
        return Ok(None);
    };
    if !path.exists() {
        return files::check_replaceable(path, b"").map(|()| None);
    }
    let checkpoint = Checkpoint::from_bytes(&files::read(path)?).map_err(|violation| {
        anyhow::anyhow!(
            "{}; name a new file to verify from the start",
            violation.detail()
        )
    });
    let checkpoint = checkpoint.with_context(|| path.display().to_string())?;
    ensure!(
        checkpoint.service() == args.pin.service,
        "{} is the checkpoint of another service, {}; name a new file",
        path.display(),
        checkpoint.service()
    );
    Ok(Some(checkpoint))
}

impl Run<'_> {
    /// Reads the trace from its start. `None` asks for another pass.
    fn pass(&mut self) -> anyhow::Result<Option<Status>> {
        let Following {
            trace,
            pin,
            registry,
            access,
            evidence,
            ..
        } = self.args;
        let mut input = access.open(trace, 0)?;
        if self.shown.is_none() {
            self.entry = registry.entry_of(
                (trace, &mut input),
                pin.service,
                access,
                evidence.as_deref(),
            )?;
        }
        let bar = input.bar();
        let mut verifier = held(pin.verifier(input), self.entry.as_ref());
        if let Some(checkpoint) = &self.checkpoint {
            verifier = verifier.resume(checkpoint.clone());
        }
        let (mut tally, mut is_fresh) = (Tally::default(), true);
        loop {
            let outcome = verifier.observe(&mut |chain, step| tally.see(chain, step));
            bar.finish_and_clear();
            match outcome {
                // Bytes that do not fit may belong to another history. A pass from the start tells.
                Err(_) if !is_fresh => return Ok(None),
                Err(TraceError::Io(error)) if self.shown.is_some() => {
                    if !std::mem::replace(&mut self.is_waiting, true) {
                        self.console
                            .note(&format!("{}: {error}; waiting", self.args.trace));
                    }
                    return Ok(None);
                }
                outcome => {
                    let finding = Finding::of(outcome, verifier.verdict(), self.args.through);
                    let finding = finding.map_err(|error| self.args.trace.unreadable(error))?;
                    let finding = finding.anchored(self.entry.as_ref().map(ServiceEntry::anchor));
                    tally.audit(finding.verdict().map_or(0, |verdict| verdict.epochs));
                    if let Some(status) = self.report(&finding, &verifier, &tally)? {
                        return Ok(Some(status));
                    }
                }
            }
            (is_fresh, self.is_waiting) = (false, false);
            std::thread::sleep(POLL);
            if !self.follow_registry(&mut verifier)? {
                return Ok(None);
            }
        }
    }

    /// Reads on in the registry. False if what it has gained calls for another pass.
    fn follow_registry(&mut self, verifier: &mut Verifier<Input>) -> anyhow::Result<bool> {
        let Some(entry) = &mut self.entry else {
            return Ok(true);
        };
        let refreshed = entry.refresh();
        let has_waited = std::mem::replace(&mut self.awaits_registry, refreshed.is_err());
        match refreshed {
            Ok(has_changed) => return Ok(!has_changed || verifier.follow_registry(entry.heads())),
            Err(error)
                if error
                    .downcast_ref()
                    .is_some_and(|it: &Halt| it.status == Status::Invalid) =>
            {
                return Err(error);
            }
            Err(error) if !has_waited => self
                .console
                .note(&format!("{error:#}\nWaiting for the registry.")),
            Err(_) => {}
        }
        Ok(true)
    }

    /// Saves and shows what is new. Returns the status once there is nothing to wait for.
    fn report(
        &mut self,
        finding: &Finding,
        verifier: &Verifier<Input>,
        tally: &Tally,
    ) -> anyhow::Result<Option<Status>> {
        self.save(verifier.checkpoint())?;
        let is_last = !self.args.follow || finding.is_final();
        let gist = (finding.verdict()).map_or((0, false), |it| (it.epochs, it.counts()));
        if self.shown.replace(gist) != Some(gist) || is_last {
            (self.show)(finding, verifier, tally)?;
        }
        files::keep_fork(verifier, self.args.evidence.as_deref(), self.console)?;
        Ok(is_last.then(|| finding.status()))
    }

    fn save(&mut self, checkpoint: Option<Checkpoint>) -> anyhow::Result<()> {
        let Some(new) = checkpoint.filter(|new| Some(new) != self.checkpoint.as_ref()) else {
            return Ok(());
        };
        let bytes = self.checkpoint.insert(new).to_bytes();
        self.args
            .checkpoint
            .as_ref()
            .map_or(Ok(()), |path| files::replace(path, &bytes))
    }
}
