//! The names and codes of one command or one file.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use sumac_primitives::Code;
use sumac_trace::{PublicKey, SigningKey};
use zeroize::Zeroizing;

use crate::Wallet;
use crate::error::quoted;
use crate::name::{Name, character};

/// Looks names up in a wallet, and derives each key once. It refuses two spellings that are
/// almost the same, since one is likely a slip, and would be another account or asset.
pub struct Names<'a> {
    wallet: Option<&'a Wallet>,
    holders: HashMap<Folded, Arc<Holder>>,
    codes: HashMap<Folded, Code>,
}

/// A name in a wallet. It keeps the seed of its key, which takes far less room than the key.
pub struct Holder {
    name: Name,
    seed: Zeroizing<[u8; 32]>,
    public_key: PublicKey,
}

impl Holder {
    /// The spelling from which the key is derived.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// The key that signs for the name.
    pub fn key(&self) -> SigningKey {
        SigningKey::from_seed(&self.seed)
    }

    /// Its public half.
    pub fn public_key(&self) -> PublicKey {
        self.public_key
    }
}

impl fmt::Debug for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Holder({})", self.public_key)
    }
}

impl<'a> Names<'a> {
    /// Without a wallet, only codes can be read.
    pub fn new(wallet: Option<&'a Wallet>) -> Self {
        Self {
            wallet,
            holders: HashMap::new(),
            codes: HashMap::new(),
        }
    }

    /// How many different names and codes it has read.
    pub fn count(&self) -> usize {
        self.holders.len() + self.codes.len()
    }

    /// Reads a name.
    pub fn holder(&mut self, text: &str) -> Result<Arc<Holder>, String> {
        let Some(wallet) = self.wallet else {
            return Err(format!(
                "{} is not an address; `sumac wallet address` gives a name's",
                quoted(text)
            ));
        };
        let name = Name::parse(text)?;
        let holder = self
            .holders
            .entry(Folded::of(&name.appearance()))
            .or_insert_with(|| {
                let key = wallet.key_of(&name);
                Arc::new(Holder {
                    name: name.clone(),
                    seed: key.to_seed().into(),
                    public_key: key.public_key(),
                })
            });
        if holder.name != name {
            return Err(too_alike(name.as_str(), holder.name()));
        }
        Ok(holder.clone())
    }

    /// Reads a code.
    pub fn code(&mut self, text: &str) -> Result<Code, String> {
        let code: Code = text
            .parse()
            .map_err(|error| format!("{} is not a code: {error}", quoted(text)))?;
        match *self.codes.entry(Folded::of(text)).or_insert(code) {
            first if first == code => Ok(code),
            first => Err(too_alike(text, &first.to_string())),
        }
    }
}

/// A hash of a spelling in lower case, and without a full stop at its end.
#[derive(PartialEq, Eq, Hash)]
struct Folded([u8; 16]);

impl Folded {
    fn of(text: &str) -> Self {
        let hash = Sha256::digest(text.trim_end_matches('.').to_lowercase());
        Self(std::array::from_fn(|at| hash[at]))
    }
}

fn too_alike(text: &str, first: &str) -> String {
    let only_in = |one: &str, other: &str| {
        (one.chars()).find(|c| !c.is_ascii() && one.matches(*c).count() > other.matches(*c).count())
    };
    let difference = match only_in(text, first).or_else(|| only_in(first, text)) {
        Some(c) if Folded::of(text) != Folded::of(first) => character(c),
        _ => "letter case or a full stop".to_owned(),
    };
    format!(
        "{} differs only in {difference} from {}, and would not be the same; spell them alike",
        quoted(text),
        quoted(first)
    )
}
