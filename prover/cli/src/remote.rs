//! The flags and the output that the commands for clients share.

use std::fs;
use std::ops::Bound;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::{Map, Value};
use sumac_client::internal::{assignments, find_method, parse_time, plain, time_text};
use sumac_client::{Arguments, Client, Endpoint, Request, Schema, ServiceId, SigningKey, Wallet};
use sumac_submit::read_arguments;
use sumac_trace::EXPIRY_WINDOW;

use crate::context::Context;
use crate::reading_args::{UnitArgs, assignment};

/// The longest wait that a flag may ask for, in seconds: a year.
pub(crate) const MAX_SECONDS: u64 = 365 * 24 * 3600;

/// How to reach a server.
#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(crate) struct Link {
    /// The server: https://HOST:PORT, or http://HOST:PORT without TLS
    #[arg(long, env = "SUMAC_SERVER", value_name = "URL")]
    server: String,

    /// Trust the certificate authority in this PEM file, in place of the system's
    #[arg(long, env = "SUMAC_CA", value_name = "FILE")]
    ca: Option<PathBuf>,

    /// The token that the server asks for. Other users can see a flag, so prefer the variable
    #[arg(long, env = "SUMAC_TOKEN", hide_env_values = true)]
    token: Option<String>,

    /// How long to wait for one answer [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=MAX_SECONDS))]
    timeout: Option<u64>,

    /// How long to keep trying after the connection is lost [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=MAX_SECONDS))]
    patience: Option<u64>,
}

impl Link {
    pub(crate) fn endpoint(&self) -> Result<Endpoint> {
        let mut endpoint = Endpoint::new(&self.server);
        if let Some(path) = &self.ca {
            let pem = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            endpoint = endpoint.ca_pem(pem);
        }
        if let Some(token) = &self.token {
            endpoint = endpoint.token(token);
        }
        if let Some(seconds) = self.timeout {
            endpoint = endpoint.timeout(Duration::from_secs(seconds));
        }
        if let Some(seconds) = self.patience {
            endpoint = endpoint.patience(Duration::from_secs(seconds));
        }
        Ok(endpoint)
    }
}

/// How to reach a service.
#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(crate) struct Server {
    #[command(flatten)]
    link: Link,

    /// Talk only to the service with this id
    #[arg(long, env = "SUMAC_SERVICE", value_name = "ID")]
    service: Option<ServiceId>,

    /// How many requests the service may run before a signed one expires [default: 131072]
    #[arg(long, value_name = "REQUESTS", value_parser = clap::value_parser!(u64).range(1..=EXPIRY_WINDOW))]
    lifetime: Option<u64>,

    /// How long after it is signed a request may run, if its method reads the time [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(..=MAX_SECONDS))]
    window: Option<u64>,
}

impl Server {
    /// The seconds of `--timeout` and of `--patience`, where they were given.
    pub(crate) fn waits(&self) -> (Option<u64>, Option<u64>) {
        (self.link.timeout, self.link.patience)
    }

    pub(crate) async fn connect(&self) -> Result<Client> {
        let mut endpoint = self.link.endpoint()?;
        if let Some(id) = self.service {
            endpoint = endpoint.service(id);
        }
        if let Some(requests) = self.lifetime {
            endpoint = endpoint.lifetime(requests);
        }
        if let Some(seconds) = self.window {
            endpoint = endpoint.window(Duration::from_secs(seconds));
        }
        Ok(endpoint.connect().await?)
    }
}

/// Who signs.
#[derive(clap::Args)]
pub(crate) struct Caller {
    /// The name in the wallet that signs
    #[arg(long = "as", value_name = "NAME")]
    caller: String,

    /// The wallet, from `sumac wallet new`
    #[arg(long, env = "SUMAC_WALLET", value_name = "FILE")]
    pub(crate) wallet: PathBuf,
}

impl Caller {
    pub(crate) fn open(&self) -> Result<(Wallet, SigningKey)> {
        let wallet = Wallet::open(&self.wallet)?;
        let key = wallet.key(&self.caller)?;
        Ok((wallet, key))
    }
}

/// When a request may run.
#[derive(clap::Args)]
#[command(next_help_heading = "For a method that reads the time")]
pub(crate) struct Times {
    /// Run no earlier than this: seconds since 1970, or as in 2027-01-31T09:00:00Z [default: a minute
    /// ago]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    earliest: Option<u64>,

    /// Run no later than this [default: --window after now, or after --earliest]
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "window")]
    latest: Option<u64>,
}

/// One request, read by its service's schema and not yet signed.
pub(crate) struct Unsigned {
    pub(crate) client: Client,
    pub(crate) caller: SigningKey,
    pub(crate) method: String,
    pub(crate) arguments: Arguments,
}

/// One request, as the command line gives it.
#[derive(clap::Args)]
pub(crate) struct OneRequest {
    /// The method; `sumac describe` lists them
    method: String,

    /// The arguments. An address may be a name in the wallet
    #[arg(value_name = "ARG=VALUE", value_parser = assignment)]
    arguments: Vec<(String, String)>,

    #[command(flatten)]
    pub(crate) caller: Caller,

    #[command(flatten)]
    units: UnitArgs,
}

impl OneRequest {
    /// Connects and signs. It also returns the blindings that were drawn for the request.
    pub(crate) async fn sign(
        &self,
        server: &Server,
        times: &Times,
        context: &Context,
    ) -> Result<(Client, Request, Map<String, Value>)> {
        let call = self.read(server, context).await?;
        let bound = |time: Option<u64>| time.map_or(Bound::Unbounded, Bound::Included);
        let (times, leaves) = (
            (bound(times.earliest), bound(times.latest)),
            call.arguments.leaves(),
        );
        let request = (call.client).sign_within(&call.caller, &call.method, leaves, times)?;
        Ok((call.client, request, call.arguments.drawn()))
    }

    /// Connects, and reads the arguments.
    pub(crate) async fn read(&self, server: &Server, context: &Context) -> Result<Unsigned> {
        let (wallet, caller) = self.caller.open()?;
        let client = server.connect().await?;
        let (method, arguments) = self.parse(&client.schema(), &wallet, context)?;
        Ok(Unsigned {
            client,
            caller,
            method,
            arguments,
        })
    }

    /// The method's name as `schema` spells it, and the arguments.
    pub(crate) fn parse(
        &self,
        schema: &Schema,
        wallet: &Wallet,
        context: &Context,
    ) -> Result<(String, Arguments)> {
        let method = find_method(schema, &self.method).map_err(anyhow::Error::msg)?;
        let texts = self.arguments.iter();
        let texts: Vec<_> = texts.map(|(name, text)| (&**name, &**text)).collect();
        let (arguments, warnings) = read_arguments(method, &texts, wallet, &self.units.units())
            .with_context(|| format!("cannot call {}", method.name))?;
        warnings.iter().for_each(|warning| context.warn(warning));
        Ok((method.name.clone(), arguments))
    }
}

/// Adds the blindings that were drawn for a request to its reply.
pub(crate) fn with_drawn(
    mut reply: Map<String, Value>,
    drawn: Map<String, Value>,
) -> Map<String, Value> {
    if !drawn.is_empty() {
        reply.insert("drawn".into(), drawn.into());
    }
    reply
}

/// A reply's JSON as a line for people.
pub(crate) fn reply_text(reply: &Map<String, Value>) -> String {
    let block = reply.get("block").map(|block| format!(" in block {block}"));
    let place = format!("at seq {}{}", reply["seq"], block.unwrap_or_default());
    let mut text = match (reply.get("rejected"), reply.get("result")) {
        (Some(reason), _) => format!("rejected {place}: {}", plain(reason)),
        (None, None | Some(Value::Null)) => format!("accepted {place}"),
        (None, Some(result)) => format!("accepted {place}: {}", plain(result)),
    };
    for name in ["published", "drawn"] {
        if let Some(values) = reply.get(name) {
            text += &format!("; {name} {}", plain(values));
        }
    }
    if let Some(time) = reply.get("time").and_then(Value::as_u64) {
        text += &format!("; as of {}", time_text(time));
    }
    text
}

/// A line of history for people.
pub(crate) fn request_text(request: &Map<String, Value>) -> String {
    let args = request["args"].as_object().map(assignments);
    let words = [
        plain(&request["caller"]),
        plain(&request["method"]),
        args.unwrap_or_default(),
    ];
    let text = format!("{}: {}", words.join(" ").trim_end(), reply_text(request));
    match request.get("notified") {
        Some(notified) => format!("{text}; notified {}", plain(notified)),
        None => text,
    }
}

/// Says that history starts later than was asked for.
pub(crate) fn kept_text(kept_after: u64) -> String {
    format!("the service keeps no history before seq {}", kept_after + 1)
}
