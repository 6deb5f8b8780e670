use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::json;
use sumac_trace::ServiceId;
use sumac_trace::internal::groth16::snarkjs;
use sumac_trace::internal::{Claim, Entry, Replay, Step};

use crate::console::{Console, Status};
use crate::files;
use crate::source::{Access, Input, Source};

/// Write one Groth16 proof of a trace, its public inputs and its verifying key in snarkjs's JSON
///
/// The proof is not verified first, so that one which `sumac-verify trace` refuses can be given to
/// another verifier.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sumac-verify export ledger.trace --list
  sumac-verify export ledger.trace out --seq 17
  snarkjs groth16 verify out/verification_key.json out/public.json out/proof.json")]
pub(crate) struct Args {
    /// A file, or a server's URL
    #[arg(value_name = "FILE|URL")]
    trace: Source,

    /// The folder for proof.json, public.json and verification_key.json
    #[arg(required_unless_present = "list", conflicts_with = "list")]
    dir: Option<PathBuf>,

    #[command(flatten)]
    which: Which,

    /// Refuse the trace of any other service
    #[arg(long, env = "SUMAC_SERVICE", value_name = "ID")]
    service: Option<ServiceId>,

    #[command(flatten)]
    access: Access,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Which {
    /// The proof of the batch that covers this request
    #[arg(long)]
    seq: Option<u64>,

    /// The proof in this entry, a batch or a mapper
    #[arg(long, value_name = "NUMBER")]
    entry: Option<u64>,

    /// List the entries that hold proofs
    #[arg(long)]
    list: bool,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    let input = args.access.open(&args.trace, 0)?;
    input.bar().finish_and_clear();
    let unreadable = |error| args.trace.unreadable(error);
    let mut replay = Replay::open(input, args.service).map_err(unreadable)?;
    let backend = replay.chain().charter().release().backend();
    ensure!(
        backend == sumac_trace::Backend::Groth16,
        "`export` is for Groth16, whose proofs snarkjs reads, and this service uses {backend}; \
         check its proofs with `sumac-verify trace`"
    );
    let mut wanted_method = None;
    while let Some(step) = replay.step().map_err(unreadable)? {
        let Some((circuit, _)) = step.entry.proof() else {
            wanted_method = wanted_method.or_else(|| method_of(args.which.seq?, &step, &replay));
            continue;
        };
        let (entry, circuit) = (
            step.at.entry,
            circuit.name(replay.chain().charter().release().schema()),
        );
        let (json, text) = (
            json!({ "entry": entry, "circuit": circuit }),
            format!("entry {entry}: {circuit}"),
        );
        let covers = |(seq, method)| {
            replay
                .chain()
                .unproven_of(method)
                .next()
                .is_none_or(|next| next > seq)
        };
        match &args.dir {
            None => console.print(&json, &text)?,
            Some(dir)
                if args.which.entry == Some(entry)
                    || args.which.seq.zip(wanted_method).is_some_and(covers) =>
            {
                write(dir, &step)?;
                console.print(&json, &format!("Wrote {text} to {}.", dir.display()))?;
                return Ok(Status::Valid);
            }
            Some(_) => {}
        }
    }
    match args.which {
        Which { seq: Some(seq), .. } => bail!("no batch in this trace covers request {seq}"),
        Which {
            entry: Some(entry), ..
        } => bail!("entry {entry} holds no proof; --list shows which do"),
        _ => Ok(Status::Valid),
    }
}

/// The number of the method, if `step` is the request `seq`.
fn method_of(seq: u64, step: &Step, replay: &Replay<Input>) -> Option<u8> {
    let Entry::Request(executed) = &step.entry else {
        return None;
    };
    let method = replay
        .chain()
        .charter()
        .release()
        .schema()
        .method_named(executed.request.method());
    method
        .filter(|_| executed.seq.get() == seq)
        .map(|(number, _)| number)
}

fn write(dir: &Path, step: &Step) -> anyhow::Result<()> {
    let Some(Claim::Groth16(claim)) = &step.claim else {
        bail!("the entry holds no Groth16 proof");
    };
    let documents = snarkjs(claim).with_context(|| format!("entry {}", step.at.entry))?;
    files::create_folder(dir)?;
    documents.iter().try_for_each(|(name, json)| {
        files::replace(&dir.join(name), format!("{json:#}\n").as_bytes())
    })
}
