//! The names, addresses and codes of one command or one file.

use std::collections::HashMap;
use std::sync::Arc;

use sumac_primitives::{Address, Code};
use sumac_trace::SigningKey;

use crate::Wallet;
use crate::error::quoted;
use crate::wallet::{Name, looks_like_address};

/// Looks names up in a wallet, and derives each key once. It refuses two spellings that are
/// almost the same, since one is likely a slip, and would be another account or asset.
pub struct Names<'a> {
    wallet: Option<&'a Wallet>,
    holders: HashMap<Folded, Holder>,
    codes: HashMap<Folded, Code>,
}

struct Holder {
    name: Name,
    key: Arc<SigningKey>,
    address: Address,
}

impl<'a> Names<'a> {
    /// Without a wallet, only addresses and codes can be read.
    pub fn new(wallet: Option<&'a Wallet>) -> Self {
        Self {
            wallet,
            holders: HashMap::new(),
            codes: HashMap::new(),
        }
    }

    /// The key of a name in the wallet.
    pub fn key(&mut self, text: &str) -> Result<Arc<SigningKey>, String> {
        Ok(self.holder(text)?.key.clone())
    }

    fn holder(&mut self, text: &str) -> Result<&Holder, String> {
        let Some(wallet) = self.wallet else {
            return Err(format!(
                "{} is not an address; `sumac wallet address` gives a name's",
                quoted(text)
            ));
        };
        let name = Name::parse(text)?;
        let holder = self
            .holders
            .entry(Folded::of(name.as_str()))
            .or_insert_with(|| {
                let key = Arc::new(wallet.key_of(&name));
                Holder {
                    name: name.clone(),
                    address: key.public_key().address(),
                    key,
                }
            });
        if holder.name != name {
            return Err(too_alike(text, holder.name.as_str()));
        }
        Ok(holder)
    }

    pub(crate) fn code(&mut self, text: &str) -> Result<Code, String> {
        let code: Code = text
            .parse()
            .map_err(|error| format!("{} is not a code: {error}", quoted(text)))?;
        match *self.codes.entry(Folded::of(text)).or_insert(code) {
            first if first == code => Ok(code),
            first => Err(too_alike(text, &first.to_string())),
        }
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

/// A spelling in lower case, and without a full stop at its end.
#[derive(PartialEq, Eq, Hash)]
struct Folded(String);

impl Folded {
    fn of(text: &str) -> Self {
        Self(text.trim_end_matches('.').to_lowercase())
    }
}

fn too_alike(text: &str, first: &str) -> String {
    format!(
        "{} differs only in letter case or a full stop from {}, and would not be the same; \
         spell them alike",
        quoted(text),
        quoted(first)
    )
}
