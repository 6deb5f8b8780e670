use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};
use serde_json::json;
use sumac_trace::internal::Frames;
use sumac_trace::{ServiceId, TraceError};

use crate::console::{Console, Status, counted};
use crate::source::{Access, Input, Source};

/// Copy a service's trace to a file, or bring a copy up to date
///
/// The copy only ever grows. If the server's trace does not extend it, it is left as it is. Nothing
/// is verified: run `sumac-verify trace` on the copy.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify fetch https://ledger.example:7450 ledger.trace")]
pub(crate) struct Args {
    /// The server
    url: String,

    /// The copy
    file: PathBuf,

    /// Refuse the trace of any other service
    #[arg(long, env = "SUMAC_SERVICE", value_name = "ID")]
    service: Option<ServiceId>,

    #[command(flatten)]
    access: Access,
}

/// What a copy holds.
#[derive(Default)]
struct Held {
    service: Option<ServiceId>,
    /// Where its last close starts. A close holds the hash of all before it, so a trace that has
    /// the same bytes from there on has the same history.
    anchor: u64,
    /// Where its last whole entry ends.
    end: u64,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    let (path, is_new) = (args.file.display(), !args.file.exists());
    let mut options = File::options();
    let mut file = (options.read(true).write(true).create(true).open(&args.file))
        .with_context(|| format!("cannot open {path}"))?;
    file.try_lock()
        .with_context(|| format!("another fetch is writing {path}"))?;
    let fetched = update(args, &mut file, console);
    if is_new && file.metadata().is_ok_and(|found| found.len() == 0) {
        std::fs::remove_file(&args.file).with_context(|| format!("cannot remove {path}"))?;
    } else if is_new {
        crate::files::sync_name(&args.file).with_context(|| format!("cannot write {path}"))?;
    }
    fetched
}

fn update(args: &Args, file: &mut File, console: Console) -> anyhow::Result<Status> {
    let (path, server) = (args.file.display(), Source::Server(args.url.clone()));
    let mut held = survey(file, args.service)
        .with_context(|| format!("{path} is no copy of this trace, and is left as it is"))?;
    let before = held.end;
    let mut extends = extend(args, &server, file, &mut held);
    // A server refuses an offset past its trace's end, and may refuse for other reasons. Only its
    // trace, read from the start, shows that it is shorter.
    if held.anchor > 0 && extends.as_ref().is_err_and(is_refusal) {
        held.anchor = 0;
        extends = extend(args, &server, file, &mut held);
    }
    let extends =
        extends.with_context(|| format!("cannot bring {path} up to date from {server}"))?;
    let (bytes, added) = (held.end, held.end - before);
    let (status, text) = match extends {
        true => {
            let (bytes, added) = (counted(bytes, "byte"), counted(added, "new byte"));
            (
                Status::Valid,
                format!("{path} is up to date: {bytes}, with {added}."),
            )
        }
        false => (
            Status::Invalid,
            format!(
                "The server's trace does not extend {path}, which is left as it is. Keep it, and \
                 run:\n  sumac-verify compare {path} {server} --evidence FILE"
            ),
        ),
    };
    let json =
        json!({ "service": held.service, "extends": extends, "bytes": bytes, "added": added });
    console.print(&json, &text)?;
    Ok(status)
}

fn survey(file: &File, pinned: Option<ServiceId>) -> anyhow::Result<Held> {
    let (mut frames, mut held) = (Frames::new(file), Held::default());
    while let Some((at, frame)) = frames.next_frame()? {
        if at.entry == 0 {
            held.service = Some(frame.genesis(pinned)?.id());
        } else if frame.is_close() {
            held.anchor = at.offset;
        }
        held.end += frame.bytes().len() as u64;
    }
    if held.end == 0 && frames.torn() > 0 {
        bail!("it holds no whole genesis");
    }
    Ok(held)
}

/// Appends what the server has beyond the copy, if its trace extends the copy.
fn extend(args: &Args, server: &Source, file: &mut File, held: &mut Held) -> anyhow::Result<bool> {
    let mut remote = Frames::new(args.access.open(server, held.anchor)?);
    let extends = agrees(file, held, &mut remote)?;
    if extends {
        append(file, held, &mut remote, args.service)?;
    }
    Ok(extends)
}

/// Whether the server sends the copy's own bytes, from the anchor to the end.
fn agrees(file: &mut File, held: &Held, remote: &mut Frames<Input>) -> anyhow::Result<bool> {
    file.seek(SeekFrom::Start(held.anchor))?;
    let mut local = Frames::new(file.take(held.end - held.anchor));
    while let Some((_, ours)) = local.next_frame()? {
        match remote.next_frame() {
            Ok(Some((_, theirs))) if theirs.bytes() == ours.bytes() => {}
            Err(TraceError::Io(error)) => return Err(error.into()),
            _ => return Ok(false),
        }
    }
    Ok(true)
}

fn is_refusal(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref().and_then(io::Error::get_ref);
    matches!(
        cause.and_then(|cause| cause.downcast_ref()),
        Some(sumac_client::Error::Refused(_))
    )
}

/// Appends whole entries, over whatever an interrupted fetch left of one.
fn append(
    file: &mut File,
    held: &mut Held,
    remote: &mut Frames<Input>,
    pinned: Option<ServiceId>,
) -> anyhow::Result<()> {
    file.set_len(held.end)?;
    file.seek(SeekFrom::End(0))?;
    let mut copy = BufWriter::new(&*file);
    while let Some((_, frame)) = remote.next_frame()? {
        if held.service.is_none() {
            held.service = Some(frame.genesis(pinned)?.id());
        }
        copy.write_all(frame.bytes())?;
        held.end += frame.bytes().len() as u64;
    }
    copy.flush()?;
    if held.service.is_none() {
        bail!("the server sent no genesis");
    }
    Ok(file.sync_all()?)
}
