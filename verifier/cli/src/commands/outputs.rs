use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::PathBuf;

use anyhow::Context;
use serde_json::json;
use sumac_client::internal::{inert, time_text};
use sumac_trace::internal::{Chain, Entry, Step};

use crate::console::{Console, Halt, Status, unless_unread};
use crate::files;
use crate::registry::{RegistryArgs, ServiceEntry, held};
use crate::report::{Finding, Published};
use crate::source::{Access, Pin, Source};

const COLUMNS: &[u8] = b"seq,method,caller,output,role,value,maybe_rejected,time\n";

/// Verify a trace, and print what its audited requests published, as CSV
///
/// A row holds one value of one request. A rejected request publishes zeros, and anyone can cause one,
/// so a request with nothing but zeros is marked `maybe_rejected`. With --json, each row is a line of
/// JSON. The verdict goes to standard error, and an invalid trace gives no rows.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify outputs ledger.trace --service $ID > supplies.csv")]
pub(crate) struct Args {
    /// A file, or a server's URL
    #[arg(value_name = "FILE|URL")]
    trace: Source,

    #[command(flatten)]
    pin: Pin,

    /// Exit with status 3 unless the audit reaches this seq
    #[arg(long, value_name = "SEQ")]
    through: Option<u64>,

    /// If a trace contradicts the registry, or the registry signed a breach, write the evidence here
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,

    #[command(flatten)]
    registry: RegistryArgs,

    #[command(flatten)]
    access: Access,
}

/// Rows wait in a scratch file, since one counts only once its epoch is audited.
struct Spool {
    file: BufWriter<File>,
    is_json: bool,
    at_cut: u64,
    at_close: u64,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    let Args {
        trace,
        pin,
        registry,
        access,
        ..
    } = args;
    let (mut input, evidence) = (access.open(trace, 0)?, args.evidence.as_deref());
    let entry = match registry.entry_of((trace, &mut input), pin.service, access, evidence) {
        Ok(entry) => entry,
        // Standard output is for rows alone.
        Err(error) => {
            let halt: Halt = error.downcast()?;
            console.note(&halt.text);
            return Ok(halt.status);
        }
    };
    let mut verifier = held(pin.verifier(input), entry.as_ref());
    let file = BufWriter::new(tempfile::tempfile().context("cannot make a scratch file")?);
    let mut spool = Spool {
        file,
        is_json: console.json,
        at_cut: 0,
        at_close: 0,
    };
    let mut spooled = Ok(());
    let outcome = verifier.observe(&mut |chain, step| {
        if spooled.is_ok() {
            spooled = spool.see(chain, step);
        }
    });
    let finding = Finding::of(outcome, verifier.verdict(), args.through);
    files::keep_fork(&verifier, evidence, console)?;
    drop(verifier);
    let finding = finding.map_err(|error| args.trace.unreadable(error))?;
    let finding = finding.anchored(entry.as_ref().map(ServiceEntry::anchor));
    let rows = spooled
        .and_then(|()| spool.audited())
        .context("cannot write a scratch file")?;
    if finding.status() != Status::Invalid {
        let header = if console.json { &[] } else { COLUMNS };
        unless_unread(io::copy(&mut header.chain(rows), &mut io::stdout().lock()).map(drop))?;
    }
    console.note(&finding.text());
    Ok(finding.status())
}

impl Spool {
    fn see(&mut self, chain: &Chain, step: &Step) -> io::Result<()> {
        match &step.entry {
            Entry::Request(executed) => {
                Published::by(executed, chain).try_for_each(|row| self.write(&row))?;
            }
            Entry::Cut(_) => self.at_cut = self.file.stream_position()?,
            Entry::Close(_) if step.audited_epochs == chain.epochs() => self.at_close = self.at_cut,
            _ => {}
        }
        Ok(())
    }

    fn write(&mut self, row: &Published) -> io::Result<()> {
        let Published {
            seq,
            method,
            caller,
            output,
            value,
            ..
        } = row;
        let (caller, role) = (caller.to_string(), row.role_name());
        if self.is_json {
            let json = json!({
                "seq": seq, "method": method, "caller": caller,
                "output": output, "role": role, "value": value,
                "maybe_rejected": row.maybe_rejected, "time": row.time,
            });
            return writeln!(self.file, "{json}");
        }
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record([
            &seq.to_string(),
            &inert(method),
            &caller,
            &inert(output),
            role,
            &row.cell,
            &row.maybe_rejected.to_string(),
            &row.time.map(time_text).unwrap_or_default(),
        ])?;
        self.file
            .write_all(&csv.into_inner().map_err(io::Error::other)?)
    }

    fn audited(self) -> io::Result<impl Read> {
        let mut file = self.file.into_inner()?;
        file.rewind()?;
        Ok(file.take(self.at_close))
    }
}
