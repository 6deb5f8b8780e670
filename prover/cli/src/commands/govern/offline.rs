//! A governor on another machine: a proposal goes there as a file, and a signature comes back.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use sumac_client::internal::{NewFile, decode_versioned, read_file, time_text};
use sumac_kvstore::Disk;
use sumac_operator::{Appointment, read_signing_key};
use sumac_registry::Update;
use sumac_registry::internal::appointment;
use sumac_trace::internal::{Binding, CLOCK_TOLERANCE, Proposal, Subject, system_time};
use sumac_trace::{Hash, PublicKey, RegistryId, ServiceId};

use crate::context::Context;

const PROPOSAL: &str = "sumac-proposal";
const SIGNATURE: &str = "sumac-signature";
const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 16 << 10;
const POLL: Duration = Duration::from_millis(100);

/// The signature of the amendment, and the appointment of its key as the writer in a registry.
type Signed = ([u8; 64], Option<Update>);

/// Sign a proposal from `--propose`, on the governor's own machine. It needs no service
///
/// Say what you mean to sign, from what you know yourself: a proposal for anything else is refused.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true))]
#[command(after_help = "Example:
  sumac govern sign upgrade.proposal --governor governor.key --service $ID --release $HASH")]
pub(super) struct SignArgs {
    /// The proposal. The signature goes to FILE.signed
    file: PathBuf,

    /// The governor's key
    #[arg(long, value_name = "FILE")]
    governor: PathBuf,

    /// Sign only for the service with this id
    #[arg(long, env = "SUMAC_SERVICE", value_name = "ID")]
    service: ServiceId,

    /// Sign only an upgrade to this release, as `sumac keys check` prints it
    #[arg(long, value_name = "HASH", group = "change")]
    release: Option<Hash>,

    /// Sign only a change to this operator's key
    #[arg(long, value_name = "KEY", group = "change")]
    operator_key: Option<PublicKey>,
}

pub(super) fn sign(args: &SignArgs, context: &Context) -> Result<()> {
    let (proposal, deadline, binding) = read(&args.file, decode_proposal)?;
    let (service, change) = (proposal.service, describe(proposal.subject));
    ensure!(
        service == args.service,
        "the proposal is for the service {service}, not {}; nothing was signed",
        args.service
    );
    let meant =
        (args.release.map(Subject::Upgrade)).or(args.operator_key.map(Subject::OperatorKey));
    ensure!(
        meant == Some(proposal.subject),
        "the proposal is of {change}, which is not what you named; nothing was signed"
    );
    ensure!(
        system_time() <= deadline.saturating_add(CLOCK_TOLERANCE),
        "the service waited only until {}; ask for a new proposal, or check this machine's clock",
        time_text(deadline)
    );
    let key = read_signing_key(&Disk::real(), &args.governor)?;
    let (path, signature) = (signed_path(&args.file), hex::encode(proposal.sign(&key)));
    let mut file = json!({ "format": SIGNATURE, "version": VERSION, "signature": signature });
    // Whichever registry this is, it only lets the same key write the same service's entry.
    if let (Some(binding), Subject::OperatorKey(operator)) = (binding, proposal.subject) {
        let update = appointment(
            (service, key.public_key()),
            binding,
            (proposal.number, operator),
        );
        let update = update.approved_by(binding.registry, &key);
        file["appointment"] = hex::encode(update.to_bytes()).into();
    }
    NewFile::create(&path, "a signature")?.write(&file)?;
    let (number, last_seq) = (proposal.number, proposal.last_seq);
    context.print(
        &json!({ "amendment": number, "audited": last_seq, "signature": path }),
        format!(
            "signed amendment {number}, after seq {last_seq}: {change}\nPut {} beside the proposal \
             by {}.",
            path.display(),
            time_text(deadline)
        ),
    )
}

/// The operator's side. Both files' names are found to be free before the service is paused.
pub(super) struct Exchange {
    path: PathBuf,
    file: NewFile,
    pub(super) wait: Duration,
}

impl Exchange {
    pub(super) fn new(path: PathBuf, wait: Duration) -> Result<Self> {
        NewFile::create(&signed_path(&path), "a signature")?;
        let file = NewFile::create(&path, "a proposal")?;
        Ok(Self { path, file, wait })
    }

    /// Writes the proposal, and waits without end for the governor's signature on it.
    pub(super) async fn signed(
        self,
        proposal: &Proposal,
        appointment: Option<&Appointment>,
        governor: PublicKey,
        context: &Context,
    ) -> Result<Signed> {
        let (deadline, signed) = (system_time() + self.wait.as_secs(), signed_path(&self.path));
        let bytes = hex::encode(proposal.to_bytes());
        let mut file = json!({ "format": PROPOSAL, "version": VERSION, "proposal": bytes, "deadline": deadline });
        if let Some(Binding { registry, floor }) = appointment.map(|it| it.binding) {
            file["entry"] = json!({ "registry": registry, "floor": floor });
        }
        self.file.write(&file)?;
        let is_whole = |(signature, appointed): &Signed| {
            proposal.is_signed(governor, signature)
                && appointment.is_none_or(|due| appointed.as_ref().is_some_and(|it| due.is(it)))
        };
        context.note(format!(
            "The service is paused until {}, for {}.\nHave the governor run `sumac govern sign` on \
             {}, and put its answer at {}.",
            time_text(deadline),
            describe(proposal.subject),
            self.path.display(),
            signed.display(),
        ));
        // A file that is still being copied, or a wrong one, may yet be followed by the right one.
        let mut told = String::new();
        loop {
            let cause = match read(&signed, decode_signature) {
                Ok(signed) if is_whole(&signed) => return Ok(signed),
                Ok(_) => format!(
                    "{} is not the governor's signature on this proposal",
                    signed.display()
                ),
                Err(error) => format!("{error:#}"),
            };
            if cause != told && signed.exists() {
                context.note(format!("Still waiting: {cause}."));
            }
            told = cause;
            tokio::time::sleep(POLL).await;
        }
    }
}

fn signed_path(proposal: &Path) -> PathBuf {
    proposal.with_added_extension("signed")
}

fn describe(subject: Subject) -> String {
    match subject {
        Subject::Upgrade(release) => format!("an upgrade to release {release}"),
        Subject::OperatorKey(key) => format!("a change of the operator's key to {key}"),
    }
}

fn read<T>(path: &Path, decode: fn(&[u8]) -> Result<T>) -> Result<T> {
    decode(&read_file(path, MAX_FILE_BYTES)?).with_context(|| path.display().to_string())
}

/// The proposal, until when its service waits, and where that has its entry in a registry.
fn decode_proposal(bytes: &[u8]) -> Result<(Proposal, u64, Option<Binding>)> {
    #[derive(Deserialize)]
    struct Entry {
        registry: RegistryId,
        floor: u64,
    }
    #[derive(Deserialize)]
    struct File {
        proposal: String,
        deadline: u64,
        entry: Option<Entry>,
    }
    let file: File = decode_versioned(bytes, PROPOSAL, VERSION).map_err(anyhow::Error::msg)?;
    let proposal = hex::decode(file.proposal).context("this proposal is damaged")?;
    let binding = (file.entry).map(|Entry { registry, floor }| Binding { registry, floor });
    Ok((Proposal::from_bytes(&proposal)?, file.deadline, binding))
}

fn decode_signature(bytes: &[u8]) -> Result<Signed> {
    #[derive(Deserialize)]
    struct File {
        signature: String,
        appointment: Option<String>,
    }
    let file: File = decode_versioned(bytes, SIGNATURE, VERSION).map_err(anyhow::Error::msg)?;
    let decode = || -> Result<Signed> {
        let appointed = file.appointment.map(hex::decode).transpose()?;
        let appointed = appointed.as_deref().map(Update::from_bytes).transpose()?;
        Ok((hex::FromHex::from_hex(file.signature)?, appointed))
    };
    decode().context("this signature is damaged")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_changed_or_shortened_file_panics_or_gives_the_same_contents() {
        let proposal = Proposal {
            service: ServiceId::from_bytes([1; 32]),
            number: 2,
            last_seq: 3,
            head: Hash::from_bytes([4; 32]),
            subject: Subject::Upgrade(Hash::from_bytes([5; 32])),
        };
        let (bytes, signature) = (hex::encode(proposal.to_bytes()), hex::encode([6; 64]));
        let files = [
            json!({ "format": PROPOSAL, "version": 1, "proposal": bytes, "deadline": 7 }),
            json!({ "format": SIGNATURE, "version": 1, "signature": signature }),
        ];
        let is_whole = |bytes: &[u8]| {
            decode_proposal(bytes).is_ok_and(|found| found == (proposal, 7, None))
                || decode_signature(bytes).is_ok_and(|found| found == ([6; 64], None))
        };
        for file in files.map(|file| file.to_string().into_bytes()) {
            assert!(is_whole(&file));
            for at in 0..file.len() {
                assert!(!is_whole(&file[..at]));
                for bit in [1, 2, 8, 0x80] {
                    let mut changed = file.clone();
                    changed[at] ^= bit;
                    assert!(!is_whole(&changed), "byte {at}");
                }
            }
        }
    }
}
