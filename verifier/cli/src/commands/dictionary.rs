use std::path::PathBuf;

use anyhow::Context;
use serde_json::{Value, json};
use sumac_client::dictionary::{Dictionary, Proven, Record, entry};
use sumac_client::internal::plain;
use sumac_client::registry::Reader;
use sumac_client::{Error, Wallet};
use sumac_dictionary::{Ask, DictionaryId, Evidence, Rule, SignedDigest};

use crate::console::{Console, Halt, Status, grouped};
use crate::files;
use crate::registry::RegistryArgs;
use crate::report::Anchor;
use crate::source::Access;

/// Read a dictionary, trusting nothing but its id
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify dictionary get supplies USD --server http://127.0.0.1:7470 --dictionary $ID")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Get(Get),
}

/// Prove one record, or its absence, against a digest that the sequencer has signed
///
/// That the digest's blocks are valid is what `sumac dictionary validate` checks.
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac-verify dictionary get balances USD sumac1… --server http://127.0.0.1:7470 --dictionary $ID
  sumac-verify dictionary get balances USD bob --wallet my.wallet \\
      --server http://127.0.0.1:7470 --dictionary $ID")]
struct Get {
    /// The table, by its name or its tag
    table: String,

    /// The key. One with several parts is a word for each, or one word: JSON, or the parts with commas
    #[arg(allow_negative_numbers = true)]
    key: Vec<String>,

    /// The dictionary's id, from a source that you trust
    #[arg(long, env = "SUMAC_DICTIONARY", value_name = "ID")]
    dictionary: DictionaryId,

    /// The sequencer or an archive. It is not trusted
    #[arg(long, env = "SUMAC_SERVER", value_name = "URL")]
    server: String,

    /// A further archive; give any number. If a server is away, behind or lying, the next is asked
    #[arg(
        long = "archive",
        env = "SUMAC_ARCHIVES",
        value_name = "URL",
        value_delimiter = ','
    )]
    archives: Vec<String>,

    /// Exit with status 3 if the proof is of an earlier block than this
    #[arg(long, value_name = "BLOCK", default_value_t = 0)]
    at_least: u64,

    /// The wallet in which to look up names
    #[arg(long, env = "SUMAC_WALLET", value_name = "FILE")]
    wallet: Option<PathBuf>,

    /// If the sequencer has signed two histories, or the registry a breach, write the evidence here
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,

    #[command(flatten)]
    registry: RegistryArgs,

    #[command(flatten)]
    access: Access,
}

/// What a registry has of the dictionary.
struct Published {
    digest: Option<SignedDigest>,
    anchor: Anchor,
}

pub(super) fn run(args: &Args, console: Console) -> anyhow::Result<Status> {
    let Action::Get(args) = &args.action;
    let wallet = args.wallet.as_ref().map(Wallet::open).transpose()?;
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().context("cannot start")?;
    let server = args
        .access
        .endpoint(&args.server)?
        .patience(Default::default());
    let dictionary = args.wait(
        &runtime,
        server.dictionary(Some(args.dictionary), &args.archives),
    )?;
    let texts = Vec::from_iter(args.key.iter().map(String::as_str));
    let record = Record::parse(
        dictionary.genesis().program(),
        &args.table,
        &texts,
        wallet.as_ref(),
    )?;

    // The registry is read first, so that an honest archive has all that is published.
    let published = args.published(&dictionary)?;
    let digest = published.as_ref().and_then(|it| it.digest);
    let wanted = args.at_least.max(digest.map_or(0, |it| it.number));
    let prove = |at_least| dictionary.prove([Ask::covering(record.key)], at_least);
    let newest = async {
        match prove(wanted.max(dictionary.newest())).await {
            // An older proof still says how far the servers have come.
            Err(Error::Unreachable { .. }) if wanted > dictionary.newest() => prove(0).await,
            other => other,
        }
    };
    let proven = args.wait(&runtime, newest)?.remove(0);
    if let Some(digest) = digest.filter(|it| it.number <= proven.head.number())
        && let Some(fork) = args.wait(&runtime, dictionary.fork_between(digest, &proven.head))?
    {
        return Err(args.forked(&fork).into());
    }

    let (block, named) = (proven.head.number(), dictionary.genesis().binding());
    let shortfall = match (&published, named) {
        _ if block < wanted => Some(format!("No server has block {} yet.", grouped(wanted))),
        (Some(Published { digest: None, .. }), _) => {
            Some("The registry has no digest of this dictionary yet.".into())
        }
        (None, Some(binding)) => Some(format!(
            "The genesis names the registry {}, which shows whether others see the same history. Add \
             --registry URL and --policy FILE.",
            binding.registry
        )),
        _ => None,
    };
    let status = shortfall.as_ref().map_or(Status::Valid, |_| Status::Short);
    let (mut json, mut lines) = describe(&dictionary, &record, &proven, status)?;
    json["published"] = digest.map(|it| it.number).into();
    published.inspect(|it| it.anchor.describe(&mut json, &mut lines));
    lines.extend(shortfall);
    console.print(&json, &lines.join("\n")).map(|()| status)
}

fn describe(
    dictionary: &Dictionary,
    record: &Record<'_>,
    proven: &Proven,
    status: Status,
) -> anyhow::Result<(Value, Vec<String>)> {
    let (key, header) = (record.key_json()?, proven.head.header);
    let value = proven.value().map(|it| record.value_json(it)).transpose()?;
    let faults = dictionary.faults().into_iter().map(|it| it.to_string());
    let warnings = Vec::from_iter(faults.chain(dictionary.genesis().warning().map(String::from)));
    let json = json!({
        "status": status.name(), "table": record.table(), "key": key, "present": value.is_some(),
        "value": value, "block": header.number, "digest": header.digest(),
        "proof_bytes": proven.bytes(), "warnings": warnings,
    });
    let mut lines = vec![
        format!(
            "{}: as of block {}, {} {} is {}.",
            if status == Status::Valid {
                "VALID"
            } else {
                "VALID SO FAR"
            },
            grouped(header.number),
            record.table(),
            plain(&key),
            value.as_ref().map_or_else(|| "absent".into(), plain)
        ),
        format!("  digest   {}", header.digest()),
        format!("  proof    {} bytes", grouped(proven.bytes())),
    ];
    lines.extend(warnings.iter().map(|it| format!("Warning: {it}")));
    Ok((json, lines))
}

impl Get {
    /// Runs a call. A lie that no other server has made good becomes the command's result.
    fn wait<T>(
        &self,
        runtime: &tokio::runtime::Runtime,
        call: impl Future<Output = Result<T, Error>>,
    ) -> anyhow::Result<T> {
        match runtime.block_on(self.access.in_turns(1 + self.archives.len(), call))? {
            Err(Error::BadAnswer(detail)) => Err(Halt {
                status: Status::Invalid,
                text: format!("INVALID: no server's answer passes its checks: {detail}."),
                json: json!({ "status": "invalid", "detail": detail }),
            })?,
            other => Ok(other?),
        }
    }

    fn published(&self, dictionary: &Dictionary) -> anyhow::Result<Option<Published>> {
        if self.registry.registry.is_none() {
            return Ok(None);
        }
        let link = self
            .registry
            .connect(&self.access, self.evidence.as_deref())?;
        let (genesis, id) = (dictionary.genesis(), link.registry.policy().registry());
        let mut reader = link.cached(Reader::of(id, &entry(genesis, id)?))?;
        link.read(&mut reader)?;
        Ok(Some(Published {
            digest: reader
                .value()
                .map(|it| dictionary.published(it))
                .transpose()?,
            anchor: link.anchor(reader.commit().unwrap_or(0)),
        }))
    }

    fn forked(&self, fork: &Evidence) -> Halt {
        let check = "sumac dictionary evidence FILE --dictionary ID";
        let kept = files::keep(&fork.to_bytes(), self.evidence.as_deref(), check);
        let detail = "the sequencer has signed another history than the one in the registry";
        let rule = Rule::Single;
        Halt {
            status: Status::Invalid,
            json: json!({
                "status": "invalid", "rule": rule.to_string(), "demands": rule.text(), "detail": detail,
                "evidence": true,
            }),
            text: format!(
                "INVALID: {detail}.\n{}",
                kept.unwrap_or_else(|error| format!("error: {error:#}"))
            ),
        }
    }
}
