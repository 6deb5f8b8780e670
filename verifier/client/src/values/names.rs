//! Names and addresses in one command or one file.

use std::collections::HashMap;
use std::sync::Arc;

use sumac_primitives::Address;
use sumac_trace::SigningKey;

use crate::Wallet;
use crate::error::quoted;
use crate::wallet::{Name, looks_like_address};

/// Looks names up in a wallet, and derives each key once.
pub(crate) struct Names<'a> {
    wallet: Option<&'a Wallet>,
    /// By the name in lower case.
    seen: HashMap<String, Holder>,
}

pub(crate) struct Holder {
    name: Name,
    pub(crate) key: Arc<SigningKey>,
    pub(crate) address: Address,
}

impl<'a> Names<'a> {
    pub(crate) fn new(wallet: Option<&'a Wallet>) -> Self {
        Self {
            wallet,
            seen: HashMap::new(),
        }
    }

    pub(crate) fn holder(&mut self, text: &str) -> Result<&Holder, String> {
        let Some(wallet) = self.wallet else {
            return Err(format!(
                "{} is not an address; `sumac wallet address` gives a name's",
                quoted(text)
            ));
        };
        let name = Name::parse(text)?;
        let holder = self
            .seen
            .entry(name.as_str().to_lowercase())
            .or_insert_with(|| {
                let key = Arc::new(wallet.key_of(&name));
                Holder {
                    name: name.clone(),
                    address: key.public_key().address(),
                    key,
                }
            });
        if holder.name != name {
            return Err(format!(
                "{} differs only in letter case from {}, and would be another account; \
                 spell them alike",
                quoted(text),
                quoted(holder.name.as_str())
            ));
        }
        Ok(holder)
    }

    /// Reads an address or a name. No text is both, and neither is a mistyped address a name.
    pub(crate) fn address(&mut self, text: &str) -> Result<Address, String> {
        if looks_like_address(text) {
            text.parse()
                .map_err(|error| format!("{} is {error}", quoted(text)))
        } else {
            Ok(self.holder(text)?.address)
        }
    }
}
