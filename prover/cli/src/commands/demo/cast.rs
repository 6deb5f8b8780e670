//! The characters of a story: their keys, and their names in what the demo prints.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};
use sumac_client::internal::plain;
use sumac_client::{Address, Fr, MethodSchema, SigningKey, Type, Wallet, value_to_json};

use super::printer::short;

/// Longer values are hashes or addresses: the largest integer has 39 digits.
const MAX_SHOWN_CHARS: usize = 40;

pub(super) struct Cast {
    wallet: Wallet,
    /// The characters, by the text of their address.
    names: HashMap<String, String>,
    /// An error in a call that cannot return one. The next that can, does.
    pub(super) failed: Option<anyhow::Error>,
}

impl Cast {
    /// Makes their wallet in `folder`.
    pub(super) fn new(folder: &Path) -> Result<Self> {
        Ok(Self {
            wallet: Wallet::create(folder.join("wallet"))?,
            names: HashMap::new(),
            failed: None,
        })
    }

    pub(super) fn address(&mut self, name: &str) -> Address {
        let address = self.wallet.address(name).unwrap_or_else(|error| {
            self.failed.get_or_insert(error.into());
            Address::default()
        });
        self.names.insert(address.to_string(), name.to_owned());
        address
    }

    pub(super) fn key(&mut self, name: &str) -> Result<SigningKey> {
        self.address(name);
        self.check()?;
        Ok(self.wallet.key(name)?)
    }

    /// Returns the error that is waiting, if one is.
    pub(super) fn check(&mut self) -> Result<()> {
        self.failed.take().map_or(Ok(()), Err)
    }

    /// A call, in words.
    pub(super) fn call(&self, caller: &str, method: &MethodSchema, args: &[Fr]) -> Result<String> {
        let values = self.legible(value_to_json(&Type::Struct(method.args.clone()), args)?);
        let values = values.as_object().into_iter().flatten();
        let values = values.map(|(name, value)| format!(" {name}={}", plain(value)));
        Ok(format!(
            "{caller}: {}{}",
            method.name,
            values.collect::<String>()
        ))
    }

    /// What the JSON of a reply says, in words.
    pub(super) fn outcome(&self, reply: &Map<String, Value>) -> String {
        match (reply.get("rejected"), reply.get("result")) {
            (Some(reason), _) => format!("rejected: {}", plain(reason)),
            (_, None | Some(Value::Null)) => "ok".to_owned(),
            (_, Some(result)) => plain(&self.legible(result.clone())),
        }
    }

    /// Puts names in place of addresses, shortens hashes, and leaves out an array's unused end.
    pub(super) fn legible(&self, value: Value) -> Value {
        match value {
            Value::String(text) if text.len() > MAX_SHOWN_CHARS => self
                .names
                .get(&text)
                .cloned()
                .unwrap_or_else(|| short(text))
                .into(),
            Value::Array(mut values) => {
                let is_used = |value: &Value| !value.is_object() || !is_zero(value);
                values.truncate(values.iter().rposition(is_used).map_or(0, |last| last + 1));
                values
                    .into_iter()
                    .map(|value| self.legible(value))
                    .collect()
            }
            Value::Object(members) => members
                .into_iter()
                .map(|(name, value)| (name, self.legible(value)))
                .collect(),
            other => other,
        }
    }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().all(is_zero),
        _ => plain(value) == "0",
    }
}
